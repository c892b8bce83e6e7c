import { ServiceUnavailableException } from '@nestjs/common';
import {
  ClockRegressionError,
  SequenceExhaustedError,
  SnowflakeConfigError,
  SnowflakeError,
} from '../../errors.js';
import type { IdCalls, SnowflakeGenerator } from '../../generator/generator.js';
import { isGenuine } from '../../generator/genuine.js';
import type { AnyLayout } from '../../layout/layout.js';
import { showPerId } from '../../layout/per-id.js';
import { isRecord } from '../../problems.js';
import { loggerFor } from '../generator-name.js';
import { asType, type IdType } from '../id-type.js';

/** A `SnowflakeService`, or a generator from `createGenerator`. */
export type IdGenerator = IdCalls &
  Pick<SnowflakeGenerator, 'status'> & { readonly layout?: Pick<AnyLayout, 'name' | 'fields'> };

export function isGenerator(value: unknown): value is IdGenerator {
  return isRecord(value) && typeof value.nextIds === 'function';
}

/**
 * Only the application knows a row's shard, so nothing can make such an ID for it.
 *
 * @throws SnowflakeConfigError that names `user`, if the generator's layout has a per-ID field.
 */
export function refusePerId({ layout }: IdGenerator, user: string, advice: string): void {
  if (!Array.isArray(layout?.fields) || !layout.fields.some(({ perId }) => perId)) return;
  const names = showPerId(layout.fields);
  throw new SnowflakeConfigError(
    `${user} cannot be given an ID, because each ID of layout "${layout.name}" needs its own ${names}. ${advice} snowflake.with(${names}).nextId().`,
  );
}

/** How long a caller waits for an ID: enough for a tick of one second, or for a renewal. */
const PATIENCE_MS = 2000;
/** How often a call on a leased node goes by way of the async call. */
const LEASE_CHECK_MS = 1000;
/** A sync call that took this long has slept for a tick. */
const SLEPT_MS = 2;
/** A batch of this size takes no further callers. */
const FULL_BATCH = 10_000;

const WAIT = Symbol('wait');

export const UNAVAILABLE_MESSAGE = 'No ID can be issued at the moment.';

/** The calls of one turn that have to wait. They share one async call, and one timer. */
interface Batch {
  count: number;
  readonly ids: Promise<string[]>;
}

/**
 * The one rule for "an ID, or else a 503". IDs come at once if they can, or else after a wait, in
 * the order of the calls. A refusal is a rejected promise, never a throw.
 *
 * A request waits for 2 s at most. Rows wait for as many ticks as they need, and give up only when
 * no ID can be issued at all. In each call, `user` names the caller in the log.
 */
export class IdIssuer {
  private readonly leased: boolean;
  private leaseCheckedAt = -Infinity;
  private slept = false;
  private openBatch: Batch | undefined;
  private waitingBatches = 0;
  private loggedCode: string | undefined;

  constructor(
    private readonly generator: IdGenerator,
    private readonly name: string,
    private readonly serves: 'requests' | 'rows',
  ) {
    const isReal = isGenuine(generator) || isGenuine(generator.nextIdAsync);
    this.leased = isReal && Boolean(generator.status()?.lease);
  }

  one(user: string, as: IdType = 'string'): string | bigint | Promise<string | bigint> {
    const { generator } = this;
    const id = this.atOnce(user, () =>
      as === 'bigint' ? generator.nextBigInt() : generator.nextId(),
    );
    return id === WAIT ? this.later(user, 1).then(([text]) => asType(text, as)) : id;
  }

  many(user: string, count: number): string[] | Promise<string[]> {
    if (isStandIn(this.generator)) return this.later(user, count);
    const ids = this.atOnce(user, () => this.generator.nextIds(count));
    return ids === WAIT ? this.later(user, count) : ids;
  }

  private atOnce<T>(user: string, take: () => T): T | Promise<never> | typeof WAIT {
    const now = Date.now();
    // Only an async call waits for a stale lease to be renewed, which a thawed serverless instance
    // needs for a true timestamp.
    const checkLease = this.leased && Math.abs(now - this.leaseCheckedAt) > LEASE_CHECK_MS;
    if (checkLease || this.slept || this.waitingBatches > 0) return WAIT;
    try {
      const taken = take();
      this.loggedCode = undefined;
      // Were every row to sleep for its tick, a large insert would hold up the event loop.
      this.slept = this.serves === 'rows' && Date.now() - now >= SLEPT_MS;
      return taken;
    } catch (error) {
      const passes =
        error instanceof SequenceExhaustedError || error instanceof ClockRegressionError;
      return passes ? WAIT : Promise.reject(this.toException(user, error));
    }
  }

  private async later(user: string, count: number): Promise<string[]> {
    if (!this.openBatch || this.openBatch.count >= FULL_BATCH) this.openBatch = this.newBatch(user);
    const batch = this.openBatch;
    const start = batch.count;
    batch.count += count;
    return (await batch.ids).slice(start, start + count);
  }

  private newBatch(user: string): Batch {
    this.waitingBatches++;
    const ids = Promise.resolve().then(async () => {
      if (this.openBatch === batch) this.openBatch = undefined;
      try {
        const issued = await this.waitFor(batch.count);
        this.leaseCheckedAt = Date.now();
        this.loggedCode = undefined;
        return issued;
      } catch (error) {
        throw this.toException(user, error);
      } finally {
        this.waitingBatches--;
        this.slept = false;
      }
    });
    const batch: Batch = { count: 0, ids };
    return batch;
  }

  /** When waiting is of no use, the sync call says what is wrong, or succeeds after all. */
  private async waitFor(count: number): Promise<string[]> {
    const { generator } = this;
    const calls = isStandIn(generator) ? oneByOne(generator) : generator;
    if (calls === generator || this.serves === 'requests') {
      const { canIssue, clockBehindMs } = generator.status();
      if (!canIssue && clockBehindMs > PATIENCE_MS) return calls.nextIds(count);
    }
    const patience = new AbortController();
    const timer = setInterval(() => {
      if (this.serves === 'requests' || !generator.status().canIssue) patience.abort();
    }, PATIENCE_MS);
    try {
      return await calls.nextIdsAsync(count, { signal: patience.signal });
    } catch (error) {
      if (patience.signal.aborted) return calls.nextIds(count);
      throw error;
    } finally {
      clearInterval(timer);
    }
  }

  /** Nest does not log an HTTP exception, and the caller is not told the cause, so each new one is logged. */
  private toException(user: string, error: unknown): unknown {
    if (!(error instanceof SnowflakeError)) return error;
    if (error.code !== this.loggedCode) {
      this.loggedCode = error.code;
      loggerFor(this.name).error(`${user} is refusing requests. ${error.message}`);
    }
    return new ServiceUnavailableException(UNAVAILABLE_MESSAGE, {
      cause: error,
      description: 'Service Unavailable',
    });
  }
}

/**
 * Whether a test has put in its own `nextIdAsync`. It is then the call that rows and waiting requests
 * get their IDs from, and rows need no other. A spy can come and go, so this is asked each time.
 */
function isStandIn({ nextIdAsync }: IdGenerator): boolean {
  return typeof nextIdAsync === 'function' && !isGenuine(nextIdAsync);
}

function oneByOne(generator: IdGenerator): Pick<IdCalls, 'nextIds' | 'nextIdsAsync'> {
  return {
    nextIds: (count) => Array.from({ length: count }, () => generator.nextId()),
    async nextIdsAsync(count, options) {
      const ids: string[] = [];
      while (ids.length < count) ids.push(await generator.nextIdAsync(options));
      return ids;
    },
  };
}
