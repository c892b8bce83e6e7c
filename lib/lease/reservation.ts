import type { Host } from '../host.js';
import { raisedAt } from './fence-changes.js';
import type { Fence, View } from './fence.js';
import {
  isExclusion,
  isHeldBy,
  newHolder,
  nodeScope,
  processOf,
  readRecord,
  recordOf,
  releasedBy,
  writeRecord,
  type FenceRecord,
  type NodeRecord,
} from './record.js';
import { UnknownOutcome, type StoreLink } from './store-link.js';
import type { LeaseTerms } from './terms.js';

/** The time in (floor, ceiling] on one node, which belongs to one holder. */
export interface Span extends NodeRecord {
  readonly node: number;
  /** The ceiling that the claim found, or the end of the fence if that is later. */
  readonly floor: number;
  /** The host and process of the holder that the claim replaced. */
  readonly predecessor: string;
  /** The time from here to the ceiling is the reserve, which is kept for an outage of the store. */
  readonly reserveStart: number;
  /** Until then by the store's clock, nobody takes the node. */
  readonly expiresAt: number;
  /** The fence that stood when the ceiling was written. */
  readonly fence: FenceRecord;
}

/** What issues IDs from a span. */
export interface Issuer {
  /** The start of the last tick that it has used or kept, in Unix ms, or 0. */
  lastUsed(): number;
  /** Issue from this span, and no other, from now on. */
  moveTo(span: Span): void;
  /** Another holder may be using the span after `time`, so refuse every later tick. */
  giveUpAfter(time: number): void;
}

/** A node to claim, and the view in which it looked free. */
export interface Offer {
  readonly node: number;
  readonly view: View;
}

/** Why a holder may no longer raise its record. The first three prove that writes were lost. */
export type Loss = 'vanished' | 'fallen' | 'takenEarly' | 'taken' | 'lapsed' | 'unreadable';

const MAX_WRITE_ROUNDS = 3;
const MAX_ATTEMPTS_KEPT = 64;

/**
 * Claims, renews and releases a node's record. docs/reviewers/protocol.md has the rules that are cited here,
 * and the argument for why no ID is issued twice.
 *
 * In short: a holder raises the record's ceiling by compare-and-set before it uses the time under
 * it, and uses only the time that it raised the ceiling over. A release lowers the ceiling, but only
 * over time that the holder has not used and never will. So no two holders use the same tick.
 */
export class Reservation {
  /** Changes only when the store has acknowledged a write. */
  span: Span | undefined;
  /** Set by `release`. No claim or renewal counts after it. */
  isReleased = false;
  /** Claims that were sent, and may have been stored. */
  private attempts: Span[] = [];
  /** The latest claim's write, which may be on its way. */
  private claiming: Promise<boolean> | undefined;
  /** The last span whose record was seen to have another holder. */
  private taken: Span | undefined;
  private renewals = 0;

  constructor(
    private readonly link: StoreLink,
    private readonly fence: Fence,
    private readonly issuer: Issuer,
    private readonly terms: LeaseTerms,
    private readonly host: Host,
  ) {}

  /** Starts a new span on the node (C2 to C5). False if another write or a loss came in between. */
  async claim({ node, view }: Offer): Promise<boolean> {
    const found = view.values.get(String(node));
    const record = recordOf(found)!;
    const earlier = this.attemptIn(record);
    const floor = Math.max(earlier?.floor ?? record.ceiling, view.fence.until);
    const predecessor = earlier?.predecessor ?? processOf(record.holder);
    // Each attempt has a new token. Otherwise an older attempt's record could get this one's floor.
    const holder = newHolder(this.host);
    const attempt = this.raised({ node, floor, predecessor, holder }, 0, view);
    this.attempts = [...this.attempts.slice(-MAX_ATTEMPTS_KEPT), attempt];
    this.claiming = this.write(node, found, attempt);
    if (!(await this.claiming)) return false;
    return (await this.fence.isFenceUnchanged(view.fence, node)) && this.hold(attempt);
  }

  /**
   * The node of the last attempt, if that or an earlier attempt shows in its record. A write that
   * was not acknowledged may be on no replica, so it does not count, and must be made again (I3, C6).
   */
  async unfinishedClaim(): Promise<Offer | undefined> {
    const node = this.attempts.at(-1)?.node;
    if (node === undefined) return undefined;
    const view = await this.fence.view(node);
    return this.attemptIn(recordOf(view.values.get(String(node)))) && { node, view };
  }

  /** Raises the ceiling, or says why this holder may no longer do so (R1 to R4). */
  async renew(): Promise<Loss | undefined> {
    const span = this.span!;
    for (let round = 0; round < MAX_WRITE_ROUNDS; round++) {
      const view = await this.fence.view(span.node);
      if (this.isReleased) return undefined;
      const found = view.values.get(String(span.node));
      if (found === undefined) return 'vanished';
      const record = readRecord(found);
      if (!record) return 'unreadable';
      if (!isHeldBy(record, span)) {
        // The other holder may have raised a fence after this view had read it, so look once more.
        const mayMissFence = span !== this.taken && view.fence.until === span.fence.until;
        if (mayMissFence && round === 0) continue;
        return this.yieldTo(record, span, view);
      }
      if (record.ceiling < span.ceiling || span === this.taken) return 'fallen';
      if (this.hasLapsed(span, view)) return 'lapsed';

      const raised = this.raised(span, record.ceiling, view);
      // Every renewal must change the record. One that stays the same looks abandoned to others.
      const count = raised.ceiling === record.ceiling ? (++this.renewals).toString(16) : '';
      const next = { ceiling: raised.ceiling, holder: count + span.holder };
      if (!(await this.write(span.node, found, next))) continue;
      if (await this.fence.confirmsRenewal(view.fence, span.node, span.expiresAt))
        return void this.hold(raised);
    }
    throw new UnknownOutcome(`it refused ${MAX_WRITE_ROUNDS} renewals in a row`);
  }

  /** Gives back the time after `issuer.lastUsed()`. The issuer must never go past that (L1 to L3). */
  async release(): Promise<void> {
    this.isReleased = true;
    if (this.span) await this.lower(this.span);
    await this.claiming?.catch(() => false);
    for (const attempt of this.attempts) await this.lower(attempt);
  }

  /** The record has another holder. Says why (R1), and gives up what is no longer safe (R6). */
  private yieldTo(other: NodeRecord, span: Span, view: View): Loss {
    // A claim starts at the ceiling that it finds, so a lower ceiling means that ours was lost.
    const hasFallen = other.ceiling < span.ceiling;
    if (hasFallen && this.isEarlierHolder(other, span, view)) return 'fallen';
    const isFirstSight = span !== this.taken;
    this.taken = span;
    if (!hasFallen && view.now >= span.expiresAt) return 'taken';
    if (isFirstSight) {
      this.issuer.giveUpAfter(this.startedPastFence(other, span, view) ? view.fence.until : 0);
    }
    return 'takenEarly';
  }

  /** Whether the loss has only brought back a record from before our claim, which is no rival. */
  private isEarlierHolder(other: NodeRecord, span: Span, { now }: View): boolean {
    const isPast = other.ceiling <= Math.max(span.floor, now);
    return isPast || processOf(other.holder) === span.predecessor;
  }

  /**
   * Whether a new fence already stood when `other` claimed the node. A holder that claimed before the
   * fence also gets past it in time, but its ceiling is then only a lease ahead of the clock.
   */
  private startedPastFence(other: NodeRecord, span: Span, { fence, now }: View): boolean {
    const isOthersFence = fence.until > span.fence.until && !this.fence.isOwn(fence);
    if (!isOthersFence || isExclusion(other)) return false;
    return other.ceiling > Math.max(fence.until, now + fence.leaseMs);
  }

  /**
   * Whether another holder's claim on the node may have been lost, although the record is intact (R2).
   * That can be so if the lease ran out before the loss. It can also be so if this holder has missed
   * a fence: one loss can take its renewal, a second one the other's claim, and a delayed copy of the
   * renewal can then restore the record. A missed fence leaves `seenAt` later than the lease's end.
   */
  private hasLapsed(span: Span, { fence, now, storeNow }: View): boolean {
    const { maxSkewMs } = this.terms;
    const hasMissedNone = fence.seenAt === span.fence.until;
    // Then `seenAt` is not the time of the loss, which came before now and before the raise.
    // Others go by the store's clock, so it counts even if this holder does not trust it.
    const lossTime = hasMissedNone ? Math.max(now, storeNow, raisedAt(fence)) : fence.seenAt;
    const wasFree = span.expiresAt < lossTime + maxSkewMs;
    return wasFree && fence.until !== span.fence.until;
  }

  private async lower(span: Span): Promise<void> {
    // Time under the floor belongs to earlier holders, who may still be using it.
    const ceiling = Math.max(span.floor, this.issuer.lastUsed());
    for (let round = 0; round < MAX_WRITE_ROUNDS; round++) {
      const found = await this.link.readOne(nodeScope(this.terms), String(span.node));
      if (!isHeldBy(recordOf(found), span)) return;
      if (await this.write(span.node, found, { ceiling, holder: releasedBy(span) })) return;
    }
    throw new UnknownOutcome(`it refused ${MAX_WRITE_ROUNDS} releases in a row`);
  }

  private attemptIn(record: NodeRecord | undefined): Span | undefined {
    return this.attempts.find((attempt) => isHeldBy(record, attempt));
  }

  /** The span to ask for: a lease past the clock and well past the IDs, but within the limit (C3). */
  private raised(
    span: Pick<Span, 'node' | 'floor' | 'predecessor' | 'holder'>,
    least: number,
    view: View,
  ): Span {
    const { durationMs, headroomMs, reserveMs } = this.terms.timing;
    const used = Math.max(span.floor, this.issuer.lastUsed());
    const goal = Math.min(Math.max(view.now + durationMs, used + headroomMs), view.limit);
    const ceiling = Math.max(goal, span.floor, least);
    const expiresAt = Math.min(ceiling, view.now + durationMs);
    return { ...span, ceiling, reserveStart: ceiling - reserveMs, expiresAt, fence: view.fence };
  }

  private write(node: number, expected: string | undefined, next: NodeRecord): Promise<boolean> {
    const scope = nodeScope(this.terms);
    return this.link.compareAndSet(scope, String(node), expected, writeRecord(next));
  }

  private hold(span: Span): boolean {
    if (this.isReleased) return false;
    this.span = span;
    this.attempts = [];
    this.issuer.moveTo(span);
    return true;
  }
}
