// `aggregate()` and `watch()`, whose pipelines and results Mongoose hands on untouched.
import type { EventEmitter } from 'node:events';
import type { Aggregate, mongo } from 'mongoose';
import { checkedCursor } from './collection.js';
import { castPipelines } from './driver-calls.js';
import type { AnyModel, Data } from './internals.js';
import { castPipeline, contextOf } from './pipelines.js';
import { shapeOf, shapeWith, toText, withPathsAsKeys } from './shapes.js';
import { wrap } from './wrap.js';

type Cursor = mongo.AggregationCursor<unknown>;

/**
 * Middleware can add stages, and reads the results. So the cast must come after it, at the call to
 * the collection. The aggregation gets a stand-in for its model, whose collection does the work.
 * Each model needs this, since any model can look up documents that have IDs.
 */
export function wrapAggregate(model: AnyModel): void {
  wrap<AnyModel>(model, 'aggregate', (aggregate, args, self) => {
    const collection = Object.create(self.collection) as Data;
    collection.aggregate = (stages: unknown[], options?: Data): unknown => {
      try {
        return openCursor(self, stages, options);
      } catch (error) {
        // In aggregate().cursor(), older releases of Mongoose would let a throw end the process.
        const fail = (): Promise<never> => Promise.reject(error);
        return { next: fail, toArray: fail, explain: fail, addCursorFlag() {}, async close() {} };
      }
    };
    const aggregation = aggregate.apply(self, args) as Aggregate<unknown>;
    // A test's stub or a plugin may return something else.
    if (typeof aggregation?.model !== 'function') return aggregation;
    aggregation.model(Object.create(self, { collection: { value: collection } }));
    wrap(aggregation, 'model', (modelOf, given) =>
      given.length === 0 ? self : modelOf.apply(aggregation, given),
    );
    return aggregation;
  });
}

function openCursor(model: AnyModel, stages: unknown[], options?: Data): Cursor | Promise<Cursor> {
  const context = contextOf(model.db, shapeOf(model.schema), options?.let);
  const [cast, output] = castPipeline(stages, context);
  castPipelines.add(cast);
  const convert = (cursor: Cursor): Cursor =>
    checkedCursor(cursor, model, { pipeline: cast }).map((result) => toText(output, result));
  // Until it is connected, Mongoose gives a promise in place of the cursor.
  const cursor = model.collection.aggregate(cast as Data[], options) as Cursor | Promise<Cursor>;
  return 'then' in cursor ? cursor.then(convert) : convert(cursor);
}

export function wrapWatch(model: AnyModel): void {
  wrap<AnyModel>(model, 'watch', (watch, [stages, options], self) => {
    const document = shapeOf(self.schema);
    const event = shapeWith([
      ['fullDocument', document],
      ['fullDocumentBeforeChange', document],
      ['documentKey', withPathsAsKeys(document)],
      ['updateDescription.updatedFields', withPathsAsKeys(document)],
    ]);
    const [cast, output] = castPipeline((stages ?? []) as unknown[], contextOf(self.db, event));
    const stream = watch.call(self, cast, options) as EventEmitter;
    wrap(stream, 'emit', (emit, args) => {
      if (args[0] === 'change') toText(output, args[1]);
      return emit.apply(stream, args);
    });
    for (const method of ['next', 'tryNext']) {
      wrap(stream, method, async (next, args) => toText(output, await next.apply(stream, args)));
    }
    return stream;
  });
}
