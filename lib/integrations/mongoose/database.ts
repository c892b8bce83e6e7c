// The driver's `Db` in `connection.db`. The client's own `db()` stays as it is, because other connections
// and libraries use it, and a repair script needs a way to reach values as they are stored.
import type { Connection } from 'mongoose';
import type { IdFiller } from '../../nest/new-ids/id-filler.js';
import { anyEventOf } from './change-streams.js';
import { CollectionSchema, type Collection } from './collection-schema.js';
import { castCall, mayHoldIds, type Call } from './driver-arguments.js';
import { castCursor, castDriverCalls, castPipelines } from './driver-calls.js';
import { castPipeline, contextOf } from './pipelines.js';
import { wrap } from './wrap.js';

/** Each start of a connection makes a new `db`, and each call of `db.collection()` a new collection. */
export function castCallsOfDb(connection: Connection, filler: IdFiller): void {
  const prototypes = new Map<CollectionSchema, object>();
  let wrapped: unknown;
  const cast = (call: Call): Call => castCall(call, undefined, connection);
  const needsCast = (stages: unknown): stages is unknown[] =>
    Array.isArray(stages) && !castPipelines.has(stages);

  function withCasts(collection: unknown): unknown {
    const schema = CollectionSchema.find(connection, (collection as Collection)?.collectionName);
    if (!schema) return collection;
    if (!prototypes.has(schema)) {
      prototypes.set(schema, Object.create(Object.getPrototypeOf(collection)));
      castDriverCalls(prototypes.get(schema)!, schema, filler);
    }
    return Object.setPrototypeOf(collection, prototypes.get(schema)!);
  }

  function wrapDb(): void {
    const { db } = connection;
    if (!db || db === wrapped) return;
    wrapped = db;
    wrap(db, 'collection', (open, args, self) => withCasts(open.apply(self, args)));
    for (const method of ['collections', 'createCollection', 'renameCollection']) {
      wrap(db, method, async (open, args, self) => {
        const result = await open.apply(self, args);
        return Array.isArray(result) ? result.map(withCasts) : withCasts(result);
      });
    }
    wrap(db, 'aggregate', (aggregate, [pipeline, options], self) => {
      const call = { pipeline, options };
      const stages = needsCast(pipeline) && mayHoldIds(call) ? cast(call).pipeline : pipeline;
      return castCursor(aggregate.call(self, stages, options), { cast });
    });
    wrap(db, 'watch', (watch, [stages, options], self) => {
      if (!needsCast(stages)) return watch.call(self, stages, options);
      const context = { ...contextOf(connection, anyEventOf(connection)), keepsOtherValues: true };
      return watch.call(self, castPipeline(stages, context)[0], options);
    });
  }
  wrapDb();
  connection.on('open', wrapDb);
}
