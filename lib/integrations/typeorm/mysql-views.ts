// An entity does not say which types a view's columns have, so the database is asked.
import type { QueryRunner } from 'typeorm';
import type { SqlColumn, SqlColumns } from '../../nest/sql/columns.js';
import { IdRetyper } from '../../nest/sql/mysql/retyper.js';

/** Another process may replace a view, so an answer is trusted for this long. */
const TRUSTED_MS = 10_000;
const COLUMNS = `SELECT COLUMN_NAME AS name, DATA_TYPE AS type FROM information_schema.COLUMNS
  WHERE TABLE_SCHEMA = COALESCE(?, DATABASE()) AND TABLE_NAME = ? AND EXISTS (
    SELECT 1 FROM information_schema.VIEWS WHERE TABLE_SCHEMA = COALESCE(?, DATABASE()) AND TABLE_NAME = ?)`;

/** Gives the values to send. It waits only if it must first ask about a view. */
export type Retype = (
  sql: string,
  values: unknown[],
  runner: QueryRunner,
) => unknown[] | Promise<unknown[]>;

/** `tables` has the columns of each entity that is not a view. */
export function retyperWithViews(tables: SqlColumns): Retype {
  const retyper = new IdRetyper(tables);
  let answers = new Map<string, SqlColumn[]>();
  let trustedUntil = 0;

  function trustedAnswers(): Map<string, SqlColumn[]> {
    if (performance.now() > trustedUntil) {
      [answers, trustedUntil] = [new Map(), performance.now() + TRUSTED_MS];
    }
    return answers;
  }

  return (sql, values, runner) => {
    if (values.length === 0 && /\bview\b/i.test(sql)) trustedUntil = 0;
    let known: typeof answers | undefined;
    const missing = new Map<string, string[]>();
    const viewColumns = (name: string[]): SqlColumn[] | undefined => {
      const columns = (known ??= trustedAnswers()).get(name.join('.'));
      if (!columns) missing.set(name.join('.'), name);
      return columns;
    };
    const retyped = retyper.retype(sql, values, viewColumns);
    if (missing.size === 0) return retyped;
    return (async () => {
      for (const [key, name] of missing) known!.set(key, await columnsOfView(name, runner));
      return retyper.retype(sql, values, viewColumns);
    })();
  };
}

async function columnsOfView(name: string[], runner: QueryRunner): Promise<SqlColumn[]> {
  const [table, database = null] = name.toReversed();
  const rows: { name: string; type: string }[] = await runner.query(COLUMNS, [
    database,
    table,
    database,
    table,
  ]);
  return rows.map((row) => {
    const type = /int$|decimal/.test(row.type)
      ? 'integer'
      : /char|text/.test(row.type)
        ? 'text'
        : undefined;
    return { table, name: row.name.toLowerCase(), type, holdsIds: /bigint|decimal/.test(row.type) };
  });
}
