// A list of IDs can still hold an old ObjectId. That equals no string, so ordinary code such as
// `list.filter((id) => ids.includes(id))` would drop it, and the next write would erase it.
import { Error as MongooseError, type mongo, type SchemaType } from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import { isObjectId, TYPE_NAME, withFixedMessage } from './stored-ids.js';

/** If `ids` is a plain list that has an ObjectId, its `filter()` refuses to drop that. */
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
    const isKept = keeps.call(self, id, index, this);
    if (isKept || !isObjectId(id)) return isKept;
    throw new SnowflakeConfigError(
      `filter() would drop the old ObjectId ${String(id)} from a list of IDs. An ObjectId equals no string, so this may be a mistake. If you mean to drop it, filter a copy: [...list].filter().`,
    );
  });
  return guardFilter(kept);
}

const guardedPaths = new WeakSet<SchemaType>();

/** A copy or a loop can drop an ObjectId too, so a document's list that has one cannot be replaced. */
export function guardAssignment(list: SchemaType): void {
  if (list.instance !== 'Array' || guardedPaths.has(list)) return;
  guardedPaths.add(list);
  list.set((ids: unknown, prior: unknown) => {
    const old: mongo.ObjectId | false = Array.isArray(prior) && prior.find(isObjectId);
    if (!old) return ids;
    throw withFixedMessage(
      new MongooseError.CastError(TYPE_NAME, old, list.path),
      `The list has the old ObjectId ${String(old)}, which an assignment could drop by mistake. Change the list with push(), pull() or list[i] = id, or replace it with updateOne().`,
    );
  });
}
