import { SequenceExhaustedError } from '../errors.js';
import type { Host } from '../host.js';
import { closedError, type IdSource } from './generator.js';

const MAX_WAITERS = 250_000;
/** The event loop turns after this many waiters are served, even if none had to wait. */
const WAITERS_PER_TURN = 8192;

interface Waiter {
  readonly ids: string[];
  readonly count: number;
  readonly signal: AbortSignal | undefined;
  resolve(ids: string[]): void;
  reject(error: unknown): void;
}

/** Serves async calls in the order in which they came. */
export class AsyncQueue {
  private readonly waiters = new Set<Waiter>();
  /** One listener serves all the waiters of a signal: adding each to a long list is quadratic. */
  private readonly bySignal = new Map<AbortSignal, Set<Waiter>>();
  private draining = false;
  /** One error for a whole overload, since making one takes longer than serving a call. */
  private overload: Error | undefined;

  constructor(
    private readonly source: IdSource,
    private readonly host: Host,
  ) {}

  /** The IDs at once if nothing stands in the way, or else a promise of them. */
  take(count: number, signal: AbortSignal | undefined): string[] | Promise<string[]> {
    signal?.throwIfAborted();
    const ids: string[] = [];
    if (this.draining) return this.enqueue(ids, count, signal);
    const wait = this.source.prepare() ?? this.source.fill(ids, count);
    if (!wait) return ids;
    const result = this.enqueue(ids, count, signal);
    if (!this.draining) void this.drain(wait);
    return result;
  }

  close(): void {
    const error = closedError();
    for (const waiter of this.waiters) this.remove(waiter).reject(error);
  }

  private enqueue(ids: string[], count: number, signal?: AbortSignal): Promise<string[]> {
    if (this.waiters.size >= MAX_WAITERS) {
      throw (this.overload ??= new SequenceExhaustedError(
        '250,000 calls are waiting for an ID, and no more may. Ask for many at once with nextIdsAsync(), or let some calls finish first.',
      ));
    }
    return new Promise((resolve, reject) => {
      const waiter = { ids, count, signal, resolve, reject };
      this.waiters.add(waiter);
      if (!signal) return;
      if (!this.bySignal.has(signal)) signal.addEventListener('abort', this.onAbort);
      this.bySignal.set(signal, (this.bySignal.get(signal) ?? new Set()).add(waiter));
    });
  }

  private readonly onAbort = ({ target }: Event): void => {
    const signal = target as AbortSignal;
    for (const waiter of this.bySignal.get(signal)!) this.remove(waiter).reject(signal.reason);
  };

  private remove(waiter: Waiter): Waiter {
    const { signal } = waiter;
    if (this.waiters.delete(waiter) && signal) {
      const others = this.bySignal.get(signal)!;
      others.delete(waiter);
      if (others.size > 0) return waiter;
      this.bySignal.delete(signal);
      signal.removeEventListener('abort', this.onAbort);
    }
    return waiter;
  }

  private async drain(firstWait: Promise<unknown>): Promise<void> {
    this.draining = true;
    await firstWait;
    let served = 0;
    // A Set's iterator also visits what is added on the way.
    for (const waiter of this.waiters) {
      if (++served % WAITERS_PER_TURN === 0) await this.host.sleep(0);
      try {
        for (;;) {
          // The process may have been frozen while this call was waiting.
          const preparation = this.source.prepare();
          if (preparation) await preparation;
          if (!this.waiters.has(waiter)) break;
          const wait = this.source.fill(waiter.ids, waiter.count);
          if (!wait) break;
          await wait;
        }
        this.remove(waiter).resolve(waiter.ids);
      } catch (error) {
        this.remove(waiter).reject(error);
      }
    }
    this.draining = false;
    this.overload = undefined;
  }
}
