// What a query needs beyond Mongoose's own casts: new IDs, pipelines, and strings in lean results.
import type { Cursor } from 'mongoose';
import { beforeFind, onceSent } from './collection.js';
import { castFilter, pickedItemsOf } from './filters.js';
import type { AnyModel, AnyQuery, Data } from './internals.js';
import { operationOf, queryPrototypeOf, transformFirst } from './internals.js';
import { isByStoredKey, keyToText, namesNoId } from './key-filters.js';
import { checkCondition } from './missing-ids.js';
import { runUpdate } from './new-ids.js';
import { castFields, castUpdate, contextOf } from './pipelines.js';
import { checkIds } from './plain-documents.js';
import { convertError, convertQueryResult } from './results.js';
import { isPlain, mapIds, mapUpdate, shapeOf, toText, type Shape } from './shapes.js';
import { asText } from './stored-ids.js';
import { hasId, refuseObjectId, upsertOf } from './upserts.js';
import { wrap, type Method } from './wrap.js';

export function wrapQueries(model: AnyModel): void {
  const { schema } = model;
  const queries = queryPrototypeOf(model);
  const contextFor = (query: AnyQuery) =>
    contextOf(model.db, shapeOf(schema), query.getOptions().let);

  /** A projection can compute fields, as `select({ boss: '$owner' })` does. */
  function castProjection(query: AnyQuery): Shape {
    const projection = query.projection() as Data | null;
    if (!projection) return shapeOf(schema);
    // Mongoose 9.0 would swallow an invalid ID in $elemMatch.
    const picks = Object.entries(projection).filter(
      ([, value]) => isPlain(value) && value.$elemMatch,
    );
    if (picks.length > 0) castFilter(Object.fromEntries(picks), contextFor(query));
    const entries = Object.entries(projection).filter(([, value]) => isComputed(value));
    if (entries.length === 0) return shapeOf(schema);
    const [cast, output] = castFields(Object.fromEntries(entries), contextFor(query), true);
    Object.assign(projection, cast);
    return output;
  }

  function converterOf(query: AnyQuery): (result: unknown) => unknown {
    const shape = castProjection(query);
    convertBeforeLeanTransform(query, shape);
    return (result) => convertQueryResult(shape, query, result);
  }

  // Mongoose writes the filters of populate() and of a document's own methods with stored IDs.
  wrap<AnyQuery>(queries, 'merge', (merge, args, query) => {
    const merged = merge.apply(query, args);
    filterToText(query, shapeOf(schema));
    return merged;
  });

  // Mongoose calls cast() after the middleware, which may have changed the filter or the update.
  wrap<AnyQuery>(queries, 'cast', (cast, args, query) => {
    const context = contextFor(query);
    const update = query.getUpdate();
    if (update) {
      // Mongoose 8 drops an invalid value from a replacement, and stores the rest.
      if (/replace/i.test(operationOf(query))) checkIds(context.document, update);
      const { arrayFilters } = query.getOptions();
      // Mongoose casts arrayFilters itself, but lets an `undefined` ID through.
      if (arrayFilters)
        checkCondition(pickedItemsOf(update, context.document), arrayFilters, 'arrayFilters');
      const castCopy = castUpdate(update, schema, context);
      if (castCopy !== update) query.setUpdate(castCopy as Data);
    }
    // Mongoose leaves out most of $expr, and the paths that only a discriminator has.
    const filter = cast.apply(query, args) as Data;
    onceSent(filter, () => {
      filterToText(query, context.document);
      const sent = query.getUpdate();
      if (isPlain(sent)) Object.assign(sent, mapUpdate(context.document, sent, asText));
    });
    if (isByStoredKey(filter) || namesNoId(context.document, filter)) return filter;
    const isWrite = /update|replace|delete/i.test(operationOf(query));
    return Object.assign(filter, castFilter(filter, { ...context, isWrite }));
  });

  // A read takes no layer of promises, which would show in its cost. Its errors have no ID to convert.
  wrap<AnyQuery>(queries, 'exec', (exec, args, query) => {
    const operation = args.length === 0 && operationOf(query);
    if (operation !== 'find' && operation !== 'findOne') return execOther(exec, args, query);
    try {
      transformFirst(query, converterOf(query));
      return exec.call(query);
    } catch (error) {
      return Promise.reject(error);
    }
  });

  async function execOther(exec: Method, args: unknown[], query: AnyQuery): Promise<unknown> {
    try {
      if (query.getOptions().upsert) refuseObjectId(model, upsertOf(query));
      transformFirst(query, converterOf(query));
      if (!query.getUpdate()) return await exec.apply(query, args);
      // The query is read again for each path, since middleware can still change it.
      const update = {
        connection: model.db,
        hasId: (path: string) => hasId(upsertOf(query), path),
      };
      return await runUpdate(update, () => exec.apply(query, args));
    } catch (error) {
      convertError(shapeOf(schema), error);
      throw error;
    }
  }

  wrap<AnyQuery>(queries, 'cursor', (cursor, args, query) => {
    // For a cursor, Mongoose calls cast() before the middleware, which may add to the filter or replace it.
    const castLater = (): void => {
      const filter = query.getFilter();
      beforeFind.set(filter, () => {
        Object.assign(filter, castFilter(filter, contextFor(query)));
        // Middleware sees a lean document before any transform does.
        return query.mongooseOptions().lean ? convert : undefined;
      });
    };
    castLater();
    wrap(query, 'setQuery', (setQuery, given) => {
      setQuery.apply(query, given);
      castLater();
    });
    const convert = converterOf(query);
    // Releases differ in whether the query's transforms or the cursor's run first.
    let first: string | undefined;
    const convertIfFirst = (place: string) => (result: unknown) =>
      (first ??= place) === place ? convert(result) : result;
    transformFirst(query, convertIfFirst('query'));
    return (cursor.apply(query, args) as Cursor).map(convertIfFirst('cursor'));
  });
}

/** Middleware may log the filter, and JSON cannot hold a bigint. A number stays, for the cast to judge. */
function filterToText(query: AnyQuery, shape: Shape): void {
  const filter = query.getFilter();
  if (!filter || keyToText(shape, filter) || namesNoId(shape, filter)) return;
  Object.assign(
    filter,
    mapIds(shape, filter, (id) => (typeof id === 'number' ? id : asText(id))),
  );
}

/** `lean({ transform })` runs first, on each document and then on each of its subdocuments. */
function convertBeforeLeanTransform(query: AnyQuery, shape: Shape): void {
  const given: unknown = query.mongooseOptions().lean;
  if (!isPlain(given) || typeof given.transform !== 'function') return;
  const transform = given.transform as Method;
  const seen = new WeakSet<object>();
  const see = (value: unknown): void => {
    if ((!isPlain(value) && !Array.isArray(value)) || seen.has(value)) return;
    seen.add(value);
    Object.values(value).forEach(see);
  };
  const lean = {
    ...given,
    transform(document: Data): unknown {
      // The queries of populate() get a copy of these options, and have shapes of their own.
      if (this === lean && !seen.has(document)) see(toText(shape, document));
      return transform(document);
    },
  };
  query.lean(lean);
}

/** `$elemMatch` and `$slice` with a count only pick items of a list, which keeps its shape. */
function isComputed(value: unknown): boolean {
  if (!isPlain(value)) return typeof value === 'string' || Array.isArray(value);
  return !value.$elemMatch && ![value.$slice].flat().every((n) => typeof n === 'number');
}
