// Code compares IDs with ===, includes() and Set, by which two copies of one old ObjectId would differ.
// So each read gets the same object, for as long as the application holds on to it.
import type { mongo } from 'mongoose';

const known = new Map<string, WeakRef<mongo.ObjectId>>();

const collected = new FinalizationRegistry<string>((text) => {
  if (!known.get(text)?.deref()) known.delete(text);
});

export function sharedObjectId(id: mongo.ObjectId): mongo.ObjectId {
  const text = id.toHexString();
  const shared = known.get(text)?.deref();
  if (shared) return shared;
  known.set(text, new WeakRef(id));
  collected.register(id, text);
  return id;
}
