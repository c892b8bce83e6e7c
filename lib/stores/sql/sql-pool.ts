import { LeaseError, SnowflakeConfigError } from '../../errors.js';
import { show } from '../../show.js';
import { hasMethods } from '../wrong-client.js';

/** The part of a TypeORM `DataSource` that the SQL stores use. */
export interface TypeOrmDataSource {
  readonly options: { readonly type: string };
  createQueryRunner(mode: 'master'): { connect(): Promise<unknown>; release(): Promise<void> };
}

/** The application's pool, whichever library made it. */
export interface SqlPool<Connection> {
  /** A driver's connection, which is nobody else's until it is given back. */
  borrow(): Promise<{ connection: Connection; giveBack: () => unknown }>;
  /** The driver's own pool, if it can be reached. */
  native(): unknown;
}

/**
 * The primary of `client`, if it is a `DataSource`. Its own `query()` will not do: that may read
 * from a replica, and transaction libraries redirect it to the caller's transaction.
 */
export function poolOfDataSource<Connection>(
  store: string,
  client: unknown,
  types: readonly string[],
): SqlPool<Connection> | undefined {
  if (!hasMethods(client, 'createQueryRunner')) return undefined;
  const dataSource = client as TypeOrmDataSource & { driver?: { master?: object; pool?: object } };
  const type = dataSource.options?.type;
  if (!types.includes(type)) {
    throw new SnowflakeConfigError(
      `${store}() was given a DataSource of type ${show(type)}, but needs one of type ${types.map(show).join(' or ')}. ` +
        'The stores are postgresStore, mysqlStore, redisStore and fileStore.',
    );
  }
  return {
    native: () => dataSource.driver?.master ?? dataSource.driver?.pool,
    async borrow() {
      const runner = dataSource.createQueryRunner('master');
      try {
        const connection = (await runner.connect()) as Connection;
        return { connection, giveBack: () => runner.release() };
      } catch (error) {
        await runner.release();
        throw error;
      }
    },
  };
}

/** Whether the application may run statements of its own on every connection, before any use. */
export function preparesConnections(pool: SqlPool<unknown>): boolean {
  const native = pool.native() as NodeJS.EventEmitter & { options?: Record<string, unknown> };
  if (!hasMethods(native, 'listenerCount')) return true;
  return (
    ['connect', 'connection', 'acquire'].some((event) => native.listenerCount(event) > 0) ||
    ['onConnect', 'verify'].some((hook) => native.options?.[hook])
  );
}

/** A write inside it could be rolled back after its IDs were issued. */
export function openTransaction(): LeaseError {
  return new LeaseError(
    'The pool gave the node store a connection with an open transaction. End each transaction before releasing its connection, or give the store a pool of its own.',
  );
}
