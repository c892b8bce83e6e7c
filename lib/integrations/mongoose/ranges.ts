// MongoDB compares an integer only with numbers, so a range of IDs skips each old ObjectId, and the
// other way round. This finds the ranges in what is about to be sent, and refuses them while there
// are such values.
import { mongo, type Connection } from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import { isDigits } from '../../nest/id-values.js';
import { isPath } from './expressions.js';
import { arrayFilterPaths } from './filters.js';
import type { Data } from './internals.js';
import { collectionShape } from './pipelines.js';
import { ID, isPlain, shapeAt } from './shapes.js';
import { isObjectId } from './stored-ids.js';

/** A model, or what stands for one. */
export interface Source {
  readonly db: Connection;
  readonly collection: { readonly name: string };
}

type Place = [collection: string, path: string];
/** The stored places that the value at a path may have come from. */
type Origin = (path: string) => Place[];

const originIn = (collection: string): Origin => {
  return (path) => [[collection, path.replace(/\.\$(\[\w*\])?/g, '')]];
};

/** The search for ObjectIds in each place, or `undefined` once it has found none. */
const searches = new WeakMap<Connection, Map<string, Promise<void> | undefined>>();

/** A call has a `filter`, an `update`, `arrayFilters` or a `pipeline`. Most give nothing to wait for. */
export function checkRanges(model: Source, calls: Data[]): Promise<unknown> | undefined {
  if (!calls.some(callHasRange)) return undefined;
  const origin = originIn(model.collection.name);
  const pending = calls
    .flatMap((call) => placesInCall(call, origin))
    .flatMap((place) => searchOnce(model.db, place) ?? []);
  return pending.length > 0 ? Promise.all(pending) : undefined;
}

const ORDERS = new Set(['$gt', '$gte', '$lt', '$lte']);

function callHasRange({ filter, update, arrayFilters, pipeline }: Data): boolean {
  const change = isPlain(update) ? update.$pull : update;
  return hasRange(filter) || hasRange(change) || hasRange(arrayFilters) || hasRange(pipeline);
}

function hasRange(value: unknown): boolean {
  if (typeof value !== 'object') return false;
  if (Array.isArray(value)) return value.some(hasRange);
  if (!isPlain(value)) return false;
  for (const key in value) if (ORDERS.has(key) || hasRange(value[key])) return true;
  return false;
}

function searchOnce(connection: Connection, [name, path]: Place): Promise<void> | undefined {
  const known = searches.get(connection) ?? searches.set(connection, new Map()).get(connection)!;
  const key = `${name}$${path}`;
  if (known.has(key) || shapeAt(collectionShape(name, connection), path) !== ID) {
    return known.get(key);
  }
  const search = async (): Promise<void> => {
    const filter = { [path]: { $type: 'objectId' } };
    if (await connection.collection(name).findOne(filter, { projection: { _id: 1 } })) {
      throw new SnowflakeConfigError(
        `The query was not run, because its range of ${path} would skip documents. Some in ${name} still have an ObjectId there, and no range matches both those and IDs. Give them new IDs, or choose one kind by adding { '${path}': { $type: 'long' } } or $type: 'objectId' to the filter.`,
      );
    }
  };
  const pending = search();
  known.set(key, pending);
  pending.then(
    () => known.set(key, undefined),
    () => known.delete(key),
  );
  return pending;
}

function placesInCall({ filter, update, arrayFilters, pipeline }: Data, origin: Origin): Place[] {
  const paths = rangesIn([filter, isPlain(update) && update.$pull]);
  for (const path of arrayFilters ? rangesIn(arrayFilters) : []) {
    for (const [name, list] of arrayFilterPaths(update)) paths.push(...moved(path, name, [list]));
  }
  return [...paths.flatMap(origin), ...placesInPipeline(pipeline ?? update, origin)];
}

function placesInPipeline(stages: unknown, origin: Origin): Place[] {
  if (!Array.isArray(stages)) return [];
  const entries = stages.filter(isPlain).flatMap((stage) => Object.entries(stage));
  return entries.flatMap(([name, given]) => {
    const before = origin;
    const spec = isPlain(given) ? given : { coll: given };
    if (name === '$facet') return Object.values(spec).flatMap((s) => placesInPipeline(s, before));
    if (/^\$(lookup|graphLookup|unionWith)$/.test(name)) {
      const joined = originIn(String(spec.from ?? spec.coll));
      const field = typeof spec.as === 'string' ? spec.as : '';
      origin = (path) => [...before(path), ...moved(path, field, ['']).flatMap(joined)];
      return placesInCall(
        { filter: spec.restrictSearchWithMatch, pipeline: spec.pipeline },
        joined,
      );
    }
    const fields = name.startsWith('$replace') ? [['', given] as const] : Object.entries(spec);
    origin = (path) => {
      const sources = fields.flatMap(([field, value]) => moved(path, field, pathsIn(value)));
      return [...new Set([path, ...sources])].flatMap(before);
    };
    return rangesIn(name === '$geoNear' ? spec.query : spec).flatMap(before);
  });
}

/** What `path` was called before `field` was made from `sources`. The whole document is `''`. */
function moved(path: string, field: string, sources: string[]): string[] {
  if (field && !`${path}.`.startsWith(`${field}.`)) return [];
  const rest = field ? path.slice(field.length + 1) : path;
  return sources.flatMap((source) => [source, join(source, rest)]);
}

const join = (a: string, b: string): string => (a && b ? `${a}.${b}` : a + b);

/** The paths that an expression reads. */
function pathsIn(value: unknown): string[] {
  if (isPath(value)) return [value.replace(/^\$(\$(ROOT|CURRENT)\.?)?/, '')];
  return Array.isArray(value) || isPlain(value) ? Object.values(value).flatMap(pathsIn) : [];
}

const isKey = (value: unknown): boolean =>
  typeof value === 'bigint' || isObjectId(value) || mongo.Long.isLong(value) || isDigits(value);

/** The paths that a filter or an expression orders against a key, unless it names their type. */
function rangesIn(filter: unknown): string[] {
  const ranges: string[] = [];
  const typed: string[] = [];
  const visit = (value: unknown, path: string): void => {
    if (Array.isArray(value)) for (const item of value) visit(item, path);
    if (!isPlain(value)) return;
    for (const [key, operand] of Object.entries(value)) {
      if (key === '$type') typed.push(path);
      if (ORDERS.has(key) && [operand].flat().some(isKey)) {
        ranges.push(...(Array.isArray(operand) ? pathsIn(operand) : [path]));
      }
      visit(operand, key[0] === '$' ? path : join(path, key));
    }
  };
  visit(filter, '');
  return ranges.filter((path) => !typed.includes(path));
}
