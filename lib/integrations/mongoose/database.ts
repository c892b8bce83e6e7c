// The driver's `Db` of a connection, which `connection.db` and `connection.getClient().db()` give.
import type { Connection, mongo } from 'mongoose';
import type { IdFiller } from '../../nest/new-ids/id-filler.js';
import { anyEventOf } from './change-streams.js';
import { CollectionSchema, type Collection } from './collection-schema.js';
import { castCall, type Call } from './driver-arguments.js';
import { castCursor, castDriverCalls, castPipelines } from './driver-calls.js';
import { castPipeline, contextOf } from './pipelines.js';
import { wrap } from './wrap.js';

/** The connections of `useDb()` share a client, and only the first of them wraps it. */
const wrappedClients = new WeakSet<object>();

/** Each start of a connection makes a new `db`, and each call of `db.collection()` a new collection. */
export function castCallsOfDb(connection: Connection, filler: IdFiller): void {
  const prototypes = new Map<CollectionSchema, object>();
  const wrapped = new WeakSet<object>();
  const cast = (call: Call): Call => castCall(call, undefined, connection);
  const needsCast = (stages: unknown): stages is unknown[] =>
    Array.isArray(stages) && !castPipelines.has(stages);

  function wrapDb(db: mongo.Db): mongo.Db {
    if (wrapped.has(db)) return db;
    wrapped.add(db);
    wrap(db, 'collection', (open, args, self) => {
      const collection = open.apply(self, args) as Collection;
      const schema = CollectionSchema.find(connection, collection.collectionName);
      if (!schema) return collection;
      if (!prototypes.has(schema)) {
        prototypes.set(schema, Object.create(Object.getPrototypeOf(collection)));
        castDriverCalls(prototypes.get(schema)!, schema, filler);
      }
      return Object.setPrototypeOf(collection, prototypes.get(schema)!);
    });
    wrap(db, 'aggregate', (aggregate, [pipeline, options], self) => {
      const stages = needsCast(pipeline) ? cast({ pipeline, options }).pipeline : pipeline;
      return castCursor(aggregate.call(self, stages, options), { cast });
    });
    wrap(db, 'watch', (watch, [stages, options], self) => {
      if (!needsCast(stages)) return watch.call(self, stages, options);
      const context = { ...contextOf(connection, anyEventOf(connection)), keepsOtherValues: true };
      return watch.call(self, castPipeline(stages, context)[0], options);
    });
    return db;
  }

  function onOpen(): void {
    if (!connection.db) return;
    wrapDb(connection.db);
    const client = connection.getClient();
    if (wrappedClients.has(client)) return;
    wrappedClients.add(client);
    wrap(client, 'db', (open, args, self) => {
      const db = open.apply(self, args) as mongo.Db;
      return db.databaseName === connection.name ? wrapDb(db) : db;
    });
  }
  onOpen();
  connection.on('open', onOpen);
}
