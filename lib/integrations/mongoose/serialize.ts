// What `toJSON()` and `toObject()` make of a path that holds IDs.
import { Document } from 'mongoose';
import { guardFilter } from './old-references.js';
import { asText } from './stored-ids.js';

/**
 * What `toJSON` or `toObject` last made of a document. A path's `transform` receives a populated
 * document unconverted, and is not told which of the two is running, or with which options. But
 * Mongoose has converted that document just before, so `serialize` reuses the result.
 */
export const converted = new WeakMap<Document, unknown>();

let writesForServer = false;

/** The `transform` of each path that holds IDs. */
export function serialize(value: unknown): unknown {
  if (Array.isArray(value)) return guardFilter(Array.from(value, serialize));
  const text = asText(value instanceof Document ? (converted.get(value) ?? value) : value);
  return writesForServer && typeof text === 'string' ? BigInt(text) : text;
}

/** Runs a call in which Mongoose sends the result of `toObject()` to the server without a cast. */
export function serializingForServer<T>(call: () => T): T {
  writesForServer = true;
  try {
    return call();
  } finally {
    writesForServer = false;
  }
}
