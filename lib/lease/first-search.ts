import { LeaseError } from '../errors.js';
import type { ResolvedOptions } from '../options/resolve-options.js';
import { show, showTime } from '../show.js';
import type { Fence } from './fence.js';
import { hasRoom, searchNodes, type Found } from './node-search.js';
import { isReleased, nodeScope, processOf, unreadableRecord } from './record.js';
import { ClockSkewError, describeSkew } from './store-clock.js';
import type { StoreLink } from './store-link.js';

const MAX_POLL_MS = 500;
/** With every node reserved, a lease that ends this soon is waited for. */
const MAX_GRACE_MS = 2000;
/** How far the measured skew can fall short of the true one on a healthy network. */
const SKEW_ERROR_MS = 20;

/**
 * Finds a node at start-up, where a doubt is an error: nothing depends on this process yet. A fixed
 * node is waited for while its holder may have crashed, and any other only for a moment.
 */
export class FirstSearch {
  /** The record in the way, and since when it has been as it is. */
  private watched: (Found & { since: number }) | undefined;

  constructor(
    private readonly options: ResolvedOptions,
    private readonly link: StoreLink,
    private readonly fence: Fence,
  ) {}

  /**
   * A node to claim, or else nothing after a short wait, when it is worth asking again.
   *
   * @throws LeaseError
   */
  async next(): Promise<Found | undefined> {
    const { options } = this;
    const { candidates, namespace, structure, timing, host } = options;
    const askedAt = host.elapsed();
    const { free, soonest, unreadable } = await searchNodes(options, this.fence);
    const skew = describeSkew(options, this.link.skewMs);
    if (skew) throw new ClockSkewError(skew);
    if (unreadable) {
      throw unreadableRecord(nodeScope(namespace, structure), unreadable.key, unreadable.text);
    }
    if (free) return free;

    const blocker = soonest!;
    const freeInMs = blocker.ceiling - blocker.view.now + 1;
    // The first release leaves the ceiling at its holder's clock, which may be ahead as ours is.
    const aheadMs = Math.max(this.link.skewMs, 0);
    if (candidates.fixed) {
      if (!this.watched && freeInMs > aheadMs + SKEW_ERROR_MS) announceWait(options, blocker);
      if (this.isAbandoned(blocker, askedAt)) return blocker;
    } else {
      this.watched ??= { ...blocker, since: askedAt };
      const graceMs = aheadMs + Math.min(MAX_GRACE_MS, timing.headroomMs);
      if (askedAt - this.watched.since + freeInMs > graceMs) throw noneFree(options, blocker);
    }
    await host.sleep(Math.ceil(Math.min(freeInMs, timing.periodMs / 2, MAX_POLL_MS)));
    return undefined;
  }

  /** Every renewal changes the record, so one that has stood for a lease has no live holder. */
  private isAbandoned(found: Found, askedAt: number): boolean {
    const { watched, options } = this;
    const { ceiling, holder, view } = found;
    const sameFence = watched?.view.fence.until === view.fence.until;
    if (!sameFence || watched.ceiling !== ceiling || watched.holder !== holder) {
      if (sameFence && ceiling >= watched.ceiling && !isReleased(found))
        throw liveTwin(found, options);
      this.watched = { ...found, since: options.host.elapsed() };
      return false;
    }
    if (askedAt - watched.since <= longestLease(options, found) + 1) return false;
    if (hasRoom(found, options)) return true;
    throw stillReserved(found, options);
  }
}

function longestLease({ timing }: ResolvedOptions, { view }: Found): number {
  return Math.max(timing.durationMs, view.fence.leaseMs);
}

function announceWait(options: ResolvedOptions, found: Found): void {
  const { node, holder, ceiling, view } = found;
  options.emit(
    'lease-waiting',
    `Node ${node} is still reserved by ${processOf(holder)}, which may have crashed. Waiting up to ${Math.min(ceiling - view.now + 1, longestLease(options, found))} ms for its lease to end. If every restart waits, as under nest start --watch, call app.enableShutdownHooks(), or outside Nest close().`,
    { node },
  );
}

function noneFree(
  { candidates, namespace }: ResolvedOptions,
  { node, ceiling, holder }: Found,
): LeaseError {
  return new LeaseError(
    `No node is free: all ${candidates.count} in namespace ${show(namespace)} are reserved. ` +
      `The first lease to end is that of ${processOf(holder)} on node ${node}, at ${showTime(ceiling)}. ` +
      'Run fewer generators, widen lease.range, or close generators on shutdown (app.enableShutdownHooks()).',
  );
}

function liveTwin({ node, holder }: Found, { structure }: ResolvedOptions): LeaseError {
  const advice =
    structure.maxNodes === 1
      ? `Layout "${structure.name}" has no node bits, so only one generator can run. Stop the other first.`
      : 'Give each generator its own node, or leave node out to lease a free one.';
  return new LeaseError(
    `Node ${node} is in use by ${processOf(holder)}, which is alive and renewing its lease. ${advice}`,
  );
}

function stillReserved(
  { node, holder, ceiling }: Found,
  { structure }: ResolvedOptions,
): LeaseError {
  const other =
    structure.maxNodes === 1 ? '' : ', use another node, or leave node out to lease a free one';
  return new LeaseError(
    `Node ${node} is reserved by ${processOf(holder)} until ${showTime(ceiling)}, which is more than one lease away. Start after that${other}.`,
  );
}
