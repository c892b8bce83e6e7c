// The arguments of the driver's calls. Mongoose's own calls have integers already, and may have old values
// that are no IDs. Those must stay as they are, so only text that is exactly one ID is cast.
import type { Connection } from 'mongoose';
import { isDigits, mayBeRounded } from '../../nest/id-values.js';
import { castArrayFilters, castFilter } from './filters.js';
import type { Data } from './internals.js';
import { castPipeline, contextOf } from './pipelines.js';
import { eventOf, isPlain, mapUpdate, mapValues, variantOf, type Shape } from './shapes.js';
import { castIfId, integerIfId } from './stored-ids.js';
import { hasId } from './upserts.js';

/** A call's arguments, under the names that a write of `bulkWrite` has. `writes` is a list of those. */
export type Call = Data;

/** A quick look that needs no schema, so that most of Mongoose's own calls are not copied. */
export function mayHoldIds(call: Call): boolean {
  // An update pipeline can copy text from another field into an ID.
  if (Array.isArray(call.update)) return true;
  for (const name in call) {
    // The application may put anything into the options, even a cycle.
    const part = name === 'options' ? valuesIn(call.options as Data | undefined) : call[name];
    if (hasDigits(part)) return true;
  }
  return false;
}

const valuesIn = (options: Data | undefined): unknown =>
  options && [options.arrayFilters, options.let];

function hasDigits(value: unknown): boolean {
  if (typeof value !== 'object') return isDigits(value) || mayBeRounded(value);
  if (Array.isArray(value)) return value.some(hasDigits);
  if (!isPlain(value) || value.toBSON) return false;
  for (const key in value) if (hasDigits(value[key])) return true;
  return false;
}

export function castCall(call: Call, shape: Shape, connection: Connection): Call {
  const { filter, options } = call as Record<string, Data | undefined>;
  const document = variantOf(shape, filter);
  const context = {
    ...contextOf(connection, document, options?.let),
    keepsOtherValues: true,
    // An upsert takes a new document's values only from a plain equality.
    matchesBothForms: !isUpsert(call),
  };
  // save() filters by a bigint, and writes back any number that it has loaded.
  const castValue = typeof filter?._id === 'bigint' ? integerIfId : castIfId;
  const castValues = (data: unknown): unknown => {
    if (Array.isArray(data)) return data.map(castValues);
    return isPlain(data) ? mapUpdate(document, data, castValue) : data;
  };
  const castWrites = (write: unknown): unknown =>
    isPlain(write)
      ? mapValues(write, (it) => (isPlain(it) ? castCall(it, shape, connection) : it))
      : write;

  function castPart(part: unknown, name: string): unknown {
    if (name === 'filter') return castFilter(part, context);
    if (name === 'arrayFilters') return castArrayFilters(part, call.update, context);
    if (name === 'options' && options?.arrayFilters) {
      return { ...options, arrayFilters: castPart(options.arrayFilters, 'arrayFilters') };
    }
    if (Array.isArray(part)) {
      if (name === 'writes') return part.map(castWrites);
      if (name === 'pipeline') return castPipeline(part, context)[0];
      if (name === 'events') return castPipeline(part, { ...context, document: eventOf(shape) })[0];
      if (name === 'update') return castPipeline(part, { ...context, destination: document })[0];
    }
    return /^(document|replacement|update)$/.test(name) ? castValues(part) : part;
  }
  return mapValues(call, castPart);
}

/** Each write of a `bulkWrite`, or else the call itself. */
export function writesOf(call: Call): Call[] {
  if (!Array.isArray(call.writes)) return [call];
  return call.writes.filter(isPlain).flatMap(Object.values).filter(isPlain);
}

export function documentsOf({ document }: Call): Data[] {
  return (Array.isArray(document) ? document : [document]).filter(isPlain);
}

export const hasNoKey = ({ _id }: Data): boolean => _id === undefined || _id === null;

const isUpsert = ({ upsert, options }: Call): unknown =>
  upsert ?? (options as Data | undefined)?.upsert;

export function upsertsWithoutKey(write: Call): boolean {
  if (!isUpsert(write)) return false;
  const { filter, update, replacement } = write;
  const change = update ?? replacement;
  return change !== undefined && !hasId({ filter, update: change }, '_id');
}

/** The IDs as text that a filter names as an `_id`. */
export function textKeysIn(filter: unknown): unknown[] {
  if (!isPlain(filter)) return [];
  const { _id: key, $or, $and } = filter;
  const own = isPlain(key) ? (key.$type ? [] : [key.$eq, key.$in].flat()) : [key];
  return [...own.filter(isDigits), ...[$or, $and].flat().flatMap(textKeysIn)];
}
