// We write an ID to an object before its row is stored, whereas a serial key arrives afterwards. So this
// remembers the IDs that we made, and takes them back if the insert fails.
import type { ObjectLiteral } from 'typeorm';
import { SnowflakeError } from '../../errors.js';
import { comparisonsIn } from '../../nest/sql/comparisons.js';
import { isRecord } from '../../problems.js';
import { declarationOf, setValue, valueOf, type ColumnMetadata } from './internals.js';

/** A column, and the path of its property. */
interface Place {
  readonly column: ColumnMetadata;
  readonly path: string;
}

interface MadeId {
  readonly place: Place;
  readonly id: unknown;
  isStored: boolean;
}

/** `new` gives back the row itself, so a subclass adds its private fields to that row. */
class OnRow {
  constructor(row: object) {
    return row;
  }
}

/** No other code sees a private field, and a WeakMap would slow each insert. */
class MadeIds extends OnRow {
  #ids: MadeId[] | undefined;

  static add(row: object, made: MadeId): void {
    const marked = #ids in row ? row : new MadeIds(row);
    // An object may be reused for any number of rows, so only its last ID in each column is kept.
    const others = marked.#ids?.filter(({ place }) => place.column !== made.place.column);
    marked.#ids = others ? [...others, made] : [made];
  }

  static of(row: object): MadeId[] {
    return #ids in row ? row.#ids! : [];
  }
}

export function setMadeId(row: ObjectLiteral, place: Place, id: unknown): void {
  setValue(row, place.column, id);
  MadeIds.add(row, { place, id, isStored: false });
}

/** Whether `row` has an ID in this column that we made for it. */
export function isMade(row: ObjectLiteral, column: ColumnMetadata): boolean {
  const value = valueOf(row, column);
  return MadeIds.of(row).some(({ id }) => id === value);
}

export function markStored(row: ObjectLiteral): void {
  for (const made of MadeIds.of(row)) made.isStored = true;
}

/** The property is deleted too, so that `{ ...stored, ...row }` keeps the stored ID. */
export function removeId(row: ObjectLiteral, { column, path }: Place): void {
  setValue(row, column, undefined);
  const steps = path.split('.');
  const property = steps.pop()!;
  Reflect.deleteProperty(
    steps.reduce((parent, step) => parent[step], row),
    property,
  );
}

/** An insert or a save. What its rows lead to is worked out only when some call fails. */
interface Call {
  readonly rows: unknown;
  objects?: Set<object>;
  /** Its place in `unexplored`, until it has `objects`. */
  index: number;
}

/** Not a Set, which would be rebuilt again and again as it empties. */
const unexplored: Call[] = [];
/** For each object, how many running calls lead to it. It leaves out the unexplored calls. */
const uses = new WeakMap<object, number>();

/**
 * If `write` fails, this removes the new IDs from `rows`, and from the rows that they cascade to. Unless the
 * write `isAtomic`, its earlier statements may stand, so only the rows of the failed one lose their IDs.
 */
export function withdrawOnFailure<T>(
  rows: unknown,
  write: Promise<T>,
  isAtomic: boolean,
  finish = (result: T): T => result,
): Promise<T> {
  const call: Call = { rows, objects: undefined, index: unexplored.length };
  unexplored.push(call);
  return write.then(
    (result) => {
      end(call);
      return finish(result);
    },
    (error: unknown) => {
      end(call);
      // Any other error may be from a listener that ran after the rows were stored.
      if (isRecord(error) && (error instanceof SnowflakeError || 'driverError' in error)) {
        withdraw(rows, isAtomic ? undefined : valuesIn(error));
      }
      throw error;
    },
  );
}

const labelOf = (column: string, value: unknown): string =>
  `${column.toLowerCase()}=${String(value)}`;

/** What the failed statement gave to each column. A parent's ID is there too, but under another name. */
function valuesIn({ query, parameters }: Record<string, unknown>): Set<string> {
  if (typeof query !== 'string' || !Array.isArray(parameters)) return new Set();
  const inserted = [...comparisonsIn(query)].filter(({ isInserted }) => isInserted);
  return new Set(inserted.map(({ column = '', index }) => labelOf(column, parameters[index])));
}

function end(call: Call): void {
  if (call.objects) return count(call.objects, -1);
  const last = unexplored.pop()!;
  if (last !== call) unexplored[(last.index = call.index)] = last;
}

function count(objects: Set<object>, change: number): void {
  for (const object of objects) uses.set(object, (uses.get(object) ?? 0) + change);
}

function withdraw(rows: unknown, only: Set<string> | undefined): void {
  for (const call of unexplored.splice(0)) count((call.objects = objectsIn(call.rows)), 1);
  for (const row of objectsIn(rows)) {
    // Another call may be storing a row that these refer to.
    if (uses.get(row)) continue;
    for (const { id, isStored, place } of MadeIds.of(row)) {
      if (isStored || only?.has(labelOf(declarationOf(place.column).name, id)) === false) continue;
      if (id === valueOf(row, place.column)) removeId(row, place);
    }
  }
}

/** Every object that can be reached from `root`. It calls no getter, since one may load a relation. */
function objectsIn(root: unknown): Set<object> {
  const objects = new Set<object>([[root]]);
  for (const object of objects) {
    for (const { value } of Object.values(Object.getOwnPropertyDescriptors(object))) {
      if (typeof value === 'object' && value && !ArrayBuffer.isView(value)) objects.add(value);
    }
  }
  return objects;
}
