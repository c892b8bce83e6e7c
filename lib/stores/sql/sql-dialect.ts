/**
 * A `conflict` is a statement that the database undid because of another: it can be run again.
 * With any other fault it would fail again: `unsupported` is for what this server does not have.
 */
export type Fault = 'no-table' | 'denied' | 'unsupported' | 'conflict';

/** The store's clock, and a record if there is one. Drivers give text, numbers or buffers. */
export interface Row {
  now: string | number;
  history?: string | Buffer | null;
  name?: string | Buffer | null;
  value?: string | Buffer | null;
}

/** A schema of PostgreSQL or a database of MySQL. A connection may have none. */
export type Place = string | undefined;

/** One database's statements. Each commits on its own. `table` is quoted already. */
export interface SqlDialect {
  readonly store: 'postgresStore' | 'mysqlStore';
  /** The option that names a `Place`. */
  readonly option: 'schema' | 'database';
  /** An expression for the time in Unix ms. */
  readonly now: string;
  /** An expression for the `history` of `NodeStore.read`, or `NULL`. */
  readonly history: string;
  quote(name: string): string;
  createTable(table: string): string;
  faultOf(error: unknown): Fault | undefined;
  /** Where the table's bare name leads on a new connection and on a pooled one, likeliest first. */
  places(): Promise<Place[]>;
  read(statement: string): Promise<Row[]>;
  write(statement: string): Promise<unknown>;
  /** Joins the records to the one row of the statement `clock`. */
  select(table: string, clock: string, scope: string, key: string | undefined): Promise<Row[]>;
  insert(table: string, scope: string, key: string, value: string): Promise<boolean>;
  update(table: string, scope: string, key: string, old: string, next: string): Promise<boolean>;
  warnings(): Promise<string[]>;
}

type Server = Pick<SqlDialect, 'faultOf' | 'read'>;

/**
 * The result of `statement`, or `undefined` if this server will never run it. A server or a pooler
 * that is going down gives the same codes, so it must run another statement, and then refuse again.
 */
export async function unlessRefused<T>(
  sql: Server,
  statement: () => Promise<T>,
): Promise<T | undefined> {
  const attempt = (): Promise<T | undefined> =>
    statement().catch((error: unknown) =>
      isRefusal(sql, error) ? undefined : Promise.reject(error),
    );
  return (await attempt()) ?? sql.read('SELECT 1').then(attempt);
}

export function isRefusal(sql: Server, error: unknown): boolean {
  const fault = sql.faultOf(error);
  return fault !== undefined && fault !== 'conflict';
}
