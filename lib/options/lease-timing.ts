/** Every length of time that follows from the length of a lease. */
export interface LeaseTiming {
  /** A renewal reserves this far past the store's clock. */
  readonly durationMs: number;
  /** The time between renewals. */
  readonly periodMs: number;
  /** Timestamps stop following the clock this far under the ceiling. The rest serves an outage. */
  readonly reserveMs: number;
  /** A ceiling stays this far past the last tick used: one period, and the reserve. */
  readonly headroomMs: number;
  /** The most that `maxSkewMs` and `borrowMs` may be. More, and IDs would reach the reserve. */
  readonly maxOffsetMs: number;
  /** No ceiling is raised further than this past the store's clock, unless a fence stands. */
  readonly maxLeadMs: number;
  /** A fence ends this far past the loss: `maxLeadMs`, and a sixth for the servers' clocks. */
  readonly fenceMs: number;
  /** No ceiling is raised further than this past a fence, so the next fence adds as much. */
  readonly pastFenceMs: number;
}

/** The reserve must hold a tick. */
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
    pastFenceMs: Math.floor(durationMs / 2),
  };
}
