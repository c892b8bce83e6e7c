// A fast path for `insert()`. After each insert, TypeORM merges the values that the database has generated into
// the rows, which is slow even if there are none. For a simple table, we turn that off and report them ourselves.
import type { DataSource, EntityManager, InsertResult, ObjectLiteral } from 'typeorm';
import type { FastPath, Insert, Table } from './insert-types.js';
import {
  columnAt,
  columnsOf,
  declarationOf,
  foreignKeysOf,
  keyOf,
  readBackColumnsOf,
  type ColumnMetadata,
} from './internals.js';
import { wrap } from './wrap.js';

/** `undefined` if TypeORM must work out the key, or do more with a value than copy it from `RETURNING`. */
export function fastPathOf(
  { entity, columns }: Table,
  dataSource: DataSource,
): FastPath | undefined {
  const [key, ...others] = keyOf(entity);
  if (others.length > 0 || !columns.some(({ column }) => column === key)) return undefined;
  const readBack = readBackColumnsOf(entity);
  if (readBack.length > 0) {
    const names = columnsOf(entity).map((column) => declarationOf(column).name);
    const sharesColumn = new Set(names).size < names.length;
    if (dataSource.options.type !== 'postgres' || sharesColumn) return undefined;
  }
  const foreignKeys = foreignKeysOf(entity).map(({ column }) => column);
  function isSimple(column: ColumnMetadata): boolean {
    const { path, isGenerated } = declarationOf(column);
    const isOwnProperty = !path.includes('.') && columnAt(entity, path) === column;
    return isOwnProperty && !isGenerated && !foreignKeys.includes(column);
  }
  if (readBack.includes(key) || ![key, ...readBack].every(isSimple)) return undefined;
  return { keyProperty: declarationOf(key).path, readBack: readBack.map(declarationOf) };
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

export function takesFastPath({ calls, dataSource, entity, fastPath, rows }: Insert): boolean {
  if (!fastPath || calls.values![0] !== inserting) return false;
  // We read the keys last, so no listener but ours may run. It could change a key after the insert.
  const type = entity.target as Function;
  return dataSource.subscribers.length === 1 && !rows.some((row) => row instanceof type);
}

export function skipMerge({ builder, fastPath }: Insert): void {
  const { readBack } = fastPath!;
  builder.updateEntity(false);
  if (readBack.length > 0) builder.returning(readBack.map(({ path }) => path));
}

/** Gives `result` and the rows what TypeORM's merge would have. */
export function reportWithoutMerge({ fastPath, rows }: Insert, result: InsertResult): InsertResult {
  const { keyProperty, readBack } = fastPath!;
  result.identifiers = rows.map((row) => ({ [keyProperty]: row[keyProperty] }));
  result.generatedMaps = rows.map((row, i) => {
    const generated: ObjectLiteral = {};
    for (const { name, path } of readBack) {
      // A trigger may have skipped the row.
      const value: unknown = result.raw[i]?.[name];
      if (value !== undefined) row[path] = generated[path] = value;
    }
    return generated;
  });
  return result;
}
