// The fast paths for a filter that has only an `_id`, as that of `findById()` has, or no ID at all. The plain
// way walks and copies a filter several times, which is most of what this adapter adds to such a query.
import { isRecord } from '../../problems.js';
import type { Data } from './internals.js';
import { ID, shapeAt, type Shape } from './shapes.js';
import { STORED_BITS } from './stored-ids.js';

const LIMIT = 2n ** BigInt(STORED_BITS);

/** The filter's `_id`, or `undefined` if the filter has another condition too. */
function onlyKeyIn(filter: unknown): unknown {
  if (!isRecord(filter)) return undefined;
  for (const name in filter) if (name !== '_id') return undefined;
  return filter._id;
}

/** Whether the filter has only an `_id` in its stored form. No cast changes it, and no check refuses it. */
export function isByStoredKey(filter: unknown): boolean {
  const key = onlyKeyIn(filter);
  return typeof key === 'bigint' && key >= 0n && key < LIMIT;
}

/** Whether each condition is on a path that holds no ID. No cast changes such a filter. */
export function namesNoId(shape: Shape, filter: Data): boolean {
  for (const name in filter) {
    if (name[0] === '$' || shape?.variants || shapeAt(shape, name)) return false;
  }
  return true;
}

/** Turns the filter's ID into text, in place. It gives `false` if the filter must take the plain way. */
export function keyToText(shape: Shape, filter: Data): boolean {
  const key = onlyKeyIn(filter);
  if (typeof key !== 'bigint' || shapeAt(shape, '_id') !== ID) return typeof key === 'string';
  filter._id = key.toString();
  return true;
}
