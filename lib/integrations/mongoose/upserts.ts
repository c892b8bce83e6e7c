// An upsert inserts a document without making one first, so its IDs need checks of their own.
import type { QueryOptions } from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import { isRecord } from '../../problems.js';
import { fillOf } from './id-paths.js';
import { operationOf, type AnyModel, type AnyQuery, type Data } from './internals.js';

export interface Upsert {
  readonly method: string;
  readonly filter: unknown;
  readonly update: unknown;
  readonly options: QueryOptions;
}

/** One entry of a `bulkWrite`, such as `{ updateOne: { filter, update } }`. */
export type BulkOperation = Record<string, Data | undefined>;

export function upsertOf(query: AnyQuery): Upsert {
  return {
    method: operationOf(query),
    filter: query.getFilter(),
    update: query.getUpdate(),
    options: { ...query.mongooseOptions(), ...query.getOptions() },
  };
}

export function upsertsIn(operations: BulkOperation[]): Upsert[] {
  return operations
    .flatMap((operation) => Object.entries(operation ?? {}))
    .flatMap(([method, write]): Upsert[] => {
      if (!write?.upsert) return [];
      const update = write.update ?? write.replacement;
      return [{ method, filter: write.filter, update, options: write }];
    });
}

/** Whether the document that an upsert inserts gets a value for `path` from the filter or the update. */
export function hasId(
  { filter, update }: Pick<Upsert, 'filter' | 'update'>,
  path: string,
): boolean {
  const stages = [update].flat().filter(isRecord);
  // A pipeline can compute the value, as with $ifNull.
  const computed = Array.isArray(update)
    ? stages.map((stage) => stage.$set ?? stage.$addFields)
    : [];
  if (computed.some((fields) => isRecord(fields) && fields[path])) return true;
  const places = [filter, ...stages.flatMap((stage) => [stage, stage.$set, stage.$setOnInsert])];
  return places.some((place) => hasOneValue(place, path));
}

function hasOneValue(place: unknown, path: string): boolean {
  if (!isRecord(place)) return false;
  return isOneValue(place[path]) || [place.$and].flat().some((each) => hasOneValue(each, path));
}

/** `'7'`, `{ $eq: '7' }` and `{ $in: ['7'] }` are one value, and `{ $gt: '7' }` is not. */
function isOneValue(value: unknown): boolean {
  if (!isRecord(value)) return value !== undefined && value !== null;
  if (Array.isArray(value.$in)) return value.$in.length === 1;
  return Object.keys(value).every((key) => key === '$eq' || !key.startsWith('$'));
}

/** Some upserts apply no defaults. They leave `_id` to the server, which makes an ObjectId. */
export function refuseObjectId({ schema, modelName, base }: AnyModel, upsert: Upsert): void {
  if (!fillOf(schema.path('_id')) || hasId(upsert, '_id')) return;
  const { method, update, options } = upsert;
  const takesDefaults = (options.setDefaultsOnInsert ?? base.get('setDefaultsOnInsert')) !== false;
  if (takesDefaults && !/replace/i.test(method) && !Array.isArray(update)) return;
  throw new SnowflakeConfigError(
    `${modelName}.${method}() was not run, because this upsert could insert a document with an ObjectId as its _id. Mongoose cannot add a new ID to a replacement, to a pipeline, or with setDefaultsOnInsert: false. Put _id in the filter, or update with $set.`,
  );
}
