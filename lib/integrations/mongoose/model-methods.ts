// A path's type and default cannot wait for IDs, and do not see lean results or the driver's reports.
// Middleware could, but Nest may compile a model before this module starts, and then it is too late
// to add any. So the methods of each model are wrapped.
import type { Schema } from 'mongoose';
import type { IdFiller, IdSlot } from '../../nest/new-ids/id-filler.js';
import { isRecord } from '../../problems.js';
import { wrapDocuments } from './documents.js';
import { fillOf } from './id-paths.js';
import type { AnyModel } from './internals.js';
import { runUpdate } from './new-ids.js';
import { castFilter, castUpdatePipeline, contextOf } from './pipelines.js';
import { castIds, visitIdsOfCopy } from './plain-documents.js';
import { wrapQueries } from './queries.js';
import { convertError, convertWriteResult } from './results.js';
import { isPlain, mapValues, shapeOf, toText } from './shapes.js';
import { wrapWatch } from './aggregations.js';
import { hasId, refuseObjectId, upsertsIn, type BulkOperation } from './upserts.js';
import { wrap, type Method } from './wrap.js';

export function wrapModel(model: AnyModel, filler: IdFiller): void {
  const { schema } = model;
  wrapDocuments(model.prototype, schema);
  wrapQueries(model);
  wrapWatch(model);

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
  wrapAsync(model, 'insertOne', (insertOne, args) => insertOne(...args));

  wrapAsync(model, 'create', async (create, [data, ...rest]) =>
    create(...(data === undefined ? [] : [await withNewIds(schema, data, filler)]), ...rest),
  );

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

  // Model.validate() returns what this does.
  wrap(model, 'castObject', (castObject, args, self) =>
    toText(shapeOf(schema), castObject.apply(self, args)),
  );
}

/** Casts what Mongoose leaves out in one write of a `bulkWrite`. */
export function castWrite(model: AnyModel, write: unknown, options: unknown): unknown {
  if (!isPlain(write)) return write;
  const variables = isRecord(options) ? options.let : undefined;
  const context = contextOf(model.db, shapeOf(model.schema), variables);
  return mapValues(write, (value, key) => {
    if (key === 'filter') return castFilter(value, context);
    return key === 'update' && Array.isArray(value) ? castUpdatePipeline(value, context) : value;
  });
}

/** A copy of `data` with its new IDs. Unlike a default, this can wait for them, and fail with a 503. */
async function withNewIds(schema: Schema, data: unknown, filler: IdFiller): Promise<unknown> {
  const slots: IdSlot[] = [];
  const copy = visitIdsOfCopy(schema, data, (holder, key, { path }) => {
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
  await filler.fill(slots);
  return copy;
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
