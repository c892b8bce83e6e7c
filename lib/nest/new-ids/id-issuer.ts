import { ServiceUnavailableException } from '@nestjs/common';
import {
  ClockRegressionError,
  SequenceExhaustedError,
  SnowflakeConfigError,
  SnowflakeError,
} from '../../errors.js';
import { AT_ONCE, type IdCalls, type SnowflakeGenerator } from '../../generator/generator.js';
import type { AnyLayout } from '../../layout/layout.js';
import { showPerId } from '../../layout/per-id.js';
import { isRecord } from '../../problems.js';
import { loggerFor } from '../generator-name.js';
import { asType, type IdType } from '../id-type.js';

/** A `SnowflakeService`, or a generator from `createGenerator`. */
export type IdGenerator = IdCalls &
  Pick<SnowflakeGenerator, 'status'> & { readonly layout?: Pick<AnyLayout, 'name' | 'fields'> };

export function isGenerator(value: unknown): value is IdGenerator {
  return isRecord(value) && typeof value.nextIdAsync === 'function';
}

/** The width of a generator's IDs, or 0 for a test double that has no layout. */
export function bitsOf(generator: IdGenerator): number {
  return (generator as { layout?: { bits?: number } }).layout?.bits ?? 0;
}

/**
 * Refuses a layout with a per-ID field, such as a shard. Only the application knows the value for
 * a row, so this package cannot make such an ID by itself.
 *
 * @throws SnowflakeConfigError that names `user`, and ends with `advice` and the call to make.
 */
export function refusePerId({ layout }: IdGenerator, user: string, advice: string): void {
  if (!Array.isArray(layout?.fields) || !layout.fields.some(({ perId }) => perId)) return;
  const names = showPerId(layout.fields);
  throw new SnowflakeConfigError(
    `${user} cannot be given an ID, because each ID of layout "${layout.name}" needs its own ${names}. ${advice} snowflake.with(${names}).nextId().`,
  );
}

/** How long a caller waits for an ID: enough for a tick of one second, or for a renewal. */
const MAX_WAIT_MS = 2000;

export const UNAVAILABLE_MESSAGE = 'No ID can be issued at the moment.';

/** The key of a service's function that waits, for a second at most, while its lease is being renewed. */
export const AWAIT_RENEWAL = Symbol.for('nestjs-snowflake-id.await-renewal');

type Id = string | bigint;

export type Generator = IdGenerator & {
  readonly [AWAIT_RENEWAL]?: () => Promise<unknown> | undefined;
  readonly [AT_ONCE]?: () => string | undefined;
};

/**
 * Gets IDs for requests and for rows, and rejects with a 503 when there are none. In each call,
 * `user` names the caller in the log.
 *
 * Applications stub the generator in their tests, so the calls that are made here are a promise
 * (docs/testing.md): a request calls `nextId` or `nextBigInt`, and a row calls `nextIdAsync`.
 */
export class IdIssuer {
  private waitingRequests = 0;
  private waitingInserts = 0;
  /** Settles when every insert so far has been served. */
  private lastInsert: Promise<unknown> = Promise.resolve();
  /** Makes every waiting insert give up. They share it, and one timer, because there can be millions. */
  private giveUp = new AbortController();
  private timer: NodeJS.Timeout | undefined;
  private loggedCode: string | undefined;

  constructor(
    private readonly generator: Generator,
    private readonly name: string,
  ) {}

  /** One ID, after a wait of 2 s at most. Promises would slow every route, so only a wait makes one. */
  forRequest(user: string, as: IdType): Id | Promise<Id> {
    try {
      // A process that was frozen, as serverless ones are, has old timestamps until it has renewed.
      const renewal = this.generator[AWAIT_RENEWAL]?.();
      const id = renewal ? undefined : this.takeUnlessWaiting(as);
      if (id === undefined) return this.or503(user, this.waitForOne(as, renewal));
      this.loggedCode = undefined;
      return id;
    } catch (error) {
      return this.or503(user, Promise.reject(error));
    }
  }

  /**
   * IDs in the order of the calls, without blocking. A large insert waits for as many ticks as it
   * needs, and gives up only when no ID can be issued at all.
   */
  async forRows(user: string, count: number): Promise<string[]> {
    const isFirst = this.waitingInserts++ === 0;
    if (isFirst) this.timer = setInterval(() => this.giveUpIfStuck(), MAX_WAIT_MS);
    const { signal } = this.giveUp;
    const take = (): Promise<string[]> => this.takeMany(count, signal);
    const ids = isFirst ? take() : this.lastInsert.then(take, take);
    this.lastInsert = ids;
    try {
      return await this.or503(user, ids);
    } finally {
      if (--this.waitingInserts === 0) clearInterval(this.timer);
    }
  }

  /** The fast path of `forRows`: one ID, or `undefined` if it takes a wait or cannot be issued. */
  forRowAtOnce(): string | undefined {
    const id = this.waitingInserts === 0 ? this.generator[AT_ONCE]?.() : undefined;
    if (typeof id !== 'string') return undefined;
    this.loggedCode = undefined;
    return id;
  }

  private takeNow(as: IdType): Id {
    return as === 'bigint' ? this.generator.nextBigInt() : this.generator.nextId();
  }

  /** Gives `undefined` if the request must wait. */
  private takeUnlessWaiting(as: IdType): Id | undefined {
    // A new request must not take the ID that an earlier one is waiting for.
    if (this.waitingRequests > 0) return undefined;
    try {
      return this.takeNow(as);
    } catch (error) {
      if (this.isWorthWaiting(error)) return undefined;
      throw error;
    }
  }

  private async waitForOne(as: IdType, renewal: Promise<unknown> | undefined): Promise<Id> {
    const { generator } = this;
    const deadline = performance.now() + MAX_WAIT_MS;
    if (renewal) {
      await renewal;
      const id = this.takeUnlessWaiting(as);
      if (id !== undefined) return id;
    }

    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), deadline - performance.now());
    this.waitingRequests++;
    try {
      return asType(await generator.nextIdAsync({ signal: timeout.signal }), as);
    } catch (error) {
      // An aborted wait has no cause to report. The sync call throws the cause, or succeeds after all.
      if (timeout.signal.aborted) return this.takeNow(as);
      throw error;
    } finally {
      this.waitingRequests--;
      clearTimeout(timer);
    }
  }

  private isWorthWaiting(error: unknown): boolean {
    if (error instanceof SequenceExhaustedError) return true;
    return (
      error instanceof ClockRegressionError && this.generator.status().clockBehindMs <= MAX_WAIT_MS
    );
  }

  private async takeMany(count: number, signal: AbortSignal): Promise<string[]> {
    const { generator } = this;
    const ids: string[] = [];
    try {
      while (ids.length < count) ids.push(await generator.nextIdAsync({ signal }));
      return ids;
    } catch (error) {
      if (signal.aborted) return generator.nextIds(count);
      throw error;
    }
  }

  private giveUpIfStuck(): void {
    if (this.generator.status().canIssue) return;
    this.giveUp.abort();
    this.giveUp = new AbortController();
  }

  /** Nest does not log an HTTP exception, and the caller is not told the cause, so each new cause is logged. */
  private async or503<T>(user: string, taking: Promise<T>): Promise<T> {
    try {
      const taken = await taking;
      this.loggedCode = undefined;
      return taken;
    } catch (error) {
      if (!(error instanceof SnowflakeError)) throw error;
      if (error.code !== this.loggedCode) {
        this.loggedCode = error.code;
        loggerFor(this.name).error(`${user} cannot get an ID, and answers 503. ${error.message}`);
      }
      throw new ServiceUnavailableException(UNAVAILABLE_MESSAGE, {
        cause: error,
        description: 'Service Unavailable',
      });
    }
  }
}
