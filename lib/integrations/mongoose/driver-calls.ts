// `Model.collection` and `connection.db` hand their arguments straight to the driver. An ObjectId works
// there, but an ID is text, which matches no stored integer. So their collections cast it.
import type { mongo } from 'mongoose';
import type { IdFiller } from '../../nest/new-ids/id-filler.js';
import { isRecord } from '../../problems.js';
import type { Collection, CollectionSchema } from './collection-schema.js';
import {
  documentsOf,
  hasNoKey,
  mayHoldIds,
  upsertsWithoutKey,
  writesOf,
  type Call,
} from './driver-arguments.js';
import type { Data } from './internals.js';
import { newIdFor, withIdsFrom } from './new-ids.js';
import { convertKeyValue } from './results.js';
import { isPlain, mapValues } from './shapes.js';
import { integerIfId } from './stored-ids.js';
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
  ['watch', ([events, options]) => ({ events, options })],
  ['insertOne insertMany', ([document]) => ({ document })],
  ['bulkWrite', ([writes, options]) => ({ writes, options })],
];

/** The pipelines that `aggregate()` or `watch()` has cast on Mongoose's side. */
export const castPipelines = new WeakSet<object>();

export function castDriverCalls(owner: object, schema: CollectionSchema, filler: IdFiller): void {
  // Error middleware gets the driver's error before the model's own methods do.
  function rethrow(error: unknown): never {
    convertKeyValue(schema.facts.shape, error);
    throw error;
  }

  /** It copies the arguments before it waits for anything, since the caller may reuse them. */
  async function write(
    collection: Collection,
    call: Call,
    send: (cast: Call) => unknown,
  ): Promise<unknown> {
    const writes = writesOf(call);
    schema.checkUpserts(writes);
    const cast = schema.cast(call);
    const copies = writesOf(cast).flatMap(documentsOf);
    const pairs = writes.flatMap(documentsOf).map((given, i) => ({ given, copy: copies[i] }));
    const unkeyed = pairs.filter(({ given }) => hasNoKey(given));
    const { fill } = schema.facts;
    const slots = unkeyed.map(({ given, copy }) => ({
      ...fill!,
      get: () => copy._id,
      set: (id: unknown) => void (copy._id = integerIfId((given._id = id))),
    }));
    const waits = [
      schema.checkTextKeys(collection, writes, call.options),
      fill && filler.fill(slots),
    ];
    if (waits.some(Boolean)) await Promise.all(waits as Promise<void>[]);
    try {
      const result = await send(cast);
      return pairs.length > 0 ? withGivenKeys(result, pairs) : result;
    } finally {
      // The driver writes its ObjectId to the document that it gets, which is our copy.
      for (const { given, copy } of unkeyed) if (!hasNoKey(copy)) given._id ??= copy._id;
    }
  }

  for (const [methods, nameArguments] of METHODS) {
    for (const method of methods.split(' ')) {
      const takesStages = method === 'aggregate' || method === 'watch';
      const givesCursor = takesStages || method === 'find';
      const isWrite = !givesCursor && !/^(findOne|countDocuments|distinct)$/.test(method);
      wrap<Collection>(owner, method, (original, args, self) => {
        const call = nameArguments(args);
        const isCast = takesStages && castPipelines.has(args[0] as object);
        if (isCast || !(mayHoldIds(call) || (isWrite && lacksKey(call)))) {
          const result = original.apply(self, args) as Promise<unknown> | undefined;
          if (givesCursor) return castCursor(result, schema);
          return isWrite ? (result?.catch?.(rethrow) ?? result) : result;
        }
        const send = (cast: Call): unknown =>
          original.apply(self, Object.assign([...args], Object.values(cast).slice(0, args.length)));
        if (isWrite) return write(self, call, send).catch(rethrow);
        if (givesCursor) return castCursor(send(schema.cast(call)), schema);
        return (async () => send(schema.cast(call)))();
      });
    }
  }
  for (const method of ['initializeOrderedBulkOp', 'initializeUnorderedBulkOp']) {
    wrap<Collection>(owner, method, (open, args, self) =>
      castBuilder(open.apply(self, args) as object, schema, (writes, options) =>
        schema.checkTextKeys(self, writes, options ?? args[0]),
      ),
    );
  }
}

/** A cursor takes a filter, or more stages, until it is first read. */
export function castCursor(cursor: unknown, schema: Pick<CollectionSchema, 'cast'>): unknown {
  // A cursor that has these methods as its own is wrapped already, or is a test's stub.
  if (!isRecord(cursor) || Object.hasOwn(cursor, 'filter') || Object.hasOwn(cursor, 'addStage')) {
    return cursor;
  }
  wrap(cursor, 'filter', (set, [filter], self) => set.call(self, schema.cast({ filter }).filter));
  wrap<mongo.AggregationCursor>(cursor, 'addStage', (add, [stage], self) => {
    if (!mayHoldIds({ pipeline: [stage] })) return add.call(self, stage);
    const { pipeline } = schema.cast({ pipeline: [...self.pipeline, stage] });
    return add.call(self, (pipeline as unknown[]).at(-1));
  });
  wrap(cursor, 'clone', (clone, args, self) => castCursor(clone.apply(self, args), schema));
  return cursor;
}

function castBuilder(
  bulk: object,
  schema: CollectionSchema,
  check: (writes: Call[], options: unknown) => Promise<void> | undefined,
): object {
  const cast = (call: Call): Call => (mayHoldIds(call) ? schema.cast(call) : call);
  const filters: Call[] = [];
  wrap(bulk, 'insert', (insert, args) => {
    const [document, { fill }] = [args[0] as Data, schema.facts];
    if (fill) document._id ??= withIdsFrom(schema.db, () => newIdFor(undefined, fill));
    const copy = cast({ document }).document as Data;
    insert.call(bulk, copy);
    if (!hasNoKey(copy)) document._id ??= copy._id;
    return bulk;
  });
  wrap(bulk, 'find', (find, [filter]) => {
    filters.push({ filter });
    // The builder may yet make this an upsert.
    const found = find.call(bulk, cast({ filter, upsert: true }).filter) as object;
    let upsert = false;
    wrap(found, 'upsert', (original) => {
      upsert = true;
      return original.call(found);
    });
    for (const method of ['update', 'updateOne', 'replaceOne']) {
      wrap(found, method, (send, [update]) => {
        schema.checkUpserts([{ filter, update, upsert }]);
        return send.call(found, cast({ filter, update }).update);
      });
    }
    return found;
  });
  wrap(bulk, 'execute', (execute, args) => {
    const run = (): unknown => execute.apply(bulk, args);
    return check(filters, args[0])?.then(run) ?? run();
  });
  return bulk;
}

function lacksKey(call: Call): boolean {
  if (isPlain(call.document)) return hasNoKey(call.document);
  return writesOf(call).some((it) => upsertsWithoutKey(it) || documentsOf(it).some(hasNoKey));
}

/** The driver reports the keys of our copies, and the caller expects those of its own documents. */
function withGivenKeys(result: unknown, pairs: { given: Data; copy: Data }[]): unknown {
  const keys = new Map(pairs.map(({ given, copy }) => [copy._id, given._id]));
  const convert = (id: unknown): unknown => keys.get(id) ?? id;
  const report = result as { insertedId?: unknown; insertedIds?: Data } | undefined;
  if (report?.insertedIds)
    Object.assign(report.insertedIds, mapValues(report.insertedIds, convert));
  else if (report?.insertedId !== undefined) report.insertedId = convert(report.insertedId);
  return report;
}
