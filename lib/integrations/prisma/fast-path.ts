// On a client with any extension, even an empty one, Prisma visits each row of a result to look for
// computed fields, and wraps each call. That takes longer than our own work. So `findMany` and `create`
// go to the bare client whenever that gives the same result. Transactions and later extensions make
// clients of their own, which take the plain path.
import type { IdFiller } from '../../nest/new-ids/id-filler.js';
import { prepareFlatRow, type Args, type Found } from './arguments.js';
import { wrapCall, type LazyCall } from './internals.js';
import { clientName, type Model } from './models.js';
import { idsToStrings } from './results.js';

type Method = (args?: Args) => LazyCall;
type Delegates = Record<string, Record<string, Method>>;

/** Converts arguments in place. */
type Prepare = (model: Model, operation: string, args: Args) => Found;

export function addFastPath(
  { bare, extended }: { bare: object; extended: object },
  models: Iterable<Model>,
  filler: IdFiller,
  prepare: Prepare,
  needsPlainPath: (found: Found) => boolean,
): void {
  // Only a client without extensions has `$on`.
  if (!(bare as { $on?: unknown }).$on) return;

  /** A copy of `args` for Prisma, or `undefined` if the call must take the plain path. */
  function prepared(model: Model, operation: string, args: Args): [Args, Found] | undefined {
    try {
      if (operation === 'create' && hasOnlyData(args)) {
        const found: Found = { slots: [], hasLargeId: false };
        const data = prepareFlatRow(model, args.data, found);
        if (data) return [{ data }, found];
      }
      const copy = copyOf(args) as Args;
      return [copy, prepare(model, operation, copy)];
    } catch {
      return undefined; // The plain path copies any object, and rejects for a bad ID.
    }
  }

  function fast(model: Model, operation: string, plain: Method): Method {
    // It is read only once, because the client is a proxy and each read is slow.
    const bareModel = (bare as Delegates)[clientName(model.name)];
    const toStrings = (result: unknown): unknown => idsToStrings(model, result);
    // `create(...).lines()` follows a relation, which only the plain path can do.
    const relations = operation === 'create' ? [...model.relations.keys()] : [];

    // Prisma's errors show the caller's line, and pass over a named method of its own proxy.
    return function method(args = {}) {
      const ready = prepared(model, operation, args);
      if (!ready || needsPlainPath(ready[1])) return plain(args);
      const [copy, { slots }] = ready;
      const fill = (): Promise<void> | undefined => filler.fill(slots);
      const call = wrapCall(bareModel[operation](copy), fill, toStrings);
      for (const relation of relations) {
        const follow: Method = (inner) => Reflect.get(plain(args), relation)(inner);
        Reflect.set(call, relation, follow);
      }
      return call;
    };
  }

  for (const model of models) {
    const delegate = (extended as Delegates)[clientName(model.name)];
    for (const operation of ['findMany', 'create']) {
      delegate[operation] = fast(model, operation, delegate[operation]);
    }
  }
}

function hasOnlyData(args: Args): args is { data: Args } {
  for (const key in args) if (key !== 'data') return false;
  return isLiteral(args) && isLiteral(args.data);
}

function isLiteral(value: unknown): boolean {
  return !!value && Object.getPrototypeOf(value) === Object.prototype;
}

/** Made once, because a stack trace would cost more than the fast path saves. */
const NOT_PLAIN = new TypeError('Not plain data');

/** @throws TypeError for an instance of a class, since only Prisma knows how to copy its own. */
function copyOf(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || value instanceof Date) return value;
  if (Array.isArray(value)) return value.map(copyOf);
  if (!isLiteral(value)) throw NOT_PLAIN;
  // Not a spread, because V8 is slow to add the ID to an object that a spread has made.
  const copy: Args = {};
  for (const key in value) {
    if (key === '__proto__') throw NOT_PLAIN;
    copy[key] = copyOf((value as Args)[key]);
  }
  return copy;
}
