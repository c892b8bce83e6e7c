// What a path's type and default cannot do: wait for IDs, and reach the calls that skip the schema.
// Nest may compile a model before this module starts, when it is too late for middleware, so the
// model's own methods are wrapped.
import type { Model, Query, QueryOptions, Schema, SchemaType } from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import type { IdFiller, IdSlot } from '../../nest/new-ids/id-filler.js';
import { isRecord } from '../../problems.js';
import { copyVisiting, fillOf, idPathsIn } from './id-paths.js';
import { updating } from './new-ids.js';
import { asText, idTypeOf, keepConversions } from './schema-type.js';

type Data = Record<string, unknown>;
export type AnyModel = Model<Data>;
type AnyQuery = Query<unknown, Data> & { op?: string; _distinct?: string };

export function wrapModel(model: AnyModel, filler: IdFiller): void {
  const { schema } = model;
  keepConversions(model.prototype);

  /** `call` gets the original method. It is skipped while the schema, which can grow, has no IDs. */
  function wrap<This>(
    owner: object,
    name: string,
    call: (original: (...args: unknown[]) => unknown, args: unknown[], self: This) => unknown,
  ): void {
    const original = Reflect.get(owner, name) as (...args: unknown[]) => unknown;
    let hasIds = false;
    Reflect.set(owner, name, function (this: This, ...args: unknown[]) {
      hasIds ||= idPathsIn(schema).length > 0;
      return hasIds ? call(original.bind(this), args, this) : original.apply(this, args);
    });
  }

  wrap(model, 'create', async (create, [data, ...rest]) =>
    create(...(data === undefined ? [] : [await withNewIds(schema, data, filler)]), ...rest),
  );

  wrap(model, 'insertMany', async (insertMany, [data, options]) => {
    const filled = await withNewIds(schema, data, filler);
    if (!isRecord(options) || !options.lean) return insertMany(filled, options);
    const stored = mapIds(schema, filled, (id, type) => type.cast(id));
    const result = await insertMany(stored, options);
    return options.rawResult ? result : mapIds(schema, result, asText);
  });

  wrap(model, 'bulkWrite', async (bulkWrite, [given, options]) => {
    if (!Array.isArray(given)) return bulkWrite(given, options);
    const writes = given as Record<string, Data | undefined>[];
    const upserts = writes
      .flatMap((each) => Object.entries(each ?? {}))
      .flatMap(([method, write]): Upsert[] => {
        if (!write?.upsert) return [];
        const update = write.update ?? write.replacement;
        return [{ method, filter: write.filter, update, options: write }];
      });
    for (const upsert of upserts) refuseObjectId(model, upsert);
    const documents = writes.map((write) => write?.insertOne?.document);
    const filled = (await withNewIds(schema, documents, filler)) as unknown[];
    const all = writes.map((write, i) =>
      filled[i] === documents[i]
        ? write
        : { insertOne: { ...write.insertOne, document: filled[i] } },
    );
    const gives = (path: string): boolean =>
      upserts.length > 0 && upserts.every((each) => givesId(each, path));
    return updating.run({ connection: model.db, gives }, () => bulkWrite(all, options));
  });

  const { prototype: queries } = Reflect.get(model, 'Query') as typeof Query;
  wrap(queries, 'exec', async (exec, args, query: AnyQuery) => {
    const options = { ...query.mongooseOptions(), ...query.getOptions() };
    // Middleware can still change the query.
    const upsert = (): Upsert => ({
      method: query.op!,
      filter: query.getFilter(),
      update: query.getUpdate(),
      options,
    });
    if (options.upsert) refuseObjectId(model, upsert());
    query.transform((result) => withTextIds(schema, query, result));
    if (!query.getUpdate()) return exec(...args);
    const gives = (path: string): boolean => givesId(upsert(), path);
    return updating.run({ connection: model.db, gives }, exec, ...args);
  });
  wrap(queries, 'cursor', (cursor, args, query: AnyQuery) => {
    query.transform((result) => withTextIds(schema, query, result));
    return cursor(...args);
  });
}

/** A copy of `data` with its IDs. Unlike a default, this can wait for them, and fail with a 503. */
async function withNewIds(schema: Schema, data: unknown, filler: IdFiller): Promise<unknown> {
  const slots: IdSlot[] = [];
  const copy = copyVisiting(schema, data, (holder, key, path) => {
    const fill = fillOf(path);
    // The ID may be there under its alias, which only Mongoose resolves.
    const aliases = [path.options.alias ?? []].flat() as string[];
    if (!fill || (holder[key] === null && key !== '_id')) return;
    if (aliases.some((alias) => alias in holder)) return;
    slots.push({ ...fill, get: () => holder[key], set: (id) => void (holder[key] = id) });
  });
  await filler.fill(slots);
  return copy;
}

function mapIds(
  schema: Schema,
  data: unknown,
  convert: (id: unknown, type: SchemaType) => unknown,
): unknown {
  return copyVisiting(schema, data, (holder, key, path) => {
    const [type, value] = [idTypeOf(path), holder[key]];
    if (!type || value === undefined) return;
    holder[key] = Array.isArray(value)
      ? value.map((id) => convert(id, type))
      : convert(value, type);
  });
}

/** The results that Mongoose hands on from the driver, although their type says `string`. */
function withTextIds(schema: Schema, query: AnyQuery, result: unknown): unknown {
  if (query.op === 'distinct' && Array.isArray(result)) {
    const path: SchemaType | undefined = schema.path(query._distinct!);
    return path && idTypeOf(path) ? result.map(asText) : result;
  }
  if (!query.mongooseOptions().lean || !query.op?.startsWith('find')) return result;
  if (query.getOptions().includeResultMetadata && isRecord(result)) {
    return { ...result, value: mapIds(schema, result.value, asText) };
  }
  return mapIds(schema, result, asText);
}

interface Upsert {
  readonly method: string;
  readonly filter: unknown;
  readonly update: unknown;
  readonly options: QueryOptions;
}

/** Whether a document that `upsert` inserts gets `path` from its filter or its update. */
function givesId({ filter, update }: Upsert, path: string): boolean {
  const parts = [update].flat().filter(isRecord);
  const places = [filter, ...parts.flatMap((part) => [part, part.$set, part.$setOnInsert])];
  const isId = (id: unknown): boolean =>
    isRecord(id) ? !Object.keys(id).some((key) => /^\$(?!eq$)/.test(key)) : (id ?? null) !== null;
  return places.some((place) => isRecord(place) && isId(place[path]));
}

/** An upsert that takes no defaults leaves `_id` to the server, which makes an ObjectId. */
function refuseObjectId({ schema, modelName, base }: AnyModel, upsert: Upsert): void {
  if (!fillOf(schema.path('_id')) || givesId(upsert, '_id')) return;
  const { method, update, options } = upsert;
  const takesDefaults = (options.setDefaultsOnInsert ?? base.get('setDefaultsOnInsert')) !== false;
  if (takesDefaults && !/replace/i.test(method) && !Array.isArray(update)) return;
  throw new SnowflakeConfigError(
    `${modelName}.${method}() with upsert would give a new document an ObjectId, since a replacement, a pipeline and setDefaultsOnInsert: false take no default for _id. Put _id in the filter, or update with $set.`,
  );
}
