// Mongoose hands on some results and errors just as the driver gave them, with a Long, a number or a
// bigint for each ID. These functions turn those IDs into strings.
import { isRecord } from '../../problems.js';
import { operationOf, type AnyQuery, type Data } from './internals.js';
import { isPlain, shapeAt, toText, type Shape } from './shapes.js';

/** The path that each result of `distinct()` lists. A query does not tell it. */
export const distinctPaths = new WeakMap<object, string>();

export function convertQueryResult(shape: Shape, query: AnyQuery, result: unknown): unknown {
  const operation = operationOf(query);
  const listed = distinctPaths.get(result as object);
  if (listed) return toText(shapeAt(shape, listed), result);
  if (!operation.startsWith('find')) {
    convertKeys(shape, result, ['upsertedId']);
  } else if (query.getOptions().includeResultMetadata && isRecord(result)) {
    toText(shape, result.value);
    convertKeys(shape, result.lastErrorObject, ['upserted']);
  } else {
    toText(shape, result);
  }
  return result;
}

/** For what `insertMany` and `bulkWrite` return: a list of documents, or the driver's report. */
export function convertWriteResult(shape: Shape, result: unknown): void {
  convertDocuments(shape, result);
  if (!isRecord(result)) return;
  convertKeys(shape, result.insertedIds);
  convertKeys(shape, result.upsertedIds);
  if (isRecord(result.mongoose)) convertDocuments(shape, result.mongoose.results);
  if (typeof result.getRawResponse !== 'function') return;
  // getUpsertedIdAt() reads these.
  const { insertedIds = [], upserted = [] } = result.getRawResponse() as Record<string, Data[]>;
  for (const entry of [...insertedIds, ...upserted]) convertKeys(shape, entry, ['_id']);
}

/** A failed write reports the duplicate key, and what was written before the failure. */
export function convertError(shape: Shape, error: unknown): void {
  if (!isRecord(error)) return;
  const { result, rawResult, results, insertedDocs } = error;
  for (const part of [result, rawResult, results, insertedDocs]) convertWriteResult(shape, part);
  // Each has the document that failed, whose bigints would make JSON.stringify(error) throw.
  for (const failure of [error.writeErrors].flat()) {
    if (isRecord(failure) && isRecord(failure.err)) toText(shape, failure.err.op);
  }
  if (error.name === 'DocumentNotFoundError') toText(shape, error.filter);
  convertKeyValue(shape, error);
}

export function convertKeyValue(shape: Shape, error: unknown): void {
  const keyValue = isRecord(error) && error.keyValue;
  if (!isRecord(keyValue)) return;
  for (const [field, value] of Object.entries(keyValue)) {
    keyValue[field] = toText(shapeAt(shape, field), value);
  }
}

/** Such a list can also hold the error for each document that failed. */
function convertDocuments(shape: Shape, list: unknown): void {
  if (Array.isArray(list)) toText(shape, list.filter(isPlain));
}

/** Converts the properties of `holder` that hold a document's `_id`. By default, all do. */
function convertKeys(shape: Shape, holder: unknown, names?: string[]): void {
  if (!isRecord(holder)) return;
  for (const name of names ?? Object.keys(holder)) {
    if (name in holder) holder[name] = toText(shapeAt(shape, '_id'), holder[name]);
  }
}
