// `aggregate()`, whose pipeline and results Mongoose hands on untouched.
import type { Aggregate, Connection, mongo } from 'mongoose';
import { checkedCursor } from './collection.js';
import { castPipelines } from './driver-calls.js';
import type { AnyModel, Data } from './internals.js';
import { castPipeline, contextOf } from './pipelines.js';
import type { Source } from './ranges.js';
import { shapeOf, toText, type Shape } from './shapes.js';
import { wrap } from './wrap.js';

type Cursor = mongo.AggregationCursor<unknown>;
type Aggregator = Pick<mongo.Db, 'aggregate'>;

/**
 * Middleware can add stages, and reads the results. So the cast must come after it, at the call to
 * the collection. The aggregation gets a stand-in for its model, whose collection does the work.
 * Each model needs this, since any model can look up documents that have IDs.
 */
export function wrapAggregate(model: AnyModel): void {
  wrap<AnyModel>(model, 'aggregate', (aggregate, args, self) => {
    const collection = Object.create(self.collection) as Data;
    collection.aggregate = castingAggregate(self, () => [self.collection, shapeOf(self.schema)]);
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

/** A connection's pipeline starts from no collection, but its stages can read any. */
export function wrapConnectionAggregate(connection: Connection): void {
  const source = { db: connection, collection: { name: '' } };
  const standInFor = (db: () => unknown): object => ({
    aggregate: castingAggregate(source, () => [db() as Aggregator, undefined]),
  });
  wrap(connection, 'aggregate', (aggregate, args) => {
    const db = standInFor(() => connection.db);
    const client = { db: () => standInFor(() => connection.getClient().db()) };
    return aggregate.apply(
      Object.create(connection, { db: { value: db }, client: { value: client } }),
      args,
    );
  });
}

/** Stands in for the driver's `aggregate()`. `target` gives the real one, and the shape of what it reads. */
function castingAggregate(
  source: Source,
  target: () => [Aggregator, Shape],
): (stages: unknown[], options?: Data) => unknown {
  return (stages, options) => {
    try {
      const [aggregator, input] = target();
      const [cast, output] = castPipeline(stages, contextOf(source.db, input, options?.let));
      castPipelines.add(cast);
      const convert = (cursor: Cursor): Cursor =>
        checkedCursor(cursor, source, { pipeline: cast }).map((result) => toText(output, result));
      // Until it is connected, Mongoose gives a promise in place of the cursor.
      const cursor = aggregator.aggregate(cast as Data[], options) as Cursor | Promise<Cursor>;
      return 'then' in cursor ? cursor.then(convert) : convert(cursor);
    } catch (error) {
      // In aggregate().cursor(), older releases of Mongoose would let a throw end the process.
      const fail = (): Promise<never> => Promise.reject(error);
      return { next: fail, toArray: fail, explain: fail, addCursorFlag() {}, async close() {} };
    }
  };
}
