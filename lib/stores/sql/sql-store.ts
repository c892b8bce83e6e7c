import { SnowflakeConfigError } from '../../errors.js';
import { showCause } from '../../show.js';
import { KIND, type NodeStore } from '../node-store.js';
import { tableFinder } from './find-table.js';
import { isRefusal, unlessRefused, type Row, type SqlDialect } from './sql-dialect.js';

const MAX_TRIES = 20;

/** What the SQL stores share: the table appears with the first write, so reading changes nothing. */
export function sqlStore(sql: SqlDialect, options: unknown): NodeStore {
  const findTable = tableFinder(sql, options);
  const bareClock = `SELECT ${sql.now} AS now`;
  let clock = `${bareClock}, ${sql.history} AS history`;
  let hasTold = false;

  async function attempt<T>(
    table: string,
    statement: () => Promise<T>,
    withoutTable: () => Promise<T>,
  ): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await statement();
      } catch (error) {
        const fault = sql.faultOf(error);
        if (fault === 'no-table') return withoutTable();
        if (fault === 'denied') throw needsSetUp(sql, table, error);
        if (fault !== 'conflict' || tries === MAX_TRIES) throw error;
      }
    }
  }

  /** A server that refuses to tell its history is not asked again, unless it has told it before. */
  async function select(table: string, scope: string, key: string | undefined): Promise<Row[]> {
    const asked = clock;
    try {
      return await sql.select(table, asked, scope, key);
    } catch (error) {
      if (asked === bareClock || !isRefusal(sql, error)) throw error;
      if (await unlessRefused(sql, () => sql.read(asked))) throw error;
      if (!hasTold) clock = bareClock;
      return sql.select(table, bareClock, scope, key);
    }
  }

  async function createTableFor(table: string, insert: () => Promise<boolean>): Promise<boolean> {
    // Even IF NOT EXISTS fails when another process creates the table at the same moment, so an
    // error counts only if the table is still missing afterwards.
    let refusal: unknown = 'the table is missing just after it was created';
    await sql.write(sql.createTable(table)).catch((error: unknown) => (refusal = error));
    return attempt(table, insert, () => Promise.reject(needsSetUp(sql, table, refusal)));
  }

  return {
    [KIND]: sql.store === 'postgresStore' ? 'postgres' : 'mysql',
    async read(scope, key) {
      const { name: table } = await findTable();
      const rows = await attempt(
        table,
        () => select(table, scope, key),
        async () => (await unlessRefused(sql, () => sql.read(clock))) ?? sql.read(bareClock),
      );
      const records = rows.flatMap(({ name, value }) =>
        name ? [[String(name), String(value)]] : [],
      );
      const [{ now, history }] = rows;
      if (history) hasTold = true;
      return {
        now: Number(now),
        values: Object.fromEntries(records),
        ...(history && { history: String(history) }),
      };
    },
    async compareAndSet(scope, key, expected, next) {
      const { name: table } = await findTable();
      if (expected !== null) {
        return attempt(
          table,
          () => sql.update(table, scope, key, expected, next),
          async () => false,
        );
      }
      const insert = (): Promise<boolean> => sql.insert(table, scope, key, next);
      return attempt(table, insert, () => createTableFor(table, insert));
    },
    warnings: async () => [...(await findTable()).warnings, ...(await sql.warnings())],
  };
}

function needsSetUp(sql: SqlDialect, table: string, cause: unknown): SnowflakeConfigError {
  return new SnowflakeConfigError(
    `The node store cannot create or use its table (${showCause(cause)}). Run this as a role that may, with the application's role in place of <role>:\n` +
      `${sql.createTable(table)};\nGRANT SELECT, INSERT, UPDATE ON ${table} TO <role>;`,
    { cause },
  );
}
