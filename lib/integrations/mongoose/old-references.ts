// A marked path can still hold an old ObjectId. This stops ordinary code from erasing one by mistake.
import {
  Error as MongooseError,
  Types,
  type Document,
  type mongo,
  type SchemaType,
} from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import { isObjectId, TYPE_NAME, withFixedMessage } from './stored-ids.js';

/** The ObjectIds and other text that each document and its subdocuments were loaded with, by their text. */
const loaded = new WeakMap<object, Map<string, unknown>>();

function rootOf(owner: Document): Document {
  const parent = owner instanceof Types.Subdocument && owner.$parent();
  return parent ? rootOf(parent) : owner;
}

export function noteOldValue(owner: Document | undefined, value: unknown): void {
  if (!owner || (typeof value !== 'string' && !isObjectId(value))) return;
  const root = rootOf(owner);
  const values = loaded.get(root) ?? loaded.set(root, new Map()).get(root)!;
  const text = String(value);
  if (value === text || !values.has(text)) values.set(text, value);
}

/**
 * What to store for `value`, if the document was loaded with it. JSON turns an ObjectId into text, so that counts too.
 * A refusal would not be safe: after validation, as in a hook, Mongoose saves a copy without what it could not cast.
 */
export function ownOldValue(owner: Document | undefined, value: unknown): unknown {
  const values = owner && loaded.get(rootOf(owner));
  if (typeof value === 'string') return values?.get(value);
  return isObjectId(value) && values?.has(String(value)) ? value : undefined;
}

/** An ObjectId equals no string, so `ids.filter((id) => active.includes(id))` would drop it from a plain list. */
export function guardFilter<T>(ids: T): T {
  if (!Array.isArray(ids) || !ids.some(isObjectId)) return ids;
  const property = { value: filterOrRefuse, writable: true, configurable: true };
  return Object.defineProperty(ids, 'filter', property);
}

function filterOrRefuse(
  this: unknown[],
  keeps: (id: unknown, index: number, ids: unknown[]) => unknown,
  self?: unknown,
): unknown[] {
  const kept = Array.from(this).filter((id, index) => {
    if (keeps.call(self, id, index, this)) return true;
    if (!isObjectId(id)) return false;
    throw new SnowflakeConfigError(
      `filter() would drop the old ObjectId ${String(id)} from a list of IDs. An ObjectId equals no string, so this may be a mistake. If you mean it, filter a copy: [...list].filter().`,
    );
  });
  return guardFilter(kept);
}

const guardedPaths = new WeakSet<SchemaType>();

/** A copy or a loop can drop an ObjectId too, so a list that replaces a stored one must have its ObjectIds. */
export function guardAssignment(list: SchemaType): void {
  if (list.instance !== 'Array' || guardedPaths.has(list)) return;
  guardedPaths.add(list);
  list.set(function (this: Document | undefined, ids: unknown, prior: unknown) {
    // A new subdocument has no list to fall back on, so a refusal could leave it with an empty one.
    if (!Array.isArray(prior) || !prior.some(isObjectId) || this?.isNew) return ids;
    const kept = new Set([ids].flat().map(String));
    const old: mongo.ObjectId | undefined = prior.find(
      (id) => isObjectId(id) && !kept.has(String(id)),
    );
    if (!old) return ids;
    throw withFixedMessage(
      new MongooseError.CastError(TYPE_NAME, old, list.path),
      `The new list lacks the old ObjectId ${String(old)}. An ObjectId equals no string, so this may be a mistake. If you mean it, remove it with pull(), or replace the list with updateOne().`,
    );
  });
}
