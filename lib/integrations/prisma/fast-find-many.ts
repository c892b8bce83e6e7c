// On a client with any extension, even an empty one, Prisma visits each row of a result to look for
// computed fields. That takes longer than converting the IDs. So `findMany` goes to the bare client
// whenever that gives the same result. Transactions and later extensions make clients of their own,
// which take the plain path.
import type { Args } from './arguments.js';
import { withResultChanged, type LazyCall } from './internals.js';
import { clientName, type Model } from './models.js';
import { idsToStrings } from './results.js';

type Delegates = Record<string, { findMany: (args?: Args) => LazyCall }>;

/** `prepare` converts arguments in place, and says whether the query can then run at once. */
export function addFastFindMany(
  bare: object,
  extended: object,
  models: Iterable<Model>,
  prepare: (model: Model, args: Args) => boolean,
): void {
  // Only a client without extensions has `$on`.
  if (!(bare as { $on?: unknown }).$on) return;

  function prepared(model: Model, args: Args): Args | undefined {
    try {
      const copy = copyOf(args) as Args;
      return prepare(model, copy) ? copy : undefined;
    } catch {
      return undefined; // The plain path copies any object, and rejects for a bad ID.
    }
  }

  for (const model of models) {
    const name = clientName(model.name);
    const delegate = (extended as Delegates)[name];
    const plainFindMany = delegate.findMany;
    delegate.findMany = function findMany(args = {}) {
      const ready = prepared(model, args);
      if (!ready) return plainFindMany(args);
      const call = (bare as Delegates)[name].findMany(ready);
      return withResultChanged(call, (rows) => idsToStrings(model, rows));
    };
  }
}

/** @throws TypeError for an instance of a class, since only Prisma knows how to copy its own. */
function copyOf(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || value instanceof Date) return value;
  if (Array.isArray(value)) return value.map(copyOf);
  if (Object.getPrototypeOf(value) !== Object.prototype) throw new TypeError('Not plain data');
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, copyOf(item)]));
}
