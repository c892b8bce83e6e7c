import { SnowflakeConfigError } from '../../errors.js';
import type { NodeStore } from '../node-store.js';
import { showCause } from '../../show.js';

/** A `conflict` is a statement that the database undid because of another: it can be run again. */
export type Fault = 'no-table' | 'denied' | 'conflict';

/** The store's clock, and a record if there is one. Drivers give text, numbers or buffers. */
export interface Row {
  now: string | number;
  name?: string | Buffer | null;
  value?: string | Buffer | null;
}

/** One database's statements. Each commits on its own. */
export interface SqlDialect {
  readonly createTable: string;
  faultOf(error: unknown): Fault | undefined;
  run(statement: string): Promise<unknown>;
  clock(): Promise<Row[]>;
  select(scope: string, key: string | undefined): Promise<Row[]>;
  insert(scope: string, key: string, value: string): Promise<boolean>;
  update(scope: string, key: string, expected: string, next: string): Promise<boolean>;
  warnings(): Promise<string[]>;
}

const MAX_TRIES = 20;

/** What the SQL stores share: the table appears with the first write, so reading changes nothing. */
export function sqlStore(sql: SqlDialect): NodeStore {
  async function attempt<T>(
    statement: () => Promise<T>,
    withoutTable: () => Promise<T>,
  ): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await statement();
      } catch (error) {
        const fault = sql.faultOf(error);
        if (fault === 'no-table') return withoutTable();
        if (fault === 'denied') throw needsSetUp(sql, error);
        if (fault !== 'conflict' || tries === MAX_TRIES) throw error;
      }
    }
  }

  async function createTableFor(insert: () => Promise<boolean>): Promise<boolean> {
    // Even IF NOT EXISTS fails when another process creates the table at the same moment, so an
    // error counts only if the table is still missing afterwards.
    let refusal: unknown = 'the table is missing just after it was created';
    await sql.run(sql.createTable).catch((error: unknown) => (refusal = error));
    return attempt(insert, () => Promise.reject(needsSetUp(sql, refusal)));
  }

  return {
    async read(scope, key) {
      const rows = await attempt(
        () => sql.select(scope, key),
        () => sql.clock(),
      );
      const records = rows.flatMap(({ name, value }) =>
        name ? [[String(name), String(value)]] : [],
      );
      return { now: Number(rows[0].now), values: Object.fromEntries(records) };
    },
    compareAndSet(scope, key, expected, next) {
      if (expected !== null) {
        return attempt(
          () => sql.update(scope, key, expected, next),
          async () => false,
        );
      }
      const insert = (): Promise<boolean> => sql.insert(scope, key, next);
      return attempt(insert, () => createTableFor(insert));
    },
    warnings: () => sql.warnings(),
  };
}

function needsSetUp({ createTable }: SqlDialect, cause: unknown): SnowflakeConfigError {
  return new SnowflakeConfigError(
    `The node store cannot create or use its table (${showCause(cause)}). Run this as a role that may, with the application's role in place of <role>:\n` +
      `${createTable};\nGRANT SELECT, INSERT, UPDATE ON snowflake_nodes TO <role>;`,
    { cause },
  );
}
