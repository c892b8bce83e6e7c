/**
 * Why the server refused a statement.
 *
 * - `no-table`: the table does not exist.
 * - `denied`: the role lacks a permission.
 * - `unsupported`: this server lacks a function or variable that the statement uses.
 */
export type Fault = 'no-table' | 'denied' | 'unsupported';

/** The store's clock, and a record if there is one. Drivers give text, numbers or buffers. */
export interface Row {
  now: string | number;
  history?: string | Buffer | null;
  identity?: string | Buffer | null;
  name?: string | Buffer | null;
  value?: string | Buffer | null;
}

/** A schema of PostgreSQL or a database of MySQL. A connection may have none. */
export type Place = string | undefined;

export interface Table {
  readonly place: Place;
  /** Qualified and quoted, so that no `SET search_path` or `USE` can redirect a statement. */
  readonly name: string;
}

/** Enough of a dialect to ask the server a question. */
export interface SqlReader {
  faultOf(error: unknown): Fault | undefined;
  read<T = Row>(statement: string): Promise<T[]>;
}

/** What the role may do, and how to give it more. Nothing here changes the database. */
export interface SqlAccess {
  /** Rejects as the store's writes to `table` would. */
  checkWrites(table: Table): Promise<void>;
  /** Rejects as creating `table` would. */
  checkCreate(table: Table): Promise<void>;
  /** The statements that create `table`, without a final semicolon. */
  createTable(table: Table): Promise<string>;
  /** What to do about `cause`, with which the server refused to create or use `table`. */
  adviceOn(table: Table, cause: unknown): Promise<string>;
}

/** One database's statements. Each commits on its own. A `table` that is text is quoted already. */
export interface SqlDialect extends SqlReader {
  readonly store: 'postgresStore' | 'mysqlStore';
  /** The option that names a `Place`. */
  readonly option: 'schema' | 'database';
  /** An expression for the time in Unix ms. */
  readonly now: string;
  /** An expression for the `history` of `NodeStore.read`, or `NULL`. */
  readonly history: string;
  /** An expression for the `identity` of `NodeStore.read`, or `NULL`. */
  identity(table: Table): string;
  /** Whether each server of a cluster gives another identity for the same table. */
  readonly isIdentityPerServer: boolean;
  /** An expression that is `off`, `OFF` or 0 if the server takes writes. */
  readonly readOnly: string;
  readonly access: SqlAccess;
  quote(name: string): string;
  /** Where the table's bare name leads on a new connection and on a pooled one, likeliest first. */
  places(): Promise<Place[]>;
  location(table: Table): Promise<string>;
  write(statement: string): Promise<unknown>;
  /** Joins the records to the one row of the statement `clock`. */
  select(table: string, clock: string, scope: string, key: string | undefined): Promise<Row[]>;
  insert(table: string, scope: string, key: string, value: string): Promise<boolean>;
  update(table: string, scope: string, key: string, old: string, next: string): Promise<boolean>;
  warnings(table: Table): Promise<string[]>;
  /** The warning for a server that tells no history. `refusal` is its error, if it gave one. */
  noHistoryWarning(refusal: unknown): Promise<string>;
}

/**
 * The result of `statement`, or `undefined` if this server will never run it.
 *
 * A server or a pooler that is shutting down gives the same error codes as a real refusal. So a
 * refusal counts only if the server then runs `SELECT 1`, and refuses the statement again.
 */
export async function unlessRefused<T>(
  sql: SqlReader,
  statement: () => Promise<T>,
): Promise<T | undefined> {
  const attempt = (): Promise<T | undefined> =>
    statement().catch((error: unknown) => (sql.faultOf(error) ? undefined : Promise.reject(error)));
  return (await attempt()) ?? sql.read('SELECT 1').then(attempt);
}

/** The usual advice for a role that lacks a permission. The `statements` end the message. */
export function setUpAdvice(table: Table, ...statements: string[]): string {
  const all = [...statements, `GRANT SELECT, INSERT, UPDATE ON ${table.name} TO <role>`];
  return `Run this as an administrator of the database, with the application's role in place of <role>:\n${all.join(';\n')};`;
}
