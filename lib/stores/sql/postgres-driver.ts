import { ABANDON_MS } from '../time-limit.js';
import { hasMethods, wrongClient } from '../wrong-client.js';
import { openTransaction, poolOfDataSource, type SqlPool } from './sql-pool.js';
import type { SqlDriver } from './statement-runner.js';

/** A `Pool` of the `pg` package. */
export interface PostgresPool {
  readonly totalCount: number;
  connect(): Promise<unknown>;
}

/** An error or a warning from the server. `routine` names its source, whatever the language. */
interface Report {
  severity?: string;
  code?: string;
  routine?: string;
}

export interface PgClient {
  readonly host?: string;
  readonly port?: number;
  readonly database?: string;
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
  /** Recent releases of `pg` have it. `T` and `E` are inside a transaction. */
  getTransactionStatus?(): string | null;
  on(event: 'error' | 'notice', listener: (report: Report) => void): unknown;
  off(event: 'error' | 'notice', listener: (report: Report) => void): unknown;
  end(): Promise<void>;
}

// A backend that waits for its client is left out. It is not blocked: its connection has died.
const RUNNING = `SELECT query AS text,
    (datname = current_database() AND query_start < now() - interval '${ABANDON_MS} ms')::int AS stuck
  FROM pg_catalog.pg_stat_activity
  WHERE state = 'active' AND wait_event_type IS DISTINCT FROM 'Client' AND query LIKE $1`;

export const postgresDriver: SqlDriver<PgClient> = {
  isAnswer(error) {
    // An error without a severity is pg's own, such as query_timeout, and the statement may still
    // be running. The server closes the connection after a code that starts with 08 or 57P.
    const { severity, code = '' } = error as Report;
    return severity !== undefined && !/^(08|57P)/.test(code);
  },
  isConflict: (error) => (error as Report).code === '40001',
  isReadOnly: (error) => (error as Report).code === '25006',
  running: (connection, prefix) => send(connection, RUNNING, [`${prefix}%`]),
};

/** Rejects unless the statement's commit, if it has one, was acknowledged in full. */
export async function send<T>(connection: PgClient, text: string, values: unknown[]): Promise<T[]> {
  if (/[TE]/.test(connection.getTransactionStatus?.() ?? '')) throw openTransaction();
  // A commit whose wait for a standby is cancelled succeeds, with only a warning.
  let cancelled: Report | undefined;
  const listen = (notice: Report): void => {
    if (notice.routine === 'SyncRepWaitForLSN') cancelled = notice;
  };
  connection.on('notice', listen);
  try {
    const { rows } = await connection.query(text, values);
    if (!cancelled) return rows as T[];
    throw new Error('its wait for the synchronous standby was cancelled', { cause: cancelled });
  } finally {
    connection.off('notice', listen);
  }
}

export function postgresPool(client: unknown): SqlPool<PgClient> {
  const ofDataSource = poolOfDataSource('postgresStore', client, ['postgres'], cut);
  if (ofDataSource) return ofDataSource;
  const pool = client as PostgresPool;
  if (!hasMethods(pool, 'connect') || typeof pool.totalCount !== 'number') {
    throw wrongClient(
      'postgresStore',
      pool,
      "a pg Pool or a TypeORM DataSource. A single connection will not do: it could be inside a caller's transaction",
    );
  }
  return {
    native: () => pool,
    async borrow() {
      const connection = (await pool.connect()) as PgClient & { release(): void };
      // A lost connection fails its query and also emits an error, which must not go unheard.
      connection.on('error', ignore);
      return {
        connection,
        giveBack(fault) {
          if (fault) cut(connection);
          connection.release();
          connection.off('error', ignore);
        },
      };
    },
  };
}

/** Closes the connection at once, so that its pool drops it. */
function cut(connection: PgClient): void {
  connection.end().catch(ignore);
}

function ignore(): void {}
