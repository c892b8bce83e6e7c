// A fast path for `insert()`. After each insert, TypeORM merges the values that the database has generated into
// the rows, even if there are none. For a table that has none, we turn that off and report the keys ourselves.
import type { EntityManager, EntityMetadata, InsertResult } from 'typeorm';
import type { StoredColumn } from './id-columns.js';
import type { Insert } from './insert-types.js';
import { foreignKeysOf, keyOf, readsBack } from './internals.js';
import { wrap } from './wrap.js';

/** The key's property, or `undefined` if TypeORM must work out the key or read other values back. */
export function keyPropertyOf(
  entity: EntityMetadata,
  columns: readonly StoredColumn[],
): string | undefined {
  const [key, ...others] = keyOf(entity);
  const isForeign = foreignKeysOf(entity).some(({ column }) => column === key);
  if (others.length > 0 || isForeign || readsBack(entity)) return undefined;
  return columns.find(({ column, isEmbedded }) => column === key && !isEmbedded)?.path;
}

/** The rows of the `insert()` that is starting. They show which builder is its own, and so is never used again. */
let inserting: unknown;

export function watchManagerInserts(anyManager: EntityManager): void {
  wrap(anyManager, 'insert', (manager, args, original) => {
    inserting = args[1];
    try {
      return original.apply(manager, args);
    } finally {
      inserting = undefined;
    }
  });
}

export function takesFastPath({ calls, dataSource, entity, keyProperty, rows }: Insert): boolean {
  if (!keyProperty || calls.values![0] !== inserting) return false;
  // We read the keys last, so no listener but ours may run. It could change a key after the insert.
  const type = entity.target as Function;
  return dataSource.subscribers.length === 1 && !rows.some((row) => row instanceof type);
}

/** Gives `result` what TypeORM's merge would have. */
export function reportWithoutMerge(
  { keyProperty, rows }: Insert,
  result: InsertResult,
): InsertResult {
  result.identifiers = rows.map((row) => ({ [keyProperty!]: row[keyProperty!] }));
  result.generatedMaps = rows.map(() => ({}));
  return result;
}
