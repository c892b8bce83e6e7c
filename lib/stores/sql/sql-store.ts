import { SnowflakeConfigError } from '../../errors.js';
import { showCause } from '../../show.js';
import { DETAILS, KIND, type NodeStore } from '../node-store.js';
import { NotPrimary } from '../not-primary.js';
import { tableFinder } from './find-table.js';
import { recordReader } from './record-reader.js';
import { unlessRefused, type SqlDialect, type Table } from './sql-dialect.js';

/** What the SQL stores share. The first write creates the table, so reading changes nothing. */
export function sqlStore(sql: SqlDialect, options: unknown): NodeStore {
  const findTable = tableFinder(sql, options);
  const reader = recordReader(sql);

  function onTable<T>(
    table: Table,
    statement: () => Promise<T>,
    ifMissing: () => Promise<T>,
  ): Promise<T> {
    return statement().catch((error: unknown) => {
      const fault = sql.faultOf(error);
      if (fault === 'no-table') return ifMissing();
      if (fault === 'denied') return refuseTable(sql, table, error);
      throw error;
    });
  }

  async function createTableFor(table: Table, insert: () => Promise<boolean>): Promise<boolean> {
    // A read-only MySQL server lets a privileged user create the table.
    await checkPrimary(sql);
    // Even IF NOT EXISTS fails when another process creates the table at the same moment, so an
    // error counts only if the table is still missing afterwards.
    let refusal: unknown = 'the table is missing just after it was created';
    const create = await sql.access.createTable(table);
    await sql.write(create).catch((error: unknown) => (refusal = error));
    return onTable(table, insert, () => refuseTable(sql, table, refusal));
  }

  async function historyWarnings(): Promise<string[]> {
    try {
      const [{ history }] = await sql.read(`SELECT ${sql.history} AS history`);
      return history ? [] : [await sql.noHistoryWarning(undefined)];
    } catch (error) {
      if (!sql.faultOf(error)) throw error;
      return [await sql.noHistoryWarning(error)];
    }
  }

  return {
    [KIND]: sql.store === 'postgresStore' ? 'postgres' : 'mysql',
    async read(scope, key) {
      const table = await findTable();
      return onTable(table, () => reader.read(table, scope, key), reader.readWithoutTable);
    },
    async compareAndSet(scope, key, expected, next) {
      const table = await findTable();
      if (expected !== null) {
        const update = (): Promise<boolean> => sql.update(table.name, scope, key, expected, next);
        return onTable(table, update, async () => false);
      }
      const insert = (): Promise<boolean> => sql.insert(table.name, scope, key, next);
      return onTable(table, insert, () => createTableFor(table, insert));
    },
    async warnings() {
      const table = await findTable();
      return [
        ...(table.warning ? [table.warning] : []),
        // A server that hides its settings must still get the warning about its history.
        ...((await unlessRefused(sql, () => sql.warnings(table))) ?? []),
        ...(await historyWarnings()),
      ];
    },
    [DETAILS]: {
      location: async () => sql.location(await findTable()),
      checkPrimary: () => checkPrimary(sql),
      async checkAccess() {
        const table = await findTable();
        const checkCreate = (): Promise<void> =>
          sql.access.checkCreate(table).catch((error: unknown) => refuseTable(sql, table, error));
        await onTable(table, () => sql.access.checkWrites(table), checkCreate);
      },
    },
  };
}

/**
 * A proxy that splits reads from writes must send this to the primary. FOR UPDATE does that where
 * the proxy parses statements, and the brackets do it where it looks for a leading SELECT.
 */
async function checkPrimary(sql: SqlDialect): Promise<void> {
  const statement = `(SELECT ${sql.readOnly} AS read_only FOR UPDATE)`;
  const rows = await unlessRefused(sql, () => sql.read<{ read_only: unknown }>(statement));
  if (rows && !/^(off|0)$/i.test(String(rows[0].read_only))) throw new NotPrimary('read-only');
}

async function refuseTable(sql: SqlDialect, table: Table, cause: unknown): Promise<never> {
  const advice = await sql.access.adviceOn(table, cause);
  throw new SnowflakeConfigError(
    `The node store cannot create or use its table (${showCause(cause)}). ${advice}`,
    { cause },
  );
}
