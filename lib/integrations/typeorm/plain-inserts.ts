// A fast path for `insert()`. After each insert, TypeORM merges the values that the database has generated into
// the rows, even if there are none. For a table that has none, we turn that off and report the keys ourselves.
import type { EntityManager, EntityMetadata, InsertResult } from 'typeorm';
import type { StoredColumn } from './id-columns.js';
import type { Insert } from './insert-types.js';
import { foreignKeysOf, keyOf, readsBack } from './internals.js';
import { wrap } from './wrap.js';

/** The key's property, if the key is one of `columns`, stands alone, and is all that an insert reports. */
export function plainKeyOf(
  entity: EntityMetadata,
  columns: readonly StoredColumn[],
): string | undefined {
  const [key, ...others] = keyOf(entity);
  const isForeign = foreignKeysOf(entity).some(({ column }) => column === key);
  if (others.length > 0 || isForeign || readsBack(entity)) return undefined;
  return columns.find(({ column, isEmbedded }) => column === key && !isEmbedded)?.path;
}

/** What a running `insert()` was given. We may change the builder of that call, since nobody uses it again. */
let inserting: unknown;

export function watchPlainInserts(anyManager: EntityManager): void {
  wrap(anyManager, 'insert', (manager, args, original) => {
    inserting = args[1];
    try {
      return original.apply(manager, args);
    } finally {
      inserting = undefined;
    }
  });
}

export function isPlain({ calls, dataSource, entity, plainKey, rows }: Insert): boolean {
  if (!plainKey || calls.values![0] !== inserting) return false;
  // We read the keys last, so no listener but ours may run. It could change a key after the insert.
  const type = entity.target as Function;
  return dataSource.subscribers.length === 1 && !rows.some((row) => row instanceof type);
}

/** Gives `result` what TypeORM's merge would have. */
export function reportPlainKeys({ plainKey, rows }: Insert, result: InsertResult): InsertResult {
  result.identifiers = rows.map((row) => ({ [plainKey!]: row[plainKey!] }));
  result.generatedMaps = rows.map(() => ({}));
  return result;
}
