// A marked path can still hold an old ObjectId. This stops ordinary code from erasing one by mistake.
import {
  Error as MongooseError,
  Types,
  type Document,
  type mongo,
  type SchemaType,
} from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import { isRecord } from '../../problems.js';
import { isObjectId, TYPE_NAME, withFixedMessage } from './stored-ids.js';

const MAY_BE_A_MISTAKE = 'An ObjectId equals no string, so this may be a mistake.';

/** The ObjectIds and other text that each document and its subdocuments were loaded with. */
const loaded = new WeakMap<object, Map<string, unknown>>();

/** An ObjectId may move within its document. Text, such as `''`, is more likely a mistake in another path. */
const nameOf = (value: unknown, path: string): string =>
  isObjectId(value) ? String(value) : `${path} ${String(value)}`;

function rootOf(owner: Document): Document {
  const parent = owner instanceof Types.Subdocument && owner.$parent();
  return parent ? rootOf(parent) : owner;
}

export function noteOldValue(owner: Document | undefined, value: unknown, path: string): void {
  if (!owner || (typeof value !== 'string' && !isObjectId(value))) return;
  const root = rootOf(owner);
  (loaded.get(root) ?? loaded.set(root, new Map()).get(root)!).set(nameOf(value, path), value);
}

/**
 * What to store for `value`, if the document was loaded with it. JSON turns an ObjectId into text, so that counts too.
 * A refusal would not be safe: after validation, as in a hook, Mongoose saves a copy without what it could not cast.
 */
export function ownOldValue(owner: Document | undefined, value: unknown, path: string): unknown {
  const values = owner && loaded.get(rootOf(owner));
  if (!values) return undefined;
  if (isObjectId(value)) return values.has(String(value)) ? value : undefined;
  if (typeof value !== 'string') return undefined;
  return values.get(nameOf(value, path)) ?? [values.get(value)].find(isObjectId);
}

/** For `hydrate()`, whose JSON has each ObjectId as text. `save()` must not write that text over it. */
export function objectIdIfHex(value: unknown): unknown {
  const isHex = typeof value === 'string' && /^[\da-f]{24}$/.test(value);
  return isHex ? new Types.ObjectId(value) : value;
}

/** `list.pull(...list.filter((id) => !wanted.includes(id)))` would remove a wanted ObjectId. */
export function refuseRemoval(item: unknown): void {
  const old = [item, isRecord(item) && item._id].find(isObjectId) as mongo.ObjectId | undefined;
  if (!old) return;
  throw new SnowflakeConfigError(
    `The old ObjectId ${String(old)} was not removed from its list. ${MAY_BE_A_MISTAKE} If you mean it, call the list's pull(String(id)).`,
  );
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
      `filter() would drop the old ObjectId ${String(id)} from a list of IDs. ${MAY_BE_A_MISTAKE} If you mean it, filter a copy: [...list].filter().`,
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
    if (!Array.isArray(prior) || !prior.some(isObjectId)) return ids;
    const kept = new Set([ids].flat().map(String));
    const old: mongo.ObjectId | undefined = prior.find(
      (id) => isObjectId(id) && !kept.has(String(id)),
    );
    if (!old) return ids;
    // A subdocument that replaces another has no list yet, and a save that skips validation would store it so.
    if (this instanceof Types.Subdocument && !this.get(list.path)?.length) {
      this.set(list.path, [...prior]);
    }
    throw withFixedMessage(
      new MongooseError.CastError(TYPE_NAME, old, list.path),
      `The new list lacks the old ObjectId ${String(old)}. ${MAY_BE_A_MISTAKE} If you mean it, remove it with pull(String(id)), or replace the list with updateOne().`,
    );
  });
}
