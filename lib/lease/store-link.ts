import { AsyncResource } from 'node:async_hooks';
import { LeaseError, SnowflakeError } from '../errors.js';
import type { Host } from '../host.js';
import { MAX_TIME } from '../layout/instant.js';
import { isRecord } from '../problems.js';
import { showCause } from '../show.js';
import type { NodeStore } from '../stores/node-store.js';

const STARTUP_DEADLINE_MS = 5000;
const STARTUP_TRIES = 3;
const RETRY_MS = 100;

/** A store call failed or ran out of time. If it was a write, it may or may not have happened. */
export class UnknownOutcome extends LeaseError {
  constructor(
    readonly reason: string,
    readonly timedOut = false,
    options?: ErrorOptions,
  ) {
    super(
      `The node store is unreachable or refused a call, and no ID is safe until a node is reserved in it: ${reason}`,
      options,
    );
  }
}

/** What went wrong with a store, as a clause. */
export function reasonOf(error: unknown): string {
  return (error instanceof UnknownOutcome ? error.reason : showCause(error)).replace(/\.$/, '');
}

export interface Snapshot {
  /** The store's clock. */
  readonly now: number;
  readonly values: ReadonlyMap<string, string>;
  readonly history: string | undefined;
  /** How far the local clock was ahead of the store's, at least. Negative if behind. */
  readonly skewMs: number;
}

/**
 * One generator's way to its store. A call fails as `UnknownOutcome`. At start-up it fails at its
 * deadline. In the background it is sent again then, and the first answer counts, however late.
 */
export class StoreLink {
  /** As of the last read. */
  skewMs = 0;
  private deadlineMs = STARTUP_DEADLINE_MS;
  private awaited = true;
  private answered = false;
  private onSilence: ((error: UnknownOutcome) => void) | undefined;
  /**
   * Calls run in the async context of start-up. In a request's, a library that keeps a transaction
   * in `AsyncLocalStorage` could enlist a reservation, and roll it back.
   */
  private readonly context = new AsyncResource('SnowflakeStore');

  constructor(
    private readonly store: NodeStore,
    private readonly clock: () => number,
    private readonly host: Host,
  ) {}

  /**
   * From now on a deadline does not keep the process alive. With `onSilence`, which hears of a call
   * that has missed two, it does not end the call either.
   */
  goBackground(periodMs: number, onSilence?: (error: UnknownOutcome) => void): void {
    this.deadlineMs = Math.min(Math.max(periodMs, 1000), STARTUP_DEADLINE_MS);
    this.awaited = false;
    this.onSilence = onSilence;
  }

  /** Calls end at their deadline again, those on their way too. */
  stopResending(): void {
    this.onSilence = undefined;
  }

  async read(scope: string, key?: string): Promise<Snapshot> {
    const before = this.clock();
    const reply = await this.call(() => this.store.read(scope, key));
    if (!Number.isFinite(reply?.now) || Math.abs(reply.now) > MAX_TIME || !isRecord(reply.values)) {
      throw new UnknownOutcome('its read() must resolve to { now, values }, with now in Unix ms');
    }
    const now = Math.floor(reply.now);
    // The store read its clock somewhere between our two readings, so a slow reply is not skew.
    this.skewMs = Math.round(now < before ? before - now : Math.min(0, this.clock() - now));
    const history = typeof reply.history === 'string' ? reply.history : undefined;
    return { now, values: new Map(Object.entries(reply.values)), history, skewMs: this.skewMs };
  }

  async compareAndSet(
    scope: string,
    key: string,
    expected: string | undefined,
    next: string,
  ): Promise<boolean> {
    const done: unknown = await this.call(() =>
      this.store.compareAndSet(scope, key, expected ?? null, next),
    );
    return done === true;
  }

  /** A store that cannot say whether it is safe is still worth using. */
  async warnings(): Promise<string[]> {
    return this.call(async () => [(await this.store.warnings?.()) ?? []].flat()).catch(() => []);
  }

  /** Runs `step` again after a passing fault. A store that has never answered is not waited for twice. */
  async retry<T>(step: () => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await step();
      } catch (error) {
        const passing = error instanceof UnknownOutcome && (this.answered || !error.timedOut);
        if (!passing || tries === STARTUP_TRIES) throw error;
        await this.host.sleep(RETRY_MS);
      }
    }
  }

  /** Sending twice is safe: a read changes nothing, and only one copy of a write finds its value. */
  private call<T>(request: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      let [sent, unanswered] = [0, 0];
      let cancel: () => void;
      const send = (): void => {
        cancel = this.host.after(this.deadlineMs, onDeadline, this.awaited);
        sent++;
        unanswered++;
        this.context.runInAsyncScope(async () => request()).then(onAnswer, onError);
      };
      const onDeadline = (): void => {
        const silence = new UnknownOutcome(`no answer within ${this.deadlineMs} ms`, true);
        if (sent === 2) this.onSilence?.(silence);
        if (this.onSilence) send();
        else reject(silence);
      };
      const onAnswer = (reply: T): void => {
        cancel();
        this.answered = true;
        resolve(reply);
      };
      const onError = (cause: unknown): void => {
        if (--unanswered > 0) return;
        cancel();
        // A store's own verdict, such as a missing table with the statement that creates it, stands.
        const isVerdict = cause instanceof SnowflakeError && this.awaited;
        reject(isVerdict ? cause : new UnknownOutcome(showCause(cause), false, { cause }));
      };
      send();
    });
  }
}
