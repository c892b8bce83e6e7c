import { LeaseError } from '../errors.js';
import type { Runtime } from '../host.js';
import { show, showTime } from '../show.js';
import { hasRoom, type Found, type NodeSearch } from './node-search.js';
import { isExclusion, isReleased, nodeScope, processOf, unreadableRecord } from './record.js';
import { ClockSkewError, describeSkew } from './store-clock.js';
import type { StoreLink } from './store-link.js';
import type { LeaseTerms } from './terms.js';

const MAX_POLL_MS = 500;
/** With every node reserved, start-up waits for a lease that ends this soon. */
const MAX_GRACE_MS = 2000;

/**
 * Finds a node at start-up. Nothing depends on this process yet, so anything suspect is an error.
 * It waits for a fixed node whose holder may have crashed, and for any other node only briefly.
 */
export class FirstSearch {
  /** The record that is in the way, and since when it has not changed. */
  private watched: (Found & { since: number }) | undefined;

  constructor(
    private readonly nodes: NodeSearch,
    private readonly link: StoreLink,
    private readonly terms: LeaseTerms,
    private readonly runtime: Pick<Runtime, 'host' | 'emit'>,
  ) {}

  /**
   * A node to claim. If there is none yet, it waits a little and resolves to `undefined`.
   *
   * @throws LeaseError if waiting is no use.
   */
  async next(): Promise<Found | undefined> {
    const { terms } = this;
    const { host } = this.runtime;
    const askedAt = host.elapsed();
    const { free, soonest, unreadable } = await this.nodes.search();
    const skew = describeSkew(this.link.skewMs, terms.maxSkewMs);
    if (skew) throw new ClockSkewError(skew);
    if (free) return free;
    if (unreadable) throw unreadableRecord(nodeScope(terms), unreadable.key, unreadable.text);

    const blocker = soonest!;
    if (isExclusion(blocker)) throw this.excludedError(blocker);
    const freeInMs = blocker.ceiling - blocker.view.now + 1;
    if (this.nodes.candidates.fixed) {
      if (!this.watched) this.announceWait(blocker, freeInMs);
      if (this.isAbandoned(blocker, askedAt)) return blocker;
    } else {
      this.watched ??= { ...blocker, since: askedAt };
      const graceMs = Math.min(MAX_GRACE_MS, terms.timing.headroomMs);
      if (askedAt - this.watched.since + freeInMs > graceMs) throw this.noneFreeError(blocker);
    }
    await host.sleep(Math.ceil(Math.min(freeInMs, terms.timing.periodMs / 2, MAX_POLL_MS)));
    return undefined;
  }

  /** Every renewal changes the record, so one that stays the same for a lease is abandoned (C1). */
  private isAbandoned(found: Found, askedAt: number): boolean {
    const { watched } = this;
    const { ceiling, holder, view } = found;
    const sameFence = watched?.view.fence.until === view.fence.until;
    if (!sameFence || watched.ceiling !== ceiling || watched.holder !== holder) {
      const wasRenewed = sameFence && ceiling >= watched.ceiling && !isReleased(found);
      if (wasRenewed) throw this.nodeInUseError(found);
      this.watched = { ...found, since: this.runtime.host.elapsed() };
      return false;
    }
    if (askedAt - watched.since <= this.longestLeaseMs(found) + 1) return false;
    if (hasRoom(found, view, this.terms.structure.tickMs)) return true;
    throw this.stillReservedError(found);
  }

  private longestLeaseMs({ view }: Found): number {
    return Math.max(this.terms.timing.durationMs, view.fence.leaseMs);
  }

  private announceWait(found: Found, freeInMs: number): void {
    const { node, holder } = found;
    this.runtime.emit(
      'lease-waiting',
      `Node ${node} is still reserved by ${processOf(holder)}, which may have crashed. Waiting up to ${Math.min(freeInMs, this.longestLeaseMs(found))} ms for its lease to end. If every restart waits, as under nest start --watch, call app.enableShutdownHooks(), or outside Nest call close().`,
      { node },
    );
  }

  private noneFreeError({ node, ceiling, holder }: Found): LeaseError {
    return new LeaseError(
      `No node is free: all ${this.nodes.candidates.count} in namespace ${show(this.terms.namespace)} are reserved. ` +
        `The first lease to end is that of ${processOf(holder)} on node ${node}, at ${showTime(ceiling)}. ` +
        'To see who holds them, run: npx nestjs-snowflake-id nodes. ' +
        'Then close generators on shutdown (app.enableShutdownHooks()), run fewer of them, or widen SNOWFLAKE_LEASE_RANGE (or lease.range).',
    );
  }

  private excludedError({ node, holder }: Found): LeaseError {
    const { count, fixed } = this.nodes.candidates;
    const exclusion = `Node ${node} is excluded for ${show(processOf(holder))} in namespace ${show(this.terms.namespace)}`;
    return new LeaseError(
      `${exclusion}${count > 1 ? ', and so are all the other nodes that this service may lease' : ''}. ` +
        `${fixed ? 'Give this service another node, or leave node out to lease a free one' : 'Give this service another SNOWFLAKE_LEASE_RANGE (or lease.range)'}. ` +
        `If that issuer has stopped for good, run: npx nestjs-snowflake-id nodes include ${node}`,
    );
  }

  private nodeInUseError({ node, holder }: Found): LeaseError {
    const { maxNodes, name } = this.terms.structure;
    const advice =
      maxNodes === 1
        ? `Layout "${name}" has no node bits, so only one generator can run. Stop the other first.`
        : 'Leave node out to lease a free one, or give each generator its own node.';
    return new LeaseError(
      `Node ${node} is in use by ${processOf(holder)}, which is alive and renewing its lease. ${advice}`,
    );
  }

  private stillReservedError({ node, holder, ceiling }: Found): LeaseError {
    const hasOtherNodes = this.terms.structure.maxNodes > 1;
    const other = hasOtherNodes ? ', use another node, or leave node out to lease a free one' : '';
    return new LeaseError(
      `Node ${node} is reserved by ${processOf(holder)} until ${showTime(ceiling)}, which is more than one lease away. Start after that${other}.`,
    );
  }
}
