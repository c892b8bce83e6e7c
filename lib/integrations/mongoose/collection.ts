// Each query, cursor and bulkWrite of a model ends in a call to its collection. Only there is the
// filter complete, with what middleware has added to it.
import type { IdFiller } from '../../nest/new-ids/id-filler.js';
import { CollectionSchema } from './collection-schema.js';
import { writesOf } from './driver-arguments.js';
import { castDriverCalls } from './driver-calls.js';
import type { AnyModel, Data } from './internals.js';
import { isByStoredKey } from './key-filters.js';
import { checkRanges, type Source } from './ranges.js';
import { distinctPaths } from './results.js';
import { isPlain } from './shapes.js';
import { originalOf, wrap } from './wrap.js';

type Convert = (document: unknown) => unknown;

/** What to do with a filter just before `find()` sends it. It may say how to convert what is found. */
export const beforeFind = new WeakMap<object, () => Convert | undefined>();

/** Most queries are sent right after their cast. A WeakMap is slow to add to, so it has only the others. */
let latest: { filter: object; after: () => void } | undefined;
const earlier = new WeakMap<object, () => void>();

/** Calls `after` once the driver has a copy of a query's filter. */
export function onceSent(filter: object, after: () => void): void {
  if (latest) earlier.set(latest.filter, latest.after);
  latest = { filter, after };
}

function takeOnceSent(filter: object): (() => void) | undefined {
  let after = earlier.get(filter);
  if (after) earlier.delete(filter);
  if (latest && latest.filter === filter) {
    after = latest.after;
    latest = undefined;
  }
  return after;
}

const WITH_FILTER = `findOne countDocuments deleteOne deleteMany replaceOne updateOne updateMany
  findOneAndDelete findOneAndReplace findOneAndUpdate`.split(/\s+/);

const wrapped = new WeakSet<object>();

export function wrapCollection(model: AnyModel, filler: IdFiller): void {
  const { collection } = model;
  if (wrapped.has(collection)) return;
  wrapped.add(collection);
  const uncheckedFindOne = originalOf(collection, 'findOne');
  castDriverCalls(collection, CollectionSchema.of(model.db, collection.name), filler);
  const sendChecked = (calls: Data[], send: () => unknown): unknown =>
    checkRanges(model, calls)?.then(send) ?? send();

  for (const name of WITH_FILTER) {
    wrap(collection, name, (send, given, self) => {
      if (name === 'findOne' && needsNoCheck(given)) {
        return uncheckedFindOne().apply(self, handOverFilter(given));
      }
      const args = handOver(given, given[0]);
      const [filter, update, options] = args as (Data | undefined)[];
      const call = { filter, update, arrayFilters: options?.arrayFilters };
      return sendChecked([call], () => send.apply(self, args));
    });
  }
  wrap(collection, 'bulkWrite', (send, args, self) =>
    sendChecked(writesOf({ writes: [args[0]].flat() }), () => send.apply(self, args)),
  );
  wrap(collection, 'distinct', async (send, given, self) => {
    const args = handOver(given, given[1]);
    const values = await sendChecked([{ filter: args[1] }], () => send.apply(self, args));
    distinctPaths.set(values as object, String(args[0]));
    return values;
  });
  wrap(collection, 'find', (find, given, self) => {
    const convert = beforeFind.get(given[0] as object)?.();
    const args = handOver(given, given[0]);
    const cursor = find.apply(self, args) as { map?(convert: Convert): unknown };
    if (convert) cursor.map?.(convert);
    return checkedCursor(cursor, model, { filter: args[0] });
  });
}

/** For the arguments of `findOne()`. Only two of the driver's options can hold IDs. */
function needsNoCheck(args: unknown[]): boolean {
  const options = args[1] as Data | undefined;
  return isByStoredKey(args[0]) && !options?.let && !options?.arrayFilters;
}

/** The arguments for the driver. They are copies if a query is about to change its own back to text. */
function handOver(args: unknown[], filter: unknown): unknown[] {
  const after = takeOnceSent(filter as object);
  if (!after) return args;
  const copies = args.map((arg) => (isPlain(arg) ? { ...arg } : arg));
  after();
  return copies;
}

/** The fast path of `handOver`, for a call that has no update. */
function handOverFilter(args: unknown[]): unknown[] {
  const after = takeOnceSent(args[0] as Data);
  if (!after) return args;
  args[0] = { ...(args[0] as Data) };
  after();
  return args;
}

/** A cursor is returned at once, and sends nothing until it is read. So its reads wait for the check. */
export function checkedCursor<T extends object>(cursor: T, model: Source, call: Data): T {
  const check = checkRanges(model, [call]);
  if (!check) return cursor;
  check.catch(() => {}); // The cursor may never be read.
  return afterCheck(cursor, check);
}

function afterCheck<T extends object>(cursor: T, check: Promise<unknown>): T {
  wrap(cursor, 'clone', (clone) => afterCheck(clone.call(cursor) as object, check));
  for (const name of ['next', 'tryNext', 'hasNext', 'toArray']) {
    wrap(cursor, name, (read, args) => check.then(() => read.apply(cursor, args)));
  }
  return cursor;
}
