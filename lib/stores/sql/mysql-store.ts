import { processHost } from '../../host.js';
import { show } from '../../show.js';
import { hostAndPort } from '../host-and-port.js';
import type { NodeStore } from '../node-store.js';
import { mysqlAccess } from './mysql-access.js';
import {
  mysqlDriver,
  mysqlPool,
  prepare,
  send,
  type MysqlConnection,
  type MysqlError,
  type MysqlPool,
  type Outcome,
} from './mysql-driver.js';
import { explainNoHistory, HISTORY, identityOf } from './mysql-history.js';
import { IS_READ_ONLY, onlyOnPrimary } from './mysql-read-only.js';
import type { Fault } from './sql-dialect.js';
import { preparesConnections, type SqlPool, type TypeOrmDataSource } from './sql-pool.js';
import { sqlStore } from './sql-store.js';
import { statementRunner } from './statement-runner.js';

export type { MysqlPool };

// UNIX_TIMESTAMP(NOW()) goes through the session's time zone, where an hour repeats each autumn.
const NOW = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6)) DIV 1000";

const SETTINGS =
  'SELECT @@innodb_flush_log_at_trx_commit AS commits, IF(@@log_bin, @@sync_binlog, 1) AS binlog';

const DUPLICATE_KEY = 1062;
const FAULTS: Record<number, Fault> = {
  1105: 'unsupported',
  1142: 'denied',
  1143: 'denied',
  1146: 'no-table',
  1193: 'unsupported',
  3167: 'unsupported',
};

/**
 * Keeps reservations in the MySQL or MariaDB table `snowflake_nodes`, which it creates if it is
 * missing. It never closes the pool.
 *
 * It treats connections, overdue statements and the table's place as `postgresStore` does, with the
 * process list and `USE`. The session's time zone, character set, SQL mode and `autocommit` make no
 * difference. A row with an empty scope may appear: the store changes it to wait for a
 * semi-synchronous replica. A write to a server with `read_only` set fails, even for a privileged
 * user.
 *
 * @param client A `mysql2` pool of either kind, or a TypeORM `DataSource` of type `mysql` or `mariadb`.
 * @param options `database` is where the table is. Without it, that is the pool's database.
 * @throws SnowflakeConfigError if `client` is neither. If the user may not create or use the table,
 * start-up fails with the statements to run.
 * @example
 * const ids = await createGenerator({ store: mysqlStore(createPool(url)) });
 */
export function mysqlStore(
  client: MysqlPool | TypeOrmDataSource,
  options?: { database?: string },
): NodeStore {
  return mysqlStoreOn(mysqlPool(client), options);
}

/** @internal */
export function mysqlStoreOn(pool: SqlPool<MysqlConnection>, options?: unknown): NodeStore {
  const reader = statementRunner(pool, mysqlDriver, 'read');
  const writer = statementRunner(pool, mysqlDriver, 'write');
  const read = <T>(sql: string): Promise<T[]> =>
    reader((connection, label) => send(connection, label + sql));
  const write = (sql: string): Promise<Outcome> =>
    writer((connection, label) => send(connection, label + sql));
  const writeOnPrimary = onlyOnPrimary(write);

  return sqlStore(
    {
      store: 'mysqlStore',
      option: 'database',
      now: NOW,
      history: HISTORY,
      identity: identityOf,
      isIdentityPerServer: true,
      quote: (name) => `\`${name.replaceAll('`', '``')}\``,
      readOnly: IS_READ_ONLY,
      access: mysqlAccess((sql) => reader((connection) => prepare(connection, sql))),
      faultOf,
      places: () =>
        reader(async (connection) => {
          type Rows = { place: string | Buffer | null }[];
          const [{ place }] = await send<Rows>(connection, 'SELECT DATABASE() AS place');
          const places = [connection.config?.database || undefined, place?.toString()];
          return preparesConnections(pool) ? places.reverse() : places;
        }),
      location: ({ place }) =>
        reader(async ({ config: { host, port, socketPath: path } = {} }) => {
          const database = place === undefined ? 'no database' : `database ${show(place)}`;
          return `${hostAndPort({ host, port, path })}, ${database}, table snowflake_nodes`;
        }),
      read,
      write,
      select: (table, clock, scope, key) =>
        read(
          `SELECT clock.*, name, value FROM (${clock}) AS clock LEFT JOIN ${table} ON ${matching(scope, key)}`,
        ),
      async insert(table, scope, key, value) {
        try {
          await writeOnPrimary(
            (onPrimary) => `INSERT INTO ${table} (scope, name, value)
              VALUES (${bytes(scope)}, ${bytes(key)}, IF(${onPrimary}, ${bytes(value)}, NULL))`,
          );
          return true;
        } catch (error) {
          if ((error as MysqlError).errno === DUPLICATE_KEY) return false;
          throw error;
        }
      },
      async update(table, scope, key, expected, next) {
        const { affectedRows } = await writeOnPrimary((onPrimary) => {
          const where = `WHERE ${onPrimary} AND ${matching(scope, key)} AND value = ${bytes(expected)}`;
          return expected === next
            ? confirm(table, where)
            : `UPDATE ${table} SET value = ${bytes(next)} ${where}`;
        });
        return affectedRows > 0;
      },
      async warnings() {
        const [row] = await read<{ commits: unknown; binlog: unknown }>(SETTINGS);
        const [commits, binlog] = [Number(row.commits), Number(row.binlog)];
        return [
          ...([0, 2].includes(commits) ? [unsafe('innodb_flush_log_at_trx_commit', commits)] : []),
          ...(binlog === 1 ? [] : [unsafe('sync_binlog', binlog)]),
        ];
      },
      noHistoryWarning: (refusal) => explainNoHistory({ faultOf, read }, refusal),
    },
    options,
  );
}

/**
 * Stands in for an UPDATE to the same value, which the server would not log, and so would not wait
 * for a replica. If the record matches, this changes a row that belongs to no scope. A replica that
 * has that change has the record too.
 */
function confirm(table: string, where: string): string {
  const token = bytes(processHost.token());
  return `INSERT INTO ${table} (scope, name, value)
    SELECT x'', ${bytes('confirmed')}, ${token} FROM (SELECT 1 FROM ${table} ${where}) AS matched
    ON DUPLICATE KEY UPDATE value = ${token}`;
}

/**
 * `mysql2` fills in placeholders by escaping, on the client, which depends on the character set and
 * the SQL mode. A hexadecimal literal is the same bytes under all of them.
 */
function bytes(text: string): string {
  return `x'${Buffer.from(text).toString('hex')}'`;
}

function matching(scope: string, key: string | undefined): string {
  return `scope = ${bytes(scope)}${key === undefined ? '' : ` AND name = ${bytes(key)}`}`;
}

function faultOf(error: unknown): Fault | undefined {
  const { errno, sqlState } = error as MysqlError;
  // Class 42 is unknown names and bad syntax, but also two limits on one user, which can pass.
  const isUnknown = sqlState?.startsWith('42') && ![1203, 1226].includes(errno);
  return FAULTS[errno] ?? (isUnknown ? 'unsupported' : undefined);
}

function unsafe(setting: string, value: number): string {
  return `The database has ${setting} at ${value}, so a crash can lose reservations, and IDs could then repeat. Set it to 1.`;
}
