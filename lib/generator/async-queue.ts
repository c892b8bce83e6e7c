import { SequenceExhaustedError } from '../errors.js';
import type { Host } from '../host.js';
import { closedError, type IdSource } from './generator.js';

const MAX_WAITERS = 250_000;
/** The event loop turns after this many waiters are served, even if none had to wait. */
const WAITERS_PER_TURN = 8192;

/** A call that waits. It holds as little as it can, so that `MAX_WAITERS` fit in a small heap. */
interface Waiter {
  /** `undefined` for one ID that is not in an array. */
  readonly count: number | undefined;
  readonly signal: AbortSignal | undefined;
  resolve(result: string | string[]): void;
  reject(error: unknown): void;
}

/** Serves async calls in the order in which they came, and counts them in `counts`. */
export class AsyncQueue {
  private readonly waiters = new Set<Waiter>();
  /** One listener serves all the waiters of a signal. A listener for each would take quadratic time. */
  private readonly bySignal = new Map<AbortSignal, Set<Waiter>>();
  private isDraining = false;
  /** One error for a whole overload, since making one takes longer than serving a call. */
  private overload: Error | undefined;

  constructor(
    private readonly source: IdSource,
    private readonly host: Pick<Host, 'sleep'>,
    private readonly counts: { issued: number; refused: number },
  ) {}

  take(count: undefined, signal: AbortSignal | undefined): Promise<string>;
  take(count: number, signal: AbortSignal | undefined): Promise<string[]>;
  take(count: number | undefined, signal: AbortSignal | undefined): Promise<string | string[]> {
    try {
      signal?.throwIfAborted();
      if (this.isDraining) return this.enqueue(count, signal);
      const ids: string[] = [];
      const wait = this.source.awaitRenewal() ?? this.source.fill(ids, count ?? 1);
      if (!wait) return Promise.resolve(this.result(ids, count));
      const result = this.enqueue(count, signal);
      if (!this.isDraining) void this.drain(wait, ids);
      return result;
    } catch (error) {
      this.counts.refused++;
      return Promise.reject(error);
    }
  }

  /** The fast path of `take`: one ID without a promise, or `undefined` where `take` would wait or reject. */
  takeAtOnce(): string | undefined {
    if (this.isDraining) return undefined;
    const ids: string[] = [];
    try {
      void (this.source.awaitRenewal() ?? this.source.fill(ids, 1));
    } catch {
      // `take` meets the same error, and counts it.
    }
    this.counts.issued += ids.length;
    return ids[0];
  }

  close(): void {
    const error = closedError();
    for (const waiter of this.waiters) this.refuse(waiter, error);
  }

  private enqueue(count: number | undefined, signal?: AbortSignal): Promise<string | string[]> {
    if (this.waiters.size >= MAX_WAITERS) {
      throw (this.overload ??= new SequenceExhaustedError(
        '250,000 calls are waiting for an ID, which is the limit. Ask for many IDs at once with nextIdsAsync(), or let some calls finish first.',
      ));
    }
    return new Promise((resolve, reject) => {
      const waiter = { count, signal, resolve, reject };
      this.waiters.add(waiter);
      if (!signal) return;
      if (!this.bySignal.has(signal)) signal.addEventListener('abort', this.onAbort);
      this.bySignal.set(signal, (this.bySignal.get(signal) ?? new Set()).add(waiter));
    });
  }

  /** `firstIds` are those that the first waiter got before it had to wait. */
  private async drain(firstWait: Promise<unknown>, firstIds: string[]): Promise<void> {
    this.isDraining = true;
    const [first] = this.waiters;
    await firstWait;
    let served = 0;
    // A Set's iterator also visits what is added on the way.
    for (const waiter of this.waiters) {
      if (++served % WAITERS_PER_TURN === 0) await this.host.sleep(0);
      const ids = waiter === first ? firstIds : [];
      try {
        for (;;) {
          // The process may have been frozen while this call was waiting.
          const renewal = this.source.awaitRenewal();
          if (renewal) await renewal;
          if (!this.waiters.has(waiter)) break;
          const wait = this.source.fill(ids, waiter.count ?? 1);
          if (!wait) break;
          await wait;
        }
        if (this.remove(waiter)) waiter.resolve(this.result(ids, waiter.count));
      } catch (error) {
        this.refuse(waiter, error);
      }
    }
    this.isDraining = false;
    this.overload = undefined;
  }

  private result(ids: string[], count: number | undefined): string | string[] {
    this.counts.issued += ids.length;
    return count === undefined ? ids[0] : ids;
  }

  private refuse(waiter: Waiter, error: unknown): void {
    if (!this.remove(waiter)) return;
    this.counts.refused++;
    waiter.reject(error);
  }

  private readonly onAbort = ({ target }: Event): void => {
    const signal = target as AbortSignal;
    for (const waiter of this.bySignal.get(signal)!) this.refuse(waiter, signal.reason);
  };

  /** Returns false if the call has been aborted or refused already. */
  private remove(waiter: Waiter): boolean {
    if (!this.waiters.delete(waiter)) return false;
    const { signal } = waiter;
    const sharers = signal && this.bySignal.get(signal);
    if (signal && sharers?.delete(waiter) && sharers.size === 0) {
      this.bySignal.delete(signal);
      signal.removeEventListener('abort', this.onAbort);
    }
    return true;
  }
}
