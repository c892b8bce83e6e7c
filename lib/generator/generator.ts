import { GeneratorClosedError } from '../errors.js';
import type { AnyLayout, Layout, PerIdValues } from '../layout/layout.js';
import type { LeaseStatus } from '../lease/lease-state.js';

/** What the async calls take. */
export interface NextIdOptions {
  /** Ends the wait. The call then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** A generator's present state. Safe for JSON. */
export interface GeneratorStatus {
  /** The node fields, packed high to low. A leased node can change while the process runs. */
  node: number;
  /** Whether a call would get an ID now, or in the next tick. */
  canIssue: boolean;
  /**
   * The next ID's timestamp minus the clock, or 0 if that is within one tick. Negative in an outage,
   * and positive behind a fence or after the clock stepped back.
   */
  driftMs: number;
  /** How many IDs can still be issued if the store never answers again. `null` without a store. */
  reserve: number | null;
  /** The highest clock reading so far, minus the present one. A jump that was undone is left out. */
  clockBehindMs: number;
  /** How many times the clock has stepped back. */
  regressions: number;
  /** The latest step back: its size, and the last clock reading before it, in ISO 8601. */
  lastRegression: { at: string; stepMs: number } | null;
  /** `null` without a store. */
  lease: LeaseStatus | null;
  /** When the layout runs out of timestamps, in ISO 8601, or `null` if it has none. */
  expiresAt: string | null;
}

/** Figures to watch and alert on. Safe for JSON. */
export interface GeneratorMetrics extends Pick<GeneratorStatus, 'driftMs' | 'reserve'> {
  /** How many IDs were given out. */
  issued: number;
  /** How many calls got no ID. */
  refused: number;
  /** How often the store was seen to lose writes. */
  losses: number;
}

/** The calls that give IDs. A generator has them, and so has the result of its `with`. */
export interface IdCalls {
  /**
   * A new ID, in decimal. If the tick is used up it sleeps until the next, for 100 ms at most.
   *
   * @throws SequenceExhaustedError if it would have to block for longer.
   * @throws ClockRegressionError if the clock went back by more than `maxDriftMs`.
   */
  nextId(this: void): string;
  /** As `nextId`, as a `bigint`. Keep it away from JSON, which cannot hold one. */
  nextBigInt(this: void): bigint;
  /**
   * As `nextId`, for `count` IDs in ascending order.
   *
   * @throws SnowflakeConfigError unless `count` is a whole number from 0 to 1,000,000.
   */
  nextIds(this: void, count: number): string[];
  /** A new ID, in decimal. It waits as long as it must without blocking, first come first served. */
  nextIdAsync(this: void, options?: NextIdOptions): Promise<string>;
  /** As `nextIdAsync`, for `count` IDs in ascending order, up to 1,000,000. */
  nextIdsAsync(this: void, count: number, options?: NextIdOptions): Promise<string[]>;
}

/**
 * Issues IDs, each greater than the last. Any call for an ID can fail with `LeaseError`,
 * `LayoutExpiredError` or `GeneratorClosedError`. A sync call that throws uses up nothing.
 */
export interface SnowflakeGenerator<L extends AnyLayout = Layout> extends IdCalls {
  readonly layout: L;
  /** The state of the clock and the lease. It does no I/O. */
  status(this: void): GeneratorStatus;
  /** Stops issuing, then releases the node. It takes 3 s at most, never rejects, and can be repeated. */
  close(this: void): Promise<void>;
  /**
   * The calls for IDs that carry these values in the layout's `perId` fields. Such a layout gives IDs
   * in no other way. All share the generator's one node and sequence, so call it for each row.
   *
   * @throws SnowflakeConfigError if a value is missing or out of range, or a name is not such a field.
   * @example
   * const id = ids.with({ shard: tenant.shard }).nextId();
   */
  with(this: void, values: PerIdValues<L>): IdCalls;
  /** Counts and gauges, for a dashboard. It does no I/O. */
  metrics(this: void): GeneratorMetrics;
}

/**
 * The key of a method that gives the ID of `nextIdAsync` without a promise. It gives `undefined` if
 * that call would wait or reject, or if a test has replaced that call with a stub.
 */
export const AT_ONCE = Symbol.for('nestjs-snowflake-id.at-once');

/** Where a generator gets its IDs: from the clock, or from a counter. */
export interface IdSource {
  nextId(): string;
  nextBigInt(): bigint;
  nextIds(count: number): string[];
  /** A short wait for a renewal, if timestamps have fallen behind the clock without one. */
  awaitRenewal(): Promise<unknown> | undefined;
  /** Adds IDs to `ids` until it has `count`. If it must stop before that, it returns what to wait for. */
  fill(ids: string[], count: number): Promise<unknown> | undefined;
  status(): Omit<GeneratorStatus, 'driftMs' | 'reserve'>;
  gauges(): Omit<GeneratorMetrics, 'issued' | 'refused'>;
  fencedUntil(): number;
  /** Says how far timestamps are off, if they are. A counter has none. */
  driftWarning?(): string | undefined;
  /** No ID comes after this. */
  stop(): void;
  /** Ends every timer and gives back what is reserved. Unless it has stopped, it keeps a few IDs. */
  release(): Promise<void>;
}

export function closedError(): GeneratorClosedError {
  return new GeneratorClosedError(
    'The generator is closed, and its node may be in use elsewhere. Finish work that needs IDs before close(), or before the application shuts down.',
  );
}
