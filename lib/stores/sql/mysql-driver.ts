import { promisify } from 'node:util';
import { ABANDON_MS } from '../time-limit.js';
import { hasMethods, wrongClient } from '../wrong-client.js';
import { isReadOnlyError } from './mysql-read-only.js';
import { openTransaction, poolOfDataSource, type SqlPool } from './sql-pool.js';
import type { SqlDriver } from './statement-runner.js';

/** A pool of `mysql2` or `mysql2/promise`. */
export interface MysqlPool {
  getConnection(...args: never[]): unknown;
  releaseConnection(connection: never): void;
}

export interface Outcome {
  affectedRows: number;
  serverStatus: number;
}

export interface MysqlError {
  errno: number;
  sqlState?: string;
  fatal?: boolean;
}

type Callback<T> = (error: Error | null, result: T) => void;

type Pooled = MysqlConnection & { release(): void };

interface CallbackPool {
  getConnection(callback: Callback<Pooled>): void;
}

export interface MysqlConnection {
  /** What it was opened with. */
  readonly config?: { host?: string; port?: number; socketPath?: string; database?: string };
  prepare(sql: string, callback: Callback<unknown>): unknown;
  unprepare(sql: string): unknown;
  query<T>(options: object, callback: Callback<T>): unknown;
  destroy(): void;
}

const IN_TRANSACTION = 1;
const AUTOCOMMIT = 2;
const DEADLOCK = 1213;

export const mysqlDriver: SqlDriver<MysqlConnection> = {
  isAnswer: (error) => (error as MysqlError).errno > 0 && !(error as MysqlError).fatal,
  isConflict: (error) => (error as MysqlError).errno === DEADLOCK,
  isReadOnly: isReadOnlyError,
  running: (connection, prefix) =>
    send(
      connection,
      `SELECT LEFT(info, 64) AS text, db <=> DATABASE() AND time >= ${ABANDON_MS / 1000} AS stuck
        FROM information_schema.PROCESSLIST WHERE info LIKE '${prefix}%'`,
    ),
};

/**
 * Runs `sql` with autocommit on. With a separate COMMIT, a process that paused just before it would
 * keep the row locked. `DO 0` does nothing, and its reply tells the state of the session.
 */
export async function send<T>(connection: MysqlConnection, sql: string): Promise<T> {
  const { serverStatus } = await query<Outcome>(connection, 'DO 0');
  if (serverStatus & IN_TRANSACTION) throw openTransaction();
  if (serverStatus & AUTOCOMMIT) return query(connection, sql);
  await query(connection, 'SET autocommit = 1');
  try {
    return await query(connection, sql);
  } finally {
    await query(connection, 'SET autocommit = 0').catch(() => connection.destroy());
  }
}

/** Has the server check `sql` without running it. */
export async function prepare(connection: MysqlConnection, sql: string): Promise<void> {
  await promisify((done) => void connection.prepare(sql, done))();
  connection.unprepare(sql);
}

function query<T>(connection: MysqlConnection, sql: string): Promise<T> {
  const options = { sql, rowsAsArray: false, nestTables: false, namedPlaceholders: false };
  return promisify<T>((done) => void connection.query(options, done))();
}

export function mysqlPool(client: unknown): SqlPool<MysqlConnection> {
  const cut = (connection: MysqlConnection): void => connection.destroy();
  const ofDataSource = poolOfDataSource('mysqlStore', client, ['mysql', 'mariadb'], cut);
  if (ofDataSource) return ofDataSource;
  if (!hasMethods(client, 'getConnection', 'releaseConnection')) {
    throw wrongClient(
      'mysqlStore',
      client,
      "a mysql2 pool or a TypeORM DataSource. A single connection will not do: it could be inside a caller's transaction",
    );
  }
  // A promise pool wraps a callback pool.
  const { pool = client as CallbackPool } = client as { pool?: CallbackPool };
  return {
    native: () => pool,
    async borrow() {
      const connection = await promisify<Pooled>((done) => pool.getConnection(done))();
      return {
        connection,
        giveBack: (fault) => (fault ? connection.destroy() : connection.release()),
      };
    },
  };
}
