import { show } from '../../show.js';
import { hostAndPort } from '../host-and-port.js';
import type { NodeStore } from '../node-store.js';
import { accessWarnings, postgresAccess, quote } from './postgres-access.js';
import {
  postgresDriver,
  postgresPool,
  send,
  type PgClient,
  type PostgresPool,
} from './postgres-driver.js';
import { explainNoHistory, HISTORY, identityOf, unixMs } from './postgres-history.js';
import { unlessRefused, type Fault, type Place } from './sql-dialect.js';
import { preparesConnections, type SqlPool, type TypeOrmDataSource } from './sql-pool.js';
import { sqlStore } from './sql-store.js';
import { statementRunner } from './statement-runner.js';

export type { PostgresPool };

const PLACE = `SELECT coalesce((
    SELECT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relname = 'snowflake_nodes' AND pg_table_is_visible(pg_class.oid)
  ), current_schema())::text AS place`;
// The same question, asked under the search_path that a new connection has.
const PLACE_WHEN_NEW = `${PLACE} FROM (
  SELECT set_config(name, reset_val, true) FROM pg_settings WHERE name = 'search_path' OFFSET 0
) AS reset`;

const FSYNC_OFF =
  'PostgreSQL has fsync off, so a power cut can lose reservations, and IDs could then repeat. Set fsync to on.';

const FAULTS: Record<string, Fault> = { '42P01': 'no-table', '42501': 'denied' };
const UNSUPPORTED = /^(0A|22|42|58|XX)...$|^55000$/;

/**
 * Keeps reservations in the PostgreSQL table `snowflake_nodes`, which it creates if it is missing.
 * It holds no session state, so it works through PgBouncer, and it never closes the pool.
 *
 * - A commit waits for the disk and any synchronous standby, even where `synchronous_commit` is
 *   `off` or `local`. One whose wait is cancelled counts as failed.
 * - Each call takes its own connection. One that was released with a transaction open is refused,
 *   where the driver reports that. One that is silent for 10 seconds is closed, so that renewals
 *   cannot use up the pool.
 * - A connection to a server that has become read-only is closed, so that the pool finds the new
 *   primary.
 * - While the server still runs an overdue read or write, no other of that kind is sent, so
 *   backends do not pile up. The store looks among its own role's statements in `pg_stat_activity`.
 * - The table's place is fixed at start-up, so a later `SET search_path` does no harm. If a new
 *   connection and a pooled one lead to different places, the one with the table is taken. If both
 *   or neither have it, that is the new one's, or the pooled one's if a hook prepares the
 *   connections. Start-up warns if the choice is in doubt.
 *
 * @param client A `pg` pool, or a TypeORM `DataSource` of type `postgres`.
 * @param options `schema` is where the table is. Without it, `search_path` decides, once.
 * @throws SnowflakeConfigError if `client` is neither. If the role may not create or use the table,
 * start-up fails with the statements to run.
 * @example
 * const ids = await createGenerator({ store: postgresStore(new Pool()) });
 */
export function postgresStore(
  client: PostgresPool | TypeOrmDataSource,
  options?: { schema?: string },
): NodeStore {
  return postgresStoreOn(postgresPool(client), options);
}

/** @internal */
export function postgresStoreOn(pool: SqlPool<PgClient>, options?: unknown): NodeStore {
  const reader = statementRunner(pool, postgresDriver, 'read');
  const writer = statementRunner(pool, postgresDriver, 'write');
  const read = <T>(text: string, ...values: unknown[]): Promise<T[]> =>
    reader((connection, label) => send(connection, label + text, values));
  const write = (text: string, ...values: unknown[]): Promise<unknown[]> =>
    writer((connection, label) => send(connection, label + text, values));
  const server = { faultOf, read };
  const changesRow = async (statement: string, values: string[]): Promise<boolean> =>
    (await write(durably(statement), ...values)).length === 1;
  const placeBy = async (statement: string): Promise<Place> => {
    const ask = (): Promise<{ place: string | null }[]> => read(statement);
    return (await unlessRefused(server, ask))?.[0]?.place ?? undefined;
  };

  return sqlStore(
    {
      store: 'postgresStore',
      option: 'schema',
      now: unixMs('clock_timestamp()'),
      history: HISTORY,
      identity: identityOf,
      isIdentityPerServer: false,
      readOnly: "current_setting('transaction_read_only')",
      access: postgresAccess(server),
      quote,
      faultOf,
      async places() {
        const places = [await placeBy(PLACE_WHEN_NEW), await placeBy(PLACE)];
        return preparesConnections(pool) ? places.reverse() : places;
      },
      location: ({ place }) =>
        reader(async (connection) => {
          const table = place === undefined ? '' : `${/^\w+$/.test(place) ? place : show(place)}.`;
          return `${hostAndPort(connection)}, database ${show(connection.database)}, table ${table}snowflake_nodes`;
        }),
      read,
      write,
      select: (table, clock, scope, key) =>
        read(
          `SELECT clock.*, name, value FROM (${clock}) AS clock
            LEFT JOIN ${table} ON scope = $1 AND ($2::text IS NULL OR name = $2)`,
          scope,
          key ?? null,
        ),
      insert: (table, ...values) =>
        changesRow(
          `INSERT INTO ${table} (scope, name, value) VALUES ($1, $2, $3) ON CONFLICT (scope, name) DO NOTHING`,
          values,
        ),
      // PostgreSQL writes a row even for the same value, so that commit too waits for the standby.
      update: (table, ...values) =>
        changesRow(
          `UPDATE ${table} SET value = $4 WHERE scope = $1 AND name = $2 AND value = $3`,
          values,
        ),
      async warnings(table) {
        const [{ fsync }] = await read<{ fsync: string }>('SHOW fsync');
        return [...(fsync === 'off' ? [FSYNC_OFF] : []), ...(await accessWarnings(server, table))];
      },
      noHistoryWarning: (refusal) => explainNoHistory(server, refusal),
    },
    options,
  );
}

/**
 * Gives one row if `write` changed one. It also sets two things for this transaction alone: the
 * commit waits for the disk and any synchronous standby, and the server warns us if that wait is
 * cancelled.
 */
function durably(write: string): string {
  return `WITH written AS (${write} RETURNING 1)
    SELECT set_config('client_min_messages', 'warning', true),
      CASE WHEN current_setting('synchronous_commit') IN ('off', 'local')
        THEN set_config('synchronous_commit', 'on', true) END
    FROM written`;
}

function faultOf(error: unknown): Fault | undefined {
  const { code = '' } = error as { code?: string };
  return FAULTS[code] ?? (UNSUPPORTED.test(code) ? 'unsupported' : undefined);
}
