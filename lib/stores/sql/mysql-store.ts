import type { NodeStore } from '../node-store.js';
import {
  borrowFromDataSource,
  onConnection,
  openTransaction,
  type Borrow,
  type TypeOrmDataSource,
} from './sql-connection.js';
import { sqlStore, type Fault, type Row } from './sql-store.js';
import { hasMethods, wrongClient } from '../wrong-client.js';

/** A pool of `mysql2` or `mysql2/promise`. */
export interface MysqlPool {
  getConnection(...args: never[]): unknown;
  releaseConnection(connection: never): void;
}

type Callback<T> = (error: Error | null, result: T) => void;

interface CallbackPool {
  getConnection(callback: Callback<Connection>): void;
}

interface Connection {
  query<T>(options: object, callback: Callback<T>): unknown;
  release(): void;
  destroy(): void;
}

interface Outcome {
  affectedRows: number;
  serverStatus: number;
}

// Binary columns, because a collation may ignore letter case and trailing spaces.
const CREATE_TABLE = `CREATE TABLE IF NOT EXISTS snowflake_nodes (
  scope VARBINARY(128) NOT NULL,
  name VARBINARY(64) NOT NULL,
  value VARBINARY(255) NOT NULL,
  PRIMARY KEY (scope, name)
) ENGINE=InnoDB`;

// UNIX_TIMESTAMP(NOW()) goes through the session's time zone, where an hour repeats each autumn.
const CLOCK =
  "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6)) DIV 1000 AS now";

const IN_TRANSACTION = 1;
const AUTOCOMMIT = 2;
const DUPLICATE_KEY = 1062;
const FAULTS: Record<number, Fault> = { 1146: 'no-table', 1142: 'denied', 1213: 'conflict' };

/**
 * Keeps reservations in the MySQL or MariaDB table `snowflake_nodes`, which it creates if it is
 * missing. It never closes the pool.
 *
 * @param client A `mysql2` pool of either kind, or a TypeORM `DataSource` of type `mysql` or `mariadb`.
 * @throws SnowflakeConfigError if `client` is neither. If the user may not create or use the table,
 * start-up fails with the statements to run.
 * @example
 * const ids = await createGenerator({ store: mysqlStore(createPool(url)) });
 */
export function mysqlStore(client: MysqlPool | TypeOrmDataSource): NodeStore {
  const borrow =
    borrowFromDataSource<Connection>('mysqlStore', client, ['mysql', 'mariadb']) ??
    borrowFromPool(client);
  const query = <T>(sql: string): Promise<T> =>
    onConnection(
      borrow,
      (connection) => connection.destroy(),
      (connection) => autocommitted<T>(connection, sql),
    );

  return sqlStore({
    createTable: CREATE_TABLE,
    faultOf: (error) => FAULTS[errnoOf(error)],
    run: query,
    clock: () => query<Row[]>(CLOCK),
    select: (scope, key) =>
      query<Row[]>(
        `SELECT now, name, value FROM (${CLOCK}) AS clock LEFT JOIN snowflake_nodes ON ${matching(scope, key)}`,
      ),
    async insert(...values) {
      try {
        await query(
          `INSERT INTO snowflake_nodes (scope, name, value) VALUES (${values.map(bytes).join(', ')})`,
        );
        return true;
      } catch (error) {
        if (errnoOf(error) === DUPLICATE_KEY) return false;
        throw error;
      }
    },
    async update(scope, key, expected, next) {
      const where = `WHERE ${matching(scope, key)} AND value = ${bytes(expected)}`;
      // Whether a row that matched but did not change counts as affected is a setting of the client.
      if (expected === next) {
        return (await query<unknown[]>(`SELECT 1 FROM snowflake_nodes ${where}`)).length === 1;
      }
      const sql = `UPDATE snowflake_nodes SET value = ${bytes(next)} ${where}`;
      return (await query<Outcome>(sql)).affectedRows === 1;
    },
    async warnings() {
      const setting = 'innodb_flush_log_at_trx_commit';
      const [{ flush }] = await query<{ flush: unknown }[]>(`SELECT @@${setting} AS \`flush\``);
      if (![0, 2].includes(Number(flush))) return [];
      return [
        `The database has ${setting} at ${Number(flush)}, so a crash can lose reservations, and IDs could then repeat. Set it to 1.`,
      ];
    },
  });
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

function errnoOf(error: unknown): number {
  return (error as { errno: number }).errno;
}

/** With a separate COMMIT, a process that paused before it would keep the row locked. */
async function autocommitted<T>(connection: Connection, sql: string): Promise<T> {
  const { serverStatus } = await send<Outcome>(connection, 'DO 0');
  if (serverStatus & IN_TRANSACTION) throw openTransaction();
  if (serverStatus & AUTOCOMMIT) return send(connection, sql);
  await send(connection, 'SET autocommit = 1');
  try {
    return await send(connection, sql);
  } finally {
    await send(connection, 'SET autocommit = 0').catch(() => connection.destroy());
  }
}

function send<T>(connection: Connection, sql: string): Promise<T> {
  return promised((done) => connection.query({ sql, rowsAsArray: false, nestTables: false }, done));
}

function borrowFromPool(client: unknown): Borrow<Connection> {
  if (!hasMethods(client, 'getConnection', 'releaseConnection')) {
    throw wrongClient(
      'mysqlStore',
      client,
      "a mysql2 pool or a TypeORM DataSource. A single connection will not do: it could be inside a caller's transaction",
    );
  }
  // A promise pool wraps a callback pool.
  const { pool = client as CallbackPool } = client as { pool?: CallbackPool };
  return async () => {
    const connection = await promised<Connection>((done) => pool.getConnection(done));
    return { connection, giveBack: () => connection.release() };
  };
}

function promised<T>(call: (done: Callback<T>) => unknown): Promise<T> {
  return new Promise((resolve, reject) => {
    call((error, result) => (error ? reject(error) : resolve(result)));
  });
}
