/** Lends a driver's connections: the application's own pool, or the one behind an address. */
export interface Pool<Connection> {
  borrow(): Promise<Loan<Connection>>;
}

/** Nobody else uses the connection until it is given back. */
export interface Loan<Connection> {
  readonly connection: Connection;
  /** With a `fault`, the connection is closed, so that the next borrower gets a new one. */
  readonly giveBack: (fault?: unknown) => unknown;
}
