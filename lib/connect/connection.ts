import { processHost } from '../host.js';
import type { Loan, Pool } from '../stores/pool.js';
import { inTime } from '../stores/time-limit.js';

/** A driver's client, which has one connection and never opens another. */
export interface Client<T> {
  /** What a borrower gets. */
  connection: T;
  /** Resolves once the server has answered. */
  ready: Promise<unknown>;
  /** Says goodbye to the server, which would otherwise log an aborted connection. */
  quit?(): Promise<unknown>;
  /** Closes the socket, whatever state it is in. */
  destroy(): unknown;
}

/** Makes a client, which calls `lost` when it emits an error or its socket closes. */
export type Connect<T> = (lost: (error: unknown) => void) => Client<T>;

/** Someone who waits for a value. */
export interface Waiter<T> {
  resolve(value: T): void;
  reject(error: unknown): void;
}

const GOODBYE_MS = 1000;

/** One client, from the attempt to connect until it is closed. Borrowers take turns. */
export class Connection<T> implements Pool<T> {
  readonly startedAt = processHost.elapsed();
  private readonly client: Client<T>;
  private readonly waiting: Waiter<Loan<T>>[] = [];
  private isIdle = false;
  private isRetired = false;
  private ending: { error: unknown; closed: Promise<void> } | undefined;

  constructor(
    connect: Connect<T>,
    private readonly onEnd: (error: unknown) => void,
  ) {
    const lost = (error: unknown): void => void this.end(error);
    this.client = connect(lost);
    this.client.ready.then(() => this.lendNext(), lost);
  }

  borrow(): Promise<Loan<T>> {
    if (this.ending) return Promise.reject(this.ending.error);
    return new Promise((resolve, reject) => {
      this.waiting.push({ resolve, reject });
      if (this.isIdle) this.lendNext();
    });
  }

  /** Closes the connection once those who wait for it have had their turn. */
  retire(): void {
    this.isRetired = true;
    if (this.isIdle) this.lendNext();
  }

  /** Fails those who wait with `error`, and closes the client. Resolves within a second. */
  end(error: unknown): Promise<void> {
    if (!this.ending) {
      this.ending = { error, closed: Promise.resolve().then(() => this.closeClient()) };
      for (const waiter of this.waiting.splice(0)) waiter.reject(error);
      this.onEnd(error);
    }
    return this.ending.closed;
  }

  private lendNext(): void {
    if (this.ending) return;
    const next = this.waiting.shift();
    this.isIdle = !next;
    next?.resolve({
      connection: this.client.connection,
      giveBack: (fault) => (fault ? void this.end(fault) : this.lendNext()),
    });
    if (this.isIdle && this.isRetired) void this.end(new Error('its connection was replaced'));
  }

  private async closeClient(): Promise<void> {
    const ignore = (): void => {};
    const quit = async (): Promise<unknown> => this.client.quit?.();
    const destroy = async (): Promise<unknown> => this.client.destroy();
    if (this.isIdle) await inTime(quit(), GOODBYE_MS).catch(ignore);
    destroy().catch(ignore);
  }
}
