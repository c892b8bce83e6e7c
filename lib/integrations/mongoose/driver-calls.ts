// `Model.collection` and `connection.db` hand their arguments straight to the driver. An ObjectId works
// there, but an ID is text, which matches no stored integer. So their collections cast it.
import type { Connection } from 'mongoose';
import type { IdFiller } from '../../nest/new-ids/id-filler.js';
import { CollectionSchema, type Collection } from './collection-schema.js';
import {
  documentsWithoutKey,
  mayHoldIds,
  upsertsWithoutKey,
  writesOf,
  type Call,
} from './driver-arguments.js';
import type { Data } from './internals.js';
import { modelsOf } from './pipelines.js';
import { hasIds, mapValues, shapeOf } from './shapes.js';
import { wrap } from './wrap.js';

/** The driver's methods, each with a function that names its arguments in their order. */
const METHODS: [methods: string, nameArguments: (args: unknown[]) => Call][] = [
  [
    'find findOne countDocuments deleteOne deleteMany findOneAndDelete',
    ([filter, options]) => ({ filter, options }),
  ],
  [
    'updateOne updateMany findOneAndUpdate',
    ([filter, update, options]) => ({ filter, update, options }),
  ],
  [
    'replaceOne findOneAndReplace',
    ([filter, replacement, options]) => ({ filter, replacement, options }),
  ],
  ['distinct', ([path, filter]) => ({ path, filter })],
  ['aggregate', ([pipeline, options]) => ({ pipeline, options })],
  ['insertOne insertMany', ([document]) => ({ document })],
  ['bulkWrite', ([writes]) => ({ writes })],
];

/** The pipelines that `Model.aggregate()` has cast. */
export const castPipelines = new WeakSet<object>();

/** Each call of `db.collection()` makes a new collection, and each new start of a connection a new `db`. */
export function castCallsOfDb(connection: Connection, filler: IdFiller): void {
  let wrapped: unknown;
  function wrapDb(): void {
    if (!connection.db || connection.db === wrapped) return;
    wrap((wrapped = connection.db), 'collection', (open, args, db) => {
      const collection = open.apply(db, args) as Collection;
      const models = modelsOf(collection.collectionName, connection);
      if (models.some(({ schema }) => hasIds(shapeOf(schema)))) {
        castDriverCalls(collection, connection, filler);
      }
      return collection;
    });
  }
  wrapDb();
  connection.on('open', wrapDb);
}

export function castDriverCalls(collection: Collection, db: Connection, filler: IdFiller): void {
  const schema = new CollectionSchema(collection, db);
  for (const [methods, nameArguments] of METHODS) {
    for (const method of methods.split(' ')) {
      const givesCursor = method === 'find' || method === 'aggregate';
      const isWrite = !givesCursor && !/^(findOne|countDocuments|distinct)$/.test(method);
      wrap(collection, method, (send, args, self) => {
        const call = nameArguments(args);
        const writes = isWrite ? writesOf(call) : [];
        const needsCast =
          writes.some(lacksKey) ||
          Array.isArray(call.update) ||
          (!castPipelines.has(args[0] as object) && mayHoldIds(args));
        const sendCast = (): unknown => {
          const cast = Object.values(schema.cast(call)).slice(0, args.length);
          return send.apply(self, [...cast, ...args.slice(cast.length)]);
        };
        if (givesCursor) return needsCast ? sendCast() : send.apply(self, args);
        const result = needsCast
          ? schema.prepare(writes, filler).then(sendCast).then(withTextKeys(method))
          : (send.apply(self, args) as Promise<unknown>);
        // Error middleware gets the driver's error before the model's own methods do.
        return isWrite ? (result?.catch?.(schema.rethrow) ?? result) : result;
      });
    }
  }
  for (const method of ['initializeOrderedBulkOp', 'initializeUnorderedBulkOp']) {
    wrap(collection, method, (open, args, self) =>
      castBuilder(open.apply(self, args) as object, schema),
    );
  }
}

function castBuilder(bulk: object, schema: CollectionSchema): object {
  wrap(bulk, 'insert', (insert, [document]) => {
    for (const each of documentsWithoutKey({ document })) each._id = schema.newKey();
    return insert.call(bulk, schema.cast({ document }).document);
  });
  wrap(bulk, 'find', (find, [filter]) => {
    const found = find.call(bulk, schema.cast({ filter }).filter) as object;
    let upsert = false;
    wrap(found, 'upsert', (original) => {
      upsert = true;
      return original.call(found);
    });
    for (const method of ['update', 'updateOne', 'replaceOne']) {
      wrap(found, method, (send, [update]) => {
        schema.checkUpserts([{ filter, update, upsert }]);
        return send.call(found, schema.cast({ filter, update }).update);
      });
    }
    return found;
  });
  return bulk;
}

function lacksKey(write: Call): boolean {
  return upsertsWithoutKey(write) || documentsWithoutKey(write).length > 0;
}

/** The driver reports the keys that it was given, and JSON cannot hold a bigint. */
function withTextKeys(method: string): ((result: unknown) => unknown) | undefined {
  if (!/^(insert|bulk)/.test(method)) return undefined;
  const convert = (id: unknown): unknown => (typeof id === 'bigint' ? String(id) : id);
  return (result) => {
    const report = result as { insertedId?: unknown; insertedIds?: Data };
    if (report.insertedIds)
      Object.assign(report.insertedIds, mapValues(report.insertedIds, convert));
    else report.insertedId = convert(report.insertedId);
    return report;
  };
}
