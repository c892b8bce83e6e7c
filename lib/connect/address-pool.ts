import { processHost } from '../host.js';
import type { Loan, Pool } from '../stores/pool.js';
import { storeAway, withVerdict } from '../stores/store-away.js';
import { ABANDON_MS, inTime } from '../stores/time-limit.js';
import { Connection, type Connect, type Waiter } from './connection.js';

/** What a running generator wants of its connection. */
export interface Duties<T> {
  readonly maxAgeMs: number;
  /** Rejects if a new connection must not be used. */
  check(connection: Pool<T>): Promise<void>;
  onReconnect(): void;
  onCannotReplace(error: unknown): void;
}

/** A paused serverless database can take 15 s to answer its first connection. */
const FIRST_CONNECTION_MS = 30_000;
/** The least time between two attempts to connect. It is doubled while a server is in use or silent. */
const PAUSE_MS = 500;
const FAILURES_BEFORE_WARNING = 3;

/**
 * A pool of one connection to an address. It alone decides when to connect, and never sends a call.
 *
 * At first it connects only for a borrower. After `keepUp` it also replaces a connection that is
 * old, and reconnects as soon as one is lost. Each new connection looks up the host again.
 *
 * A silent attempt is not given up, because a paused database answers it when it wakes. Nor is it
 * relied on, because the network may have lost it. So attempts overlap, and the first answer wins.
 */
export class AddressPool<T> implements Pool<T> {
  private current: Connection<T> | undefined;
  private readonly attempts = new Set<Connection<T>>();
  /** All of the above, and replaced connections that still have borrowers. */
  private readonly open = new Set<Connection<T>>();
  private readonly waiting: Waiter<Connection<T>>[] = [];
  private duties: Duties<T> | undefined;
  private lastAttemptAt = -Infinity;
  /** The server went away since the last connection opened, so it may have restarted. */
  private wasAway = false;
  private failedReplacements = 0;
  private closedError: Error | undefined;
  private cancelTimer = (): void => {};

  constructor(private readonly connect: Connect<T>) {}

  async borrow(): Promise<Loan<T>> {
    if (this.closedError) throw this.closedError;
    if (this.current) return this.current.borrow();
    const connection = await new Promise<Connection<T>>((resolve, reject) => {
      this.waiting.push({ resolve, reject });
      this.attempt();
    });
    return connection.borrow();
  }

  keepUp(duties: Duties<T>): void {
    this.duties = duties;
    if (this.current) this.scheduleReplacement(this.current);
    else this.reconnect();
  }

  /** Borrowers get `error` from now on. Resolves within a second, and never rejects. */
  async close(error: Error): Promise<void> {
    this.closedError = error;
    this.duties = undefined;
    this.onConnectFailed(error);
    await Promise.all([...this.open].map((connection) => connection.end(error)));
  }

  /** Starts an attempt to connect, as soon as the last one is long enough ago. */
  private attempt(): void {
    const pauseMs = this.open.size > 0 ? 2 * PAUSE_MS : PAUSE_MS;
    const waitMs = this.lastAttemptAt + pauseMs - processHost.elapsed();
    if (waitMs > 0) return this.attemptIn(waitMs);
    this.lastAttemptAt = processHost.elapsed();
    if (this.duties && !this.current) this.attemptIn(PAUSE_MS);
    let connection: Connection<T>;
    try {
      connection = new Connection(this.connect, (error) => this.onEnd(connection, error));
    } catch (error) {
      // The driver has refused its options.
      return this.onConnectFailed(withVerdict(Object(error), undefined));
    }
    this.attempts.add(connection);
    this.open.add(connection);
    inTime(this.check(connection), this.duties ? ABANDON_MS : FIRST_CONNECTION_MS).then(
      () => this.adopt(connection),
      (error: unknown) => connection.end(error),
    );
  }

  /** Before `keepUp` any server will do. Start-up tests it by writing, and a command may only read. */
  private async check(connection: Connection<T>): Promise<void> {
    (await connection.borrow()).giveBack();
    await this.duties?.check(connection);
  }

  private adopt(connection: Connection<T>): void {
    if (!this.attempts.delete(connection)) return;
    const { current: previous, wasAway } = this;
    const rivals = [...this.attempts];
    this.attempts.clear();
    this.current = connection;
    this.wasAway = false;
    this.failedReplacements = 0;
    for (const rival of rivals) void rival.end(new Error('another connection answered first'));
    for (const waiter of this.waiting.splice(0)) waiter.resolve(connection);
    previous?.retire();
    this.scheduleReplacement(connection);
    if (wasAway) this.duties?.onReconnect();
  }

  private onEnd(connection: Connection<T>, error: unknown): void {
    this.open.delete(connection);
    if (this.attempts.delete(connection)) return this.onConnectFailed(error);
    if (connection !== this.current) return;
    this.current = undefined;
    this.cancelTimer();
    if (this.duties && !storeAway(error)?.isReadOnly) this.reconnect();
  }

  private onConnectFailed(error: unknown): void {
    for (const waiter of this.waiting.splice(0)) waiter.reject(error);
    this.cancelTimer();
    if (!this.duties) return;
    if (this.current) {
      this.attemptIn(this.duties.maxAgeMs / 2);
      if (++this.failedReplacements === FAILURES_BEFORE_WARNING) this.duties.onCannotReplace(error);
      return;
    }
    // After a refused login, or on a read-only server, the next renewal is soon enough.
    const away = storeAway(error);
    if (away && !away.isReadOnly) this.reconnect();
  }

  private reconnect(): void {
    this.wasAway = true;
    this.attemptIn(0);
  }

  private scheduleReplacement({ startedAt }: Connection<T>): void {
    this.cancelTimer();
    if (this.duties) this.attemptIn(startedAt + this.duties.maxAgeMs - processHost.elapsed());
  }

  private attemptIn(ms: number): void {
    this.cancelTimer();
    this.cancelTimer = processHost.after(Math.max(ms, 0), () => this.attempt());
  }
}
