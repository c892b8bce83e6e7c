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

/** A `Pool` of the `pg` package. */
export interface PostgresPool {
  readonly totalCount: number;
  connect(): Promise<unknown>;
}

interface PgClient {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
  /** Recent releases of `pg` have it. `T` and `E` are inside a transaction. */
  getTransactionStatus?(): string | null;
  on(event: 'error', listener: () => void): unknown;
  off(event: 'error', listener: () => void): unknown;
  release(): void;
  end(): Promise<void>;
}

const CREATE_TABLE = `CREATE TABLE IF NOT EXISTS snowflake_nodes (
  scope text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  value text COLLATE "C" NOT NULL,
  PRIMARY KEY (scope, name)
)`;

// As text, because applications set their own parsers for bigint.
const CLOCK = 'SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint::text AS now';
const SELECT = `SELECT now, name, value FROM (${CLOCK}) AS clock
  LEFT JOIN snowflake_nodes ON scope = $1 AND ($2::text IS NULL OR name = $2)`;
const INSERT = durably(
  'INSERT INTO snowflake_nodes (scope, name, value) VALUES ($1, $2, $3) ON CONFLICT (scope, name) DO NOTHING',
);
const UPDATE = durably(
  'UPDATE snowflake_nodes SET value = $4 WHERE scope = $1 AND name = $2 AND value = $3',
);

const FAULTS: Record<string, Fault> = {
  '42P01': 'no-table',
  '42501': 'denied',
  '40001': 'conflict',
};

/**
 * Keeps reservations in the PostgreSQL table `snowflake_nodes`, which it creates if it is missing.
 * It holds no session state, so it works through PgBouncer, and it never closes the pool.
 *
 * @param client A `pg` pool, or a TypeORM `DataSource` of type `postgres`.
 * @throws SnowflakeConfigError if `client` is neither. If the role may not create or use the table,
 * start-up fails with the statements to run.
 * @example
 * const ids = await createGenerator({ store: postgresStore(new Pool()) });
 */
export function postgresStore(client: PostgresPool | TypeOrmDataSource): NodeStore {
  const borrow =
    borrowFromDataSource<PgClient>('postgresStore', client, ['postgres']) ?? borrowFromPool(client);
  const query = <T>(text: string, ...values: unknown[]): Promise<T[]> =>
    onConnection(borrow, cut, async (connection) => {
      if (/[TE]/.test(connection.getTransactionStatus?.() ?? '')) throw openTransaction();
      return (await connection.query(text, values)).rows as T[];
    });

  return sqlStore({
    createTable: CREATE_TABLE,
    faultOf: (error) => FAULTS[(error as { code: string }).code],
    run: query,
    clock: () => query<Row>(CLOCK),
    select: (scope, key) => query<Row>(SELECT, scope, key ?? null),
    insert: async (...values) => (await query(INSERT, ...values)).length === 1,
    update: async (...values) => (await query(UPDATE, ...values)).length === 1,
    async warnings() {
      const [{ fsync }] = await query<{ fsync: string }>('SHOW fsync');
      if (fsync !== 'off') return [];
      return [
        'PostgreSQL has fsync off, so a power cut can lose reservations, and IDs could then repeat. Set fsync to on.',
      ];
    },
  });
}

/** One row if `write` changed one. Its commit waits for the disk, even where others do not. */
function durably(write: string): string {
  return `WITH written AS (${write} RETURNING 1)
    SELECT CASE current_setting('synchronous_commit')
      WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END
    FROM written`;
}

function borrowFromPool(client: unknown): Borrow<PgClient> {
  const pool = client as PostgresPool;
  if (!hasMethods(pool, 'connect') || typeof pool.totalCount !== 'number') {
    throw wrongClient(
      'postgresStore',
      client,
      "a pg Pool or a TypeORM DataSource. A single connection will not do: it could be inside a caller's transaction",
    );
  }
  return async () => {
    const connection = (await pool.connect()) as PgClient;
    // A lost connection fails its query and also emits an error, which must not go unheard.
    connection.on('error', ignore);
    return {
      connection,
      giveBack() {
        connection.release();
        connection.off('error', ignore);
      },
    };
  };
}

function cut(connection: PgClient): void {
  connection.end().catch(ignore);
}

function ignore(): void {}
