// `Model.collection` hands its arguments straight to the driver. An ObjectId works there, but an ID is
// text, which matches no stored integer. So this casts it. Mongoose's own calls come this way too, with
// integers already, and with old values that are no IDs. Those must stay as they are.
import { SnowflakeConfigError } from '../../errors.js';
import type { IdFiller } from '../../nest/new-ids/id-filler.js';
import { mayBeRounded } from '../../nest/sql-comparisons.js';
import { isDigits } from './expressions.js';
import { fillOf } from './id-paths.js';
import type { AnyModel, Data } from './internals.js';
import { castArrayFilters, castFilter, castPipeline, contextOf, modelsOf } from './pipelines.js';
import { commonShape, isPlain, mapUpdate, mapValues, shapeOf, type Shape } from './shapes.js';
import { castIfId, integerIfId } from './stored-ids.js';
import { hasId } from './upserts.js';
import { wrap } from './wrap.js';

/** The parameters of the driver's methods. They have the names that a write of `bulkWrite` has. */
const PARAMETERS: [methods: string, parameters: string[]][] = [
  ['find findOne countDocuments deleteOne deleteMany findOneAndDelete', ['filter', 'options']],
  ['updateOne updateMany findOneAndUpdate', ['filter', 'update', 'options']],
  ['replaceOne findOneAndReplace', ['filter', 'replacement', 'options']],
  ['distinct', ['path', 'filter']],
  ['aggregate', ['pipeline', 'options']],
  ['insertOne insertMany', ['document']],
  ['bulkWrite', ['writes']],
];

/** The pipelines that `Model.aggregate()` has cast. */
export const castPipelines = new WeakSet<object>();

const shapes = new WeakMap<object, Shape>();

export function castDriverCalls(model: AnyModel, filler: IdFiller): void {
  const { collection, db } = model;

  /** Other models may use the same collection, and mean text where this one has an ID. */
  function shape(): Shape {
    const own = shapeOf(model.schema);
    if (shapes.has(own)) return shapes.get(own);
    const common = commonShape(modelsOf(collection.name, db).map(({ schema }) => schema));
    shapes.set(own, common);
    return common;
  }

  function cast(call: Data): Data {
    const document = shape();
    const options = call.options as Data | undefined;
    const context = { ...contextOf(db, document, options?.let), keepsOtherValues: true };
    // save() filters by a bigint, and writes back any number that it has loaded.
    const mayBeSave = typeof (call.filter as Data | undefined)?._id === 'bigint';
    const castValue = mayBeSave ? integerIfId : castIfId;
    const castPart = (part: unknown, name: string): unknown => {
      if (name === 'filter') return castFilter(part, context);
      if (name === 'arrayFilters') return castArrayFilters(part, call.update, context);
      if (name === 'options') return isPlain(part) ? mapValues(part, castOption) : part;
      if (!/^(document|replacement|update|pipeline|writes)$/.test(name)) return part;
      if (isPlain(part)) {
        return name === 'writes'
          ? mapValues(part, castWrite)
          : mapUpdate(document, part, castValue);
      }
      if (!Array.isArray(part)) return part;
      if (name === 'document' || name === 'writes') return part.map((each) => castPart(each, name));
      const destination = name === 'update' ? document : undefined;
      return castPipeline(part, { ...context, destination })[0];
    };
    const castOption = (part: unknown, name: string): unknown =>
      name === 'arrayFilters' ? castPart(part, name) : part;
    const castWrite = (write: unknown): unknown => (isPlain(write) ? cast(write) : write);
    return mapValues(call, castPart);
  }

  /** The driver would give a new document an ObjectId, and write it to the caller's object. */
  async function fillKeys(writes: Data[]): Promise<void> {
    const fills = modelsOf(collection.name, db).map(({ schema }) => fillOf(schema.path('_id')));
    const [fill] = fills;
    if (!fill || fills.includes(undefined)) return;
    if (writes.some(upsertsWithoutKey)) {
      throw new SnowflakeConfigError(
        `Nothing was written to ${collection.name}, because this upsert could insert a document with an ObjectId as its _id. Put _id in the filter, or put snowflake.nextId() in $setOnInsert.`,
      );
    }
    const slots = writes.flatMap(documentsOf).map((document) => ({
      ...fill,
      get: () => document._id,
      set: (id: unknown) => void (document._id = id),
    }));
    await filler.fill(slots);
  }

  for (const [methods, parameters] of PARAMETERS) {
    for (const method of methods.split(' ')) {
      wrap(collection, method, (send, args, self) => {
        const call: Data = {};
        parameters.forEach((name, i) => (call[name] = args[i]));
        const writes = writesOf(call);
        const needsKeys = writes.some(lacksKey);
        if (!needsKeys && (castPipelines.has(args[0] as object) || !mayHoldIds(args))) {
          return send.apply(self, args);
        }
        const sendCast = (): unknown =>
          send.apply(
            self,
            Object.assign([...args], Object.values(cast(call)).slice(0, args.length)),
          );
        // These two give a cursor at once.
        if (method === 'find' || method === 'aggregate') return sendCast();
        const ready = needsKeys ? fillKeys(writes) : Promise.resolve();
        return ready.then(sendCast).then(/^(insert|bulk)/.test(method) ? withTextKeys : undefined);
      });
    }
  }
}

function writesOf(call: Data): Data[] {
  if (!Array.isArray(call.writes)) return [call];
  return call.writes.filter(isPlain).flatMap(Object.values).filter(isPlain);
}

function documentsOf({ document }: Data): Data[] {
  return (Array.isArray(document) ? document : [document]).filter(isPlain);
}

function lacksKey(write: Data): boolean {
  return upsertsWithoutKey(write) || documentsOf(write).some(({ _id }) => (_id ?? null) === null);
}

function upsertsWithoutKey({ filter, update, replacement, options, upsert }: Data): boolean {
  if (!(upsert ?? (options as Data | undefined)?.upsert)) return false;
  const change = update ?? replacement;
  return change !== undefined && !hasId({ filter, update: change }, '_id');
}

/** A quick look that needs no schema, so that most of Mongoose's own calls are not copied. */
function mayHoldIds(value: unknown): boolean {
  if (typeof value !== 'object') return isDigits(value) || mayBeRounded(value);
  if (Array.isArray(value)) return value.some(mayHoldIds);
  return isPlain(value) && Object.values(value).some(mayHoldIds);
}

/** The driver reports the keys that it was given, and JSON cannot hold a bigint. */
function withTextKeys(result: unknown): unknown {
  const report = result as { insertedId?: unknown; insertedIds?: Data };
  const convert = (id: unknown): unknown => (typeof id === 'bigint' ? String(id) : id);
  if (report.insertedIds) Object.assign(report.insertedIds, mapValues(report.insertedIds, convert));
  else report.insertedId = convert(report.insertedId);
  return report;
}
