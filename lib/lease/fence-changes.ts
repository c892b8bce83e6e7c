// The ways in which a fence record changes, and what those leave in it. Nothing here writes.
import type { FenceRecord } from './record.js';
import { leaseTiming } from './timing.js';

/** Notes a lease that is in use, since a later fence must cover the ceilings raised under it (F5). */
export function withLease(fence: FenceRecord, leaseMs: number): FenceRecord {
  return {
    ...fence,
    leaseMs: Math.max(fence.leaseMs, leaseMs),
    recentMs: Math.max(fence.recentMs, leaseMs),
  };
}

/**
 * Raises the fence over every ceiling that may have been lost (F3). Such a ceiling was near the clock,
 * or just past the fence that stood then, which ended at `earlierUntil`.
 */
export function raisedFence(fence: FenceRecord, now: number, earlierUntil: number): FenceRecord {
  const { fenceMs, pastFenceMs } = leaseTiming(fence.leaseMs);
  const until = Math.max(now + fenceMs, earlierUntil + pastFenceMs);
  // While the earlier fence stands, `seenAt` is its end. See `Reservation.hasLapsed` for why.
  return { ...fence, seenAt: Math.max(now, earlierUntil), until };
}

/** When the fence was raised, or 0 if its end follows from the fence before it and so does not tell. */
export function raisedAt({ seenAt, until, leaseMs }: FenceRecord): number {
  const { fenceMs, pastFenceMs } = leaseTiming(leaseMs);
  return until > seenAt + pastFenceMs ? until - fenceMs : 0;
}

/** Marks the fence of an empty store, so that each replica that starts behind it can tell. */
export function forEmptyStore(fence: FenceRecord): FenceRecord {
  return { ...fence, since: fence.seenAt };
}

export function isForEmptyStore({ since, seenAt }: FenceRecord): boolean {
  return since === seenAt;
}

/** Whoever fenced an empty store knew only its own lease, so a longer one may outlast the fence (F2). */
export function isTooShortFor(fence: FenceRecord, leaseMs: number, now: number): boolean {
  const isUnaware = isForEmptyStore(fence) && fence.leaseMs < leaseMs;
  return isUnaware && now < fence.seenAt + leaseTiming(leaseMs).fenceMs;
}

/**
 * Forgets a long lease that nobody has used for two of its lengths, so that one replica with a long
 * lease does not make every later fence long. By then, all that was reserved under it has passed (F5).
 */
export function withoutOldLease(fence: FenceRecord, now: number, ownLeaseMs: number): FenceRecord {
  const isOld = now > Math.max(fence.since, fence.until) + 2 * fence.leaseMs;
  if (!isOld || fence.leaseMs <= ownLeaseMs) return fence;
  return { ...fence, leaseMs: fence.recentMs, recentMs: ownLeaseMs, since: now };
}
