import { closedError, type IdSource } from './generator.js';

interface Waiter {
  readonly ids: string[];
  readonly count: number;
  resolve(): void;
  reject(error: unknown): void;
}

/** Serves async calls in the order in which they came. */
export class AsyncQueue {
  private readonly waiters = new Set<Waiter>();
  private draining = false;

  constructor(private readonly source: IdSource) {}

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
    for (const waiter of this.waiters) waiter.reject(closedError());
  }

  private enqueue(
    ids: string[],
    count: number,
    signal: AbortSignal | undefined,
  ): Promise<string[]> {
    return new Promise((resolve, reject) => {
      const abort = (): void => waiter.reject(signal!.reason);
      const leave = (): void => {
        this.waiters.delete(waiter);
        signal?.removeEventListener('abort', abort);
      };
      const waiter: Waiter = {
        ids,
        count,
        resolve: () => (leave(), resolve(ids)),
        reject: (error) => (leave(), reject(error)),
      };
      signal?.addEventListener('abort', abort);
      this.waiters.add(waiter);
    });
  }

  private async drain(firstWait: Promise<unknown>): Promise<void> {
    this.draining = true;
    await firstWait;
    // A Set's iterator also visits what is added on the way.
    for (const waiter of this.waiters) {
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
        waiter.resolve();
      } catch (error) {
        waiter.reject(error);
      }
    }
    this.draining = false;
  }
}
