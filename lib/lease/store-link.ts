import { AsyncResource } from 'node:async_hooks';
import { LeaseError, SnowflakeError } from '../errors.js';
import type { Runtime } from '../host.js';
import { MAX_TIME } from '../layout/instant.js';
import { isRecord } from '../problems.js';
import { showCause } from '../show.js';
import { DETAILS, risksOf, type NodeStore, type StoreRisk } from '../stores/node-store.js';

export const DEADLINE_MS = 5000;
export const MIN_DEADLINE_MS = 1000;

/** A store call failed or ran out of time. If it was a write, it may or may not have happened. */
export class UnknownOutcome extends LeaseError {
  constructor(
    readonly reason: string,
    readonly timedOut = false,
    options?: ErrorOptions,
  ) {
    super(`A call to the node store failed: ${reason}`, options);
  }
}

/** What went wrong with a store, as a clause. */
export function reasonOf(error: unknown): string {
  return (error instanceof UnknownOutcome ? error.reason : showCause(error)).replace(/\.$/, '');
}

/** `reasonOf` as the end of a sentence, followed by `adviceIfSilent` if the store gave no answer. */
export function describeFailure(error: unknown, adviceIfSilent: string | undefined): string {
  const advice = error instanceof UnknownOutcome && error.timedOut && adviceIfSilent;
  return `${reasonOf(error)}.${advice ? ` ${advice}` : ''}`;
}

/** The answer to one read. */
export interface Snapshot {
  /** The store's clock. */
  readonly now: number;
  readonly values: ReadonlyMap<string, string>;
  readonly history: string | undefined;
  readonly identity: string | undefined;
  /** How far the local clock was ahead of the store's, at least. Negative if it was behind. */
  readonly skewMs: number;
}

/** How a link treats a call that gets no answer. */
export interface CallPolicy {
  /** Whether a person or a start-up is waiting for the call. If so, it keeps the process alive. */
  readonly isAwaited: boolean;
  deadlineMs(): number;
  /** Whether to send a call again, now that it has missed its deadline `missed` times. */
  resends?(silence: UnknownOutcome, missed: number): boolean;
}

/**
 * The policy of a running generator. With `onSilence`, a call is sent again until it is answered,
 * and `onSilence` is told when it has missed two deadlines. Without it, a call fails at its first.
 */
export function inBackground(
  periodMs: number,
  onSilence?: (silence: UnknownOutcome) => void,
): CallPolicy {
  return {
    isAwaited: false,
    deadlineMs: () => Math.min(Math.max(periodMs, MIN_DEADLINE_MS), DEADLINE_MS),
    resends(silence, missed) {
      if (missed === 2) onSilence?.(silence);
      return onSilence !== undefined;
    },
  };
}

/** One generator's way to its store. It gives calls a deadline, and checks what comes back. */
export class StoreLink {
  /** A change also applies to the calls that are on their way. */
  policy: CallPolicy = { isAwaited: true, deadlineMs: () => DEADLINE_MS };
  /** As of the last read. */
  skewMs = 0;
  /**
   * Calls run in the async context of start-up. In the context of a request, a library that keeps a
   * transaction in `AsyncLocalStorage` could add our write to it, and later roll that write back.
   */
  private readonly context = new AsyncResource('SnowflakeStore');

  constructor(
    private readonly store: NodeStore,
    private readonly runtime: Pick<Runtime, 'clock' | 'host'>,
  ) {}

  async read(scope: string, key?: string): Promise<Snapshot> {
    const { clock } = this.runtime;
    const before = clock();
    const { now, values, history, identity } = await this.call(async () =>
      checkReply(await this.store.read(scope, key)),
    );
    // The store read its clock somewhere between our two readings, so a slow reply is not skew.
    this.skewMs = Math.round(now < before ? before - now : Math.min(0, clock() - now));
    return { now, values, history, identity, skewMs: this.skewMs };
  }

  async readOne(scope: string, key: string): Promise<string | undefined> {
    return (await this.read(scope, key)).values.get(key);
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

  /** Never rejects: a store that cannot say whether it is safe is still worth using. */
  async risks(): Promise<StoreRisk[]> {
    return this.call(() => risksOf(this.store)).catch(() => []);
  }

  /** Where the records are, if the store can say. Never rejects. */
  async location(): Promise<string | undefined> {
    return this.call(async () => this.store[DETAILS]?.location()).catch(() => undefined);
  }

  /** Returns how to stop, if the store can tell when its client has connected again. */
  onReconnect(listener: () => void): (() => void) | undefined {
    return this.store[DETAILS]?.onReconnect?.(listener);
  }

  /**
   * The first answer to any copy of the call counts, however late it is. Sending twice is safe: a
   * read changes nothing, and only one copy of a write finds the value that it expects.
   */
  private call<T>(request: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      let [sent, unanswered] = [0, 0];
      let cancelTimer: () => void;
      const send = (): void => {
        const ms = this.policy.deadlineMs();
        cancelTimer = this.runtime.host.after(ms, () => onDeadline(ms), this.policy.isAwaited);
        sent++;
        unanswered++;
        this.context
          .runInAsyncScope(async () => request())
          .then(onAnswer, onError)
          .catch(reject);
      };
      const onDeadline = (ms: number): void => {
        const silence = new UnknownOutcome(`no answer within ${ms} ms`, true);
        if (this.policy.resends?.(silence, sent)) send();
        else reject(silence);
      };
      const onAnswer = (reply: T): void => {
        cancelTimer();
        resolve(reply);
      };
      const onError = (cause: unknown): void => {
        if (--unanswered > 0) return;
        cancelTimer();
        // A store's own error already has the way out, such as the statement that creates its table.
        const isExplained = cause instanceof SnowflakeError && this.policy.isAwaited;
        reject(isExplained ? cause : new UnknownOutcome(showCause(cause), false, { cause }));
      };
      send();
    });
  }
}

/** A custom store can resolve to anything. */
function checkReply(reply: Awaited<ReturnType<NodeStore['read']>>): Omit<Snapshot, 'skewMs'> {
  if (!Number.isFinite(reply?.now) || Math.abs(reply.now) > MAX_TIME || !isRecord(reply.values)) {
    throw new TypeError('its read() must resolve to { now, values }, with now in Unix ms');
  }
  return {
    now: Math.floor(reply.now),
    values: new Map(Object.entries(reply.values)),
    history: typeof reply.history === 'string' ? reply.history : undefined,
    identity: typeof reply.identity === 'string' ? reply.identity : undefined,
  };
}
