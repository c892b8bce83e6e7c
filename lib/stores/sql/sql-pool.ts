import { LeaseError, SnowflakeConfigError } from '../../errors.js';
import { show } from '../../show.js';
import type { Pool } from '../pool.js';
import { hasMethods } from '../wrong-client.js';

/** The part of a TypeORM `DataSource` that the SQL stores use. */
export interface TypeOrmDataSource {
  readonly options: { readonly type: string };
  createQueryRunner(mode: 'master'): { connect(): Promise<unknown>; release(): Promise<void> };
}

export interface SqlPool<Connection> extends Pool<Connection> {
  /** The application's own pool, if there is one and it can be reached. */
  native?(): unknown;
}

/**
 * The primary of `client`, if it is a `DataSource`. Its own `query()` will not do: that may read
 * from a replica, and transaction libraries redirect it to the caller's transaction.
 */
export function poolOfDataSource<Connection>(
  store: string,
  client: unknown,
  types: readonly string[],
  cut: (connection: Connection) => void,
): SqlPool<Connection> | undefined {
  if (!hasMethods(client, 'createQueryRunner')) return undefined;
  const dataSource = client as TypeOrmDataSource & { driver?: { master?: object; pool?: object } };
  const type = dataSource.options?.type;
  if (!types.includes(type)) {
    throw new SnowflakeConfigError(
      `${store}() was given a DataSource of type ${show(type)}, but needs one of type ${types.map(show).join(' or ')}. ` +
        'Use postgresStore() for PostgreSQL, mysqlStore() for MySQL or MariaDB, and mongoStore() with a MongoClient for MongoDB.',
    );
  }
  return {
    native: () => dataSource.driver?.master ?? dataSource.driver?.pool,
    async borrow() {
      const runner = dataSource.createQueryRunner('master');
      try {
        const connection = (await runner.connect()) as Connection;
        return {
          connection,
          giveBack(fault) {
            if (fault) cut(connection);
            return runner.release();
          },
        };
      } catch (error) {
        await runner.release();
        throw error;
      }
    },
  };
}

/** Whether the pool may have a hook that runs statements on each connection, such as `USE`. */
export function preparesConnections(pool: SqlPool<unknown>): boolean {
  const native = pool.native?.() as NodeJS.EventEmitter & { options?: Record<string, unknown> };
  if (!hasMethods(native, 'listenerCount')) return true;
  return (
    ['connect', 'connection', 'acquire'].some((event) => native.listenerCount(event) > 0) ||
    ['onConnect', 'verify'].some((hook) => native.options?.[hook])
  );
}

/** How many open connections wait in the pool, or 0 if it does not tell. */
export function idleConnections(pool: SqlPool<unknown>): number {
  type Counts = { idleCount?: number; _freeConnections?: { length: number } };
  const { idleCount, _freeConnections } = Object(pool.native?.()) as Counts;
  return idleCount ?? _freeConnections?.length ?? 0;
}

/** A write inside an open transaction could be rolled back after its IDs were issued. */
export function openTransaction(): LeaseError {
  return new LeaseError(
    'The pool gave the node store a connection with an open transaction. The store did not use it, since a rollback would undo a reservation. End each transaction before releasing its connection, or give the store a pool of its own.',
  );
}
