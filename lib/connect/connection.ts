import { processHost, TIMED_OUT, within } from '../host.js';
import type { NodeStore } from '../stores/node-store.js';

/** A driver's client, which is used until its first fault. */
export interface Client {
  /** Resolves once the server has answered. */
  ready: Promise<unknown>;
  /** A store that talks through this client alone. */
  store: NodeStore;
  /** Moves a store that outlives its clients to this one, and returns it. It then serves the calls. */
  takeOver?(): NodeStore;
  /** Says goodbye to the server, which would otherwise log an aborted connection. */
  quit?(): Promise<unknown>;
  /** Closes the socket, whatever state it is in. */
  destroy(): unknown;
}

/** Makes a client, which calls `lost` when it emits an error or its socket closes. */
export type Connect = (lost: (error: unknown) => void) => Client;

/** Rejects if a new connection, which `store` talks through, must not be used. */
export type Check = (store: NodeStore) => Promise<void>;

export interface Ending {
  readonly error: unknown;
  /** The client reported the error by itself, as it does when its socket closes. */
  readonly isLost: boolean;
}

/** A connection that is silent for this long is taken for dead. */
export const SILENCE_MS = 10_000;
export const CLOSE_MS = 1000;

/** One client, from the attempt to connect until it is closed. Any fault ends it. */
export class Connection {
  readonly startedAt = processHost.elapsed();
  /** Resolves when the connection ends, before its calls fail. */
  readonly ended: Promise<Ending>;
  private announceEnd!: (ending: Ending) => void;
  private readonly client: Client;
  private store: NodeStore;
  /** For each call in flight, the function that fails it. */
  private readonly calls = new Set<(error: unknown) => void>();
  private hasAnswered = false;
  private isRetired = false;
  private closing: { error: unknown; closed: Promise<void> } | undefined;

  constructor(connect: Connect) {
    this.ended = new Promise((resolve) => (this.announceEnd = resolve));
    this.client = connect((error) => void this.end(error, true));
    this.store = this.client.store;
  }

  /** Resolves once the server has answered, and has passed `check`. */
  open(check: Check | undefined): Promise<void> {
    return this.track(async () => {
      await this.client.ready;
      this.hasAnswered = true;
      await check?.(this.client.store);
    });
  }

  /** Makes this the connection that serves calls. */
  takeOver(): void {
    this.store = this.client.takeOver?.() ?? this.store;
  }

  call<T>(work: (store: NodeStore) => Promise<T>): Promise<T> {
    return this.track(async () => {
      const result = await within(processHost, SILENCE_MS, work(this.store), false);
      if (result === TIMED_OUT) throw new Error(`no answer within ${SILENCE_MS} ms`);
      return result;
    });
  }

  /** Closes the connection once its calls in flight have finished. */
  retire(): void {
    this.isRetired = true;
    if (this.calls.size === 0) void this.end(new Error('its connection has been replaced'));
  }

  /** Fails the calls in flight with `error`, and closes the client. Never rejects. */
  end(error: unknown, isLost = false): Promise<void> {
    if (!this.closing) {
      this.closing = { error, closed: Promise.resolve().then(() => this.closeClient()) };
      this.announceEnd({ error, isLost });
      for (const fail of this.calls) fail(error);
    }
    return this.closing.closed;
  }

  private track<T>(work: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.closing) return reject(this.closing.error);
      this.calls.add(reject);
      work().then(
        (result) => {
          this.calls.delete(reject);
          resolve(result);
          if (this.isRetired) this.retire();
        },
        (error: unknown) => void this.end(error),
      );
    });
  }

  private async closeClient(): Promise<void> {
    const ignore = (): void => {};
    const quit = async (): Promise<unknown> => this.client.quit?.();
    const destroy = async (): Promise<unknown> => this.client.destroy();
    if (this.hasAnswered) await within(processHost, CLOSE_MS, quit(), false).catch(ignore);
    await destroy().catch(ignore);
  }
}
