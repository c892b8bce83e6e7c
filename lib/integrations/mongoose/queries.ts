// What a query needs beyond Mongoose's own casts: new IDs, pipelines, and strings in lean results.
import type { AnyModel, AnyQuery, Data } from './internals.js';
import { queryPrototypeOf, transformFirst } from './internals.js';
import { runUpdate } from './new-ids.js';
import { castFields, castFilter, castUpdatePipeline, contextOf } from './pipelines.js';
import { convertError, convertQueryResult } from './results.js';
import { isPlain, shapeOf, type Shape } from './shapes.js';
import { hasId, refuseObjectId, upsertOf } from './upserts.js';
import { wrap } from './wrap.js';

export function wrapQueries(model: AnyModel): void {
  const { schema } = model;
  const queries = queryPrototypeOf(model);
  const contextFor = (query: AnyQuery) =>
    contextOf(model.db, shapeOf(schema), query.getOptions().let);

  /** A projection can compute fields, as `select({ boss: '$owner' })` does. */
  function castProjection(query: AnyQuery): Shape {
    const projection = query.projection() as Data | null;
    const entries = Object.entries(projection ?? {}).filter(([, value]) => isComputed(value));
    if (entries.length === 0) return shapeOf(schema);
    const [cast, output] = castFields(Object.fromEntries(entries), contextFor(query), true);
    Object.assign(projection!, cast);
    return output;
  }

  function convertResults(query: AnyQuery): void {
    const shape = castProjection(query);
    transformFirst(query, (result) => convertQueryResult(shape, query, result));
  }

  // Mongoose calls cast() after the middleware, which may have changed the filter or the update.
  wrap<AnyQuery>(queries, 'cast', (cast, args, query) => {
    const context = contextFor(query);
    const update = query.getUpdate();
    if (Array.isArray(update)) query.setUpdate(castUpdatePipeline(update, context) as Data[]);
    // Mongoose leaves out most of $expr, and the paths that only a discriminator has.
    const filter = cast.apply(query, args) as Data;
    return Object.assign(filter, castFilter(filter, context));
  });

  wrap<AnyQuery>(queries, 'exec', async (exec, args, query) => {
    try {
      if (query.getOptions().upsert) refuseObjectId(model, upsertOf(query));
      convertResults(query);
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
  });

  wrap<AnyQuery>(queries, 'cursor', (cursor, args, query) => {
    convertResults(query);
    return cursor.apply(query, args);
  });
}

/** `$elemMatch` and `$slice` with a count only pick items of a list, which keeps its shape. */
function isComputed(value: unknown): boolean {
  if (!isPlain(value)) return typeof value === 'string' || Array.isArray(value);
  return !value.$elemMatch && ![value.$slice].flat().every((n) => typeof n === 'number');
}
