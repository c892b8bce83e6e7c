// A marked path can still hold an old ObjectId. These checks stop ordinary code from erasing one by mistake.
import { Document, Error as MongooseError, type mongo, type SchemaType } from 'mongoose';
import type { SaveOptions, Types } from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import { asInteger, isObjectId, TYPE_NAME, withFixedMessage } from './stored-ids.js';

/** If `ids` is a plain list that has an ObjectId, its `filter()` will not drop that for being no string. */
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
  const keepsText = (id: unknown, index: number): unknown => {
    try {
      return keeps.call(self, String(id), index, this);
    } catch {
      return false; // The callback was written for ObjectIds.
    }
  };
  const kept = Array.from(this).filter((id, index) => {
    if (keeps.call(self, id, index, this)) return true;
    if (!isObjectId(id) || !keepsText(id, index)) return false;
    throw new SnowflakeConfigError(
      `filter() would drop the old ObjectId ${String(id)} from a list of IDs, only because it is not a string. To keep it, compare String(id). To drop it, filter a copy: [...list].filter().`,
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

/** The last ObjectId that was assigned to each document, or to one of its subdocuments. */
const refused = new WeakMap<object, [id: unknown, path: string]>();

export function noteRefused(owner: unknown, id: unknown, path: string): void {
  if (!(owner instanceof Document)) return;
  refused.set((owner as Types.Subdocument).ownerDocument(), [id, path]);
}

/** With validation off, Mongoose would save a copy of a subdocument without the paths that it could not cast. */
export function checkSave(document: Document, options: unknown): void {
  const refusal = refused.get(document);
  if (!refusal) return;
  const { validateBeforeSave } = {
    validateBeforeSave: document.schema.get('validateBeforeSave'),
    ...(options as SaveOptions),
  };
  // With no path, $isValid() says whether any error is still there.
  if (!validateBeforeSave && !document.$isValid(undefined!)) asInteger(...refusal);
}
