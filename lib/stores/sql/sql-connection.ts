import { LeaseError, SnowflakeConfigError } from '../../errors.js';
import { processHost, TIMED_OUT, within } from '../../host.js';
import { show } from '../../show.js';
import { hasMethods } from '../wrong-client.js';

/** The part of a TypeORM `DataSource` that the SQL stores use. */
export interface TypeOrmDataSource {
  readonly options: { readonly type: string };
  createQueryRunner(mode: 'master'): { connect(): Promise<unknown>; release(): Promise<void> };
}

/** A driver's connection, out of its pool and so nobody else's for now. */
export interface Borrowed<Connection> {
  readonly connection: Connection;
  giveBack(): unknown;
}

export type Borrow<Connection> = () => Promise<Borrowed<Connection>>;

/** Longer than any generator waits for a call. */
const ABANDON_MS = 10_000;

/**
 * Runs `work` on a connection of its own. One that hangs is cut, or each renewal would take
 * another, until the application had none left.
 */
export async function onConnection<Connection, T>(
  borrow: Borrow<Connection>,
  cut: (connection: Connection) => void,
  work: (connection: Connection) => Promise<T>,
): Promise<T> {
  const borrowed = await borrow();
  try {
    const result = await within(processHost, ABANDON_MS, work(borrowed.connection), false);
    if (result !== TIMED_OUT) return result;
    cut(borrowed.connection);
    throw new Error(`no answer within ${ABANDON_MS} ms`);
  } finally {
    await borrowed.giveBack();
  }
}

/** A write inside it could be rolled back after its IDs were issued. */
export function openTransaction(): LeaseError {
  return new LeaseError(
    'The pool gave the node store a connection with an open transaction. End each transaction before releasing its connection, or give the store a pool of its own.',
  );
}

/**
 * Connections to the primary of `client`, if it is a `DataSource`. Its own `query()` will not do:
 * that may read from a replica, and transaction libraries redirect it to the caller's transaction.
 */
export function borrowFromDataSource<Connection>(
  store: string,
  client: unknown,
  types: readonly string[],
): Borrow<Connection> | undefined {
  if (!hasMethods(client, 'createQueryRunner')) return undefined;
  const dataSource = client as TypeOrmDataSource;
  const type = dataSource.options?.type;
  if (!types.includes(type)) {
    throw new SnowflakeConfigError(
      `${store}() was given a DataSource of type ${show(type)}, but needs one of type ${types.map(show).join(' or ')}. ` +
        'The stores are postgresStore, mysqlStore, redisStore and fileStore.',
    );
  }
  return async () => {
    const runner = dataSource.createQueryRunner('master');
    try {
      const connection = (await runner.connect()) as Connection;
      return { connection, giveBack: () => runner.release() };
    } catch (error) {
      await runner.release();
      throw error;
    }
  };
}
