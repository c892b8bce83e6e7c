// TypeORM takes the ID that a row has before an insert for the stored one. After a conflict, it is not.
import type {
  EntityMetadata,
  InsertResult,
  ObjectLiteral,
  QueryResult,
  QueryRunner,
} from 'typeorm';
import { SnowflakeConfigError } from '../../errors.js';
import { isGiven } from './id-columns.js';
import type { Builder, Insert } from './insert-types.js';
import { declarationOf, keyOf, setValue, valueOf } from './internals.js';
import { removeId } from './made-ids.js';
import { followUps } from './queries.js';
import { idsIn, lookUp, type StoredIds } from './upsert-lookup.js';

export type Run = () => Promise<InsertResult>;
type Sql = ReturnType<Builder['getQueryAndParameters']>;

/** Runs an insert that may meet a conflict. Each row ends with its stored IDs, or with none of ours. */
export async function runUpsert(insert: Insert, run: Run): Promise<InsertResult> {
  const { builder, calls, columns, entity, key, rows } = insert;
  const updatesRows = calls.updateEntity?.[0] !== false;
  let stored: StoredIds | undefined;

  // It runs before TypeORM reads the result, and before any afterInsert listener.
  async function learnStoredIds({ records }: QueryResult, runner: QueryRunner): Promise<void> {
    const returned = (records ?? []).map((record) => idsIn(record, columns));
    const isComplete = returned.length === rows.length && !returned.flat().includes(undefined);
    stored = isComplete ? returned : await lookUp(insert, runner);
    showStoredIds(insert, stored);
    // TypeORM pairs rows and results by position, and fails on a row with no key.
    const hasGaps = !isComplete && (returned.length > 0 || stored.includes(undefined));
    if (key && hasGaps) builder.updateEntity(false);
  }

  try {
    const result = await whenWritingSql(builder, run, (write) => {
      keepStoredIds(insert);
      askForIds(insert);
      const sql = write();
      followUps.set(sql[1], learnStoredIds);
      return sql;
    });
    if (!stored) return result;
    // TypeORM has copied the returned values to the rows, in the driver's types.
    showStoredIds(insert, stored);
    if (key && updatesRows) {
      result.identifiers = rows.map(
        (row, i) => stored![i] && keyIn(row, entity),
      ) as ObjectLiteral[];
      result.generatedMaps = rows.map((_, i) => result.generatedMaps[i] ?? {});
    }
    return result;
  } finally {
    builder.updateEntity(updatesRows);
  }
}

/** Calls `step` in place of the step of `run` that writes the SQL. By then, every row has its IDs. */
export function whenWritingSql(
  builder: Builder,
  run: Run,
  step: (write: () => Sql) => Sql,
): Promise<InsertResult> {
  const write = builder.getQueryAndParameters.bind(builder);
  builder.getQueryAndParameters = () => step(write);
  return run().finally(() => (builder.getQueryAndParameters = write));
}

/** Takes keys, and IDs that we made, out of the list of columns that a conflict overwrites. */
function keepStoredIds({ builder, calls, columns, rows }: Insert): void {
  if (!calls.orUpdate) return;
  // TypeORM 0.3 also takes the list inside an object.
  const [first, ...rest] = calls.orUpdate as [string[] | { overwrite?: string[] }, ...[]];
  const listed = Array.isArray(first) ? first : (first.overwrite ?? []);
  let overwrite = listed;
  for (const { column, label } of columns) {
    const { name, isPrimary } = declarationOf(column);
    if (!listed.includes(name)) continue;
    const given = rows.filter((row) => isGiven(row, column)).length;
    if (given === rows.length && (!isPrimary || overwrite.length === 1)) continue;
    overwrite = overwrite.filter((each) => each !== name);
    if (overwrite.length === 0 || (given > 0 && !isPrimary)) {
      throw new SnowflakeConfigError(
        `This upsert would overwrite a stored ${label} with a new ID, so nothing was written. Upsert the rows that have an ID apart from those that have none, or list other columns in orUpdate().`,
      );
    }
  }
  if (overwrite === listed) return;
  builder.orUpdate(Array.isArray(first) ? overwrite : ({ ...first, overwrite } as never), ...rest);
}

function askForIds({ builder, calls, columns, dataSource }: Insert): void {
  const asked = calls.returning?.[0] ?? [];
  if (!Array.isArray(asked) || !['postgres', 'mariadb'].includes(dataSource.options.type)) return;
  try {
    builder.returning([...new Set([...asked, ...columns.map(({ path }) => path)])]);
  } catch {
    // MariaDB has RETURNING from 10.5. Without it, the IDs are looked up.
  }
}

function showStoredIds({ columns, rows }: Insert, stored: StoredIds): void {
  rows.forEach((row, i) =>
    columns.forEach((each, j) => {
      if (stored[i]) setValue(row, each.column, stored[i][j]);
      else if (!isGiven(row, each.column)) removeId(row, each);
    }),
  );
}

function keyIn(row: ObjectLiteral, entity: EntityMetadata): ObjectLiteral {
  const key = {};
  for (const column of keyOf(entity)) setValue(key, column, valueOf(row, column));
  return key;
}
