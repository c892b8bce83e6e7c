// A path's type and default cannot wait for IDs, and do not see lean results or the driver's reports.
// Middleware could, but Nest may compile a model before this module starts, and then it is too late
// to add any. So the methods of each model are wrapped.
import type { Connection, Schema } from 'mongoose';
import type { IdFiller, IdSlot } from '../../nest/new-ids/id-filler.js';
import { isRecord } from '../../problems.js';
import { wrapWatch } from './change-streams.js';
import { wrapCollection } from './collection.js';
import { wrapDocuments } from './documents.js';
import { castArrayFilters, castFilter } from './filters.js';
import { fillOf } from './id-paths.js';
import type { AnyModel, Data } from './internals.js';
import { runUpdate, withIdsFrom } from './new-ids.js';
import { objectIdIfHex } from './old-references.js';
import { castUpdate, contextOf } from './pipelines.js';
import { castIds, checkIds, visitIdsOfCopy } from './plain-documents.js';
import { wrapQueries } from './queries.js';
import { checkRanges } from './ranges.js';
import { convertError, convertWriteResult } from './results.js';
import { isPlain, mapIds, mapValues, shapeAt, shapeOf, toText } from './shapes.js';
import { hasId, refuseObjectId, upsertsIn, type BulkOperation } from './upserts.js';
import { wrap, type Method } from './wrap.js';

export function wrapModel(model: AnyModel, filler: IdFiller): void {
  const { schema } = model;
  wrapDocuments(model.prototype, schema);
  wrapQueries(model);
  wrapWatch(model);
  wrapCollection(model, filler);
  wrap(model, 'useConnection', (useConnection, args) => {
    useConnection.apply(model, args);
    wrapCollection(model, filler);
    return model;
  });

  /** Wraps an async method, and converts the IDs in its errors. */
  function wrapAsync(
    owner: object,
    name: string,
    wrapper: (original: Method, args: unknown[]) => unknown,
  ): void {
    wrap(owner, name, async (original, args, self) => {
      try {
        return await wrapper(original.bind(self), args);
      } catch (error) {
        convertError(shapeOf(schema), error);
        throw error;
      }
    });
  }

  wrapAsync(model.prototype, 'save', (save, args) => save(...args));

  // Not async, since each layer of promises shows in the cost of one insert.
  wrap(model, 'create', (create, args, self) => {
    const slots: IdSlot[] = [];
    try {
      if (args.length > 0) args[0] = withSlots(schema, args[0], slots);
      return filler.fill(slots)?.then(() => create.apply(self, args)) ?? create.apply(self, args);
    } catch (error) {
      return Promise.reject(error);
    }
  });

  wrapAsync(model, 'insertMany', async (insertMany, [data, options]) => {
    const filled = await withNewIds(schema, data, filler);
    // With lean, Mongoose casts nothing, and would store the IDs as text.
    const isLean = isRecord(options) && options.lean;
    const result = await insertMany(isLean ? castIds(schema, filled) : filled, options);
    convertWriteResult(shapeOf(schema), result);
    return result;
  });

  wrapAsync(model, 'bulkWrite', async (bulkWrite, [operations, options]) => {
    if (!Array.isArray(operations)) return bulkWrite(operations, options);
    const upserts = upsertsIn(operations);
    for (const upsert of upserts) refuseObjectId(model, upsert);
    const filled = await withNewIdsInInserts(schema, operations, filler);
    const cast = filled.map((each) =>
      isPlain(each) ? mapValues(each, (write) => castWrite(model, write, options)) : each,
    );
    const update = {
      connection: model.db,
      hasId: (path: string) => upserts.length > 0 && upserts.every((each) => hasId(each, path)),
    };
    const result = await runUpdate(update, () => bulkWrite(cast, options));
    convertWriteResult(shapeOf(schema), result);
    return result;
  });

  wrapAsync(model, 'validate', (validate, args) =>
    runUpdate({ connection: model.db, hasId: () => false }, () => validate(...args)),
  );

  // Model.validate() returns what castObject() does.
  for (const method of ['castObject', 'applyDefaults']) {
    wrap(model, method, (original, args, self) =>
      toText(
        shapeOf(schema),
        withIdsFrom(model.db, () => original.apply(self, args)),
      ),
    );
  }

  wrap(model, 'hydrate', (hydrate, [data, ...rest], self) =>
    hydrate.call(self, mapIds(shapeOf(schema), data, objectIdIfHex), ...rest),
  );

  // Queries and documents populate through this method too.
  wrap(model, 'populate', (populate, [documents, paths, ...rest], self) => {
    const convert = (options: unknown): unknown => withTextInTransform(schema, options);
    const converted = Array.isArray(paths) ? paths.map(convert) : convert(paths);
    return populate.call(self, documents, converted, ...rest);
  });
}

/** The option `transform` of `populate()` is given each reference's ID, and may return it. */
function withTextInTransform(schema: Schema, options: unknown): unknown {
  if (!isRecord(options) || typeof options.transform !== 'function') return options;
  const transform = options.transform as Method;
  const [path] = String(options.path).split(' ');
  const shape = shapeAt(shapeOf(schema), path);
  return {
    ...options,
    transform(document: unknown, id: unknown): unknown {
      const text = toText(shape, id);
      const result = transform(document, text);
      return result === text ? id : result;
    },
  };
}

/** `Connection.bulkWrite()` writes to several models, and passes by their own methods. */
export function wrapConnection(connection: Connection): void {
  wrap(connection, 'bulkWrite', async (bulkWrite, [operations, options]) => {
    if (!Array.isArray(operations)) return bulkWrite.call(connection, operations, options);
    const cast: unknown[] = [];
    for (const write of operations as (Data | undefined)[]) {
      const named =
        typeof write?.model === 'string' ? connection.models[write.model] : write?.model;
      const model = typeof named === 'function' && (named as AnyModel);
      cast.push(model ? castWrite(model, write, options) : write);
      if (!model) continue;
      for (const each of upsertsIn([{ [String(write?.name)]: write }])) refuseObjectId(model, each);
      await checkRanges(model, [cast.at(-1) as Data]);
    }
    return runUpdate({ connection, hasId: () => false }, () =>
      bulkWrite.call(connection, cast, options),
    );
  });
}

/** Casts what Mongoose leaves out in one write of a `bulkWrite`. */
function castWrite({ db, schema }: AnyModel, write: unknown, options: unknown): unknown {
  if (!isPlain(write)) return write;
  const context = contextOf(db, shapeOf(schema), isRecord(options) ? options.let : undefined);
  // Without validation, Mongoose drops an invalid value from a document, and stores the rest.
  if (write.skipValidation || (isRecord(options) && options.skipValidation)) {
    checkIds(context.document, write.replacement ?? write.document);
  }
  return mapValues(write, (value, key) => {
    if (key === 'filter') return castFilter(value, { ...context, isWrite: true });
    if (key === 'arrayFilters') return castArrayFilters(value, write.update, context);
    return key === 'update' ? castUpdate(value, schema, context) : value;
  });
}

/** A copy of `data` with its new IDs. Unlike a default, this can wait for them, and fail with a 503. */
async function withNewIds(schema: Schema, data: unknown, filler: IdFiller): Promise<unknown> {
  const slots: IdSlot[] = [];
  const copy = withSlots(schema, data, slots);
  await filler.fill(slots);
  return copy;
}

/** A copy of `data`. Adds each place in it that takes a new ID to `slots`. */
function withSlots(schema: Schema, data: unknown, slots: IdSlot[]): unknown {
  return visitIdsOfCopy(schema, data, (holder, key, { path }) => {
    const fill = fillOf(path);
    if (!fill || (holder[key] === null && key !== '_id')) return;
    // The caller may have given the ID under an alias, which Mongoose resolves later.
    const aliases = path.options.alias as string | string[] | undefined;
    if (aliases && [aliases].flat().some((alias) => alias in holder)) return;
    const { label, generator, as } = fill;
    slots.push({
      label,
      generator,
      as,
      get: () => holder[key],
      set: (id) => void (holder[key] = id),
    });
  });
}

async function withNewIdsInInserts(
  schema: Schema,
  operations: BulkOperation[],
  filler: IdFiller,
): Promise<BulkOperation[]> {
  const documents = operations.map((operation) => operation?.insertOne?.document);
  const filled = (await withNewIds(schema, documents, filler)) as unknown[];
  return operations.map((operation, i) =>
    filled[i] === documents[i]
      ? operation
      : { insertOne: { ...operation.insertOne, document: filled[i] } },
  );
}
