/**
 * Every length of time that follows from the length of a lease.
 *
 * The fence rests on two of them (rules F3 and F4 of docs/reviewers/protocol.md):
 * `maxLeadMs` is 4/3 of a lease, and `fenceMs` is 3/2. A ceiling
 * that a failover loses is at most 4/3 of a lease ahead, so a fence that ends 3/2 of a lease ahead
 * covers it. The sixth of a lease between them allows for the two servers' clocks to differ.
 */
export interface LeaseTiming {
  /** A renewal reserves this far past the store's clock. */
  readonly durationMs: number;
  /** The time between renewals. */
  readonly periodMs: number;
  /** The last part of what is reserved. It is kept for an outage of the store. */
  readonly reserveMs: number;
  /** A ceiling stays this far past the last tick used: one period, and the reserve. */
  readonly headroomMs: number;
  /** The most that `maxSkewMs` and `borrowMs` may be. With more, IDs would reach the reserve. */
  readonly maxOffsetMs: number;
  /** No ceiling is raised further than this past the store's clock, unless a fence stands. */
  readonly maxLeadMs: number;
  /** A fence ends this long after the loss was seen. */
  readonly fenceMs: number;
  /** No fence ends further than this past the store's clock. */
  readonly maxFenceMs: number;
  /** No ceiling is raised further than this past a fence, so the next fence must add as much. */
  readonly pastFenceMs: number;
  /** A connection by address is replaced at least this often. */
  readonly connectionMs: number;
}

/** The reserve is a sixth of a lease, and must hold at least one tick. */
export const MIN_LEASE_TICKS = 6;

export function leaseTiming(durationMs: number): LeaseTiming {
  return {
    durationMs,
    periodMs: durationMs / 6,
    reserveMs: durationMs / 6,
    headroomMs: Math.ceil(durationMs / 3),
    maxOffsetMs: Math.ceil(durationMs / 2) - 1,
    maxLeadMs: Math.floor((durationMs * 4) / 3),
    fenceMs: Math.ceil((durationMs * 3) / 2),
    maxFenceMs: durationMs * 4,
    pastFenceMs: Math.floor(durationMs / 2),
    connectionMs: Math.floor(durationMs / 3),
  };
}
