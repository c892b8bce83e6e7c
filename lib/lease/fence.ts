import type { Runtime } from '../host.js';
import {
  forEmptyStore,
  isForEmptyStore,
  isTooShortFor,
  raisedFence,
  withLease,
  withoutOldLease,
} from './fence-changes.js';
import { updateIdentity } from './identity.js';
import {
  describeFence,
  emptyCounterError,
  longLeaseError,
  TooManyFences,
  type Cover,
} from './loss-messages.js';
import { wasUsedWithoutFence } from './pin.js';
import {
  digest,
  fenceKey,
  nodeScope,
  pinScope,
  readFence,
  unreadableRecord,
  writeFence,
  type FenceRecord,
} from './record.js';
import { ClockSkewError, describeSkew, StoreClock } from './store-clock.js';
import { UnknownOutcome, type Snapshot, type StoreLink } from './store-link.js';
import type { LeaseTerms, Place } from './terms.js';
import { leaseTiming } from './timing.js';

/** Node records, together with a fence that covers every loss that was known when they were read. */
export interface View {
  /** The store's clock, or an estimate if its reading is not trusted. */
  readonly now: number;
  /** That reading, trusted or not. */
  readonly storeNow: number;
  readonly values: ReadonlyMap<string, string>;
  readonly fence: FenceRecord;
  /** No ceiling may be raised above this (F4). */
  readonly limit: number;
}

/** A command writes only to raise the fence (X5). Unless forced, it distrusts a long lease (F7). */
export type FenceUser = 'generator' | 'command' | 'forced command';

const NO_FENCE: FenceRecord = {
  history: undefined,
  seenAt: 0,
  until: 0,
  leaseMs: 0,
  recentMs: 0,
  since: 0,
};
const MAX_ROUNDS = 10;
const MAX_USUAL_LEASE_MS = 600_000;

/** The fence as the store has it. `text` is undefined if it has none. This only reads. */
export async function loadFence(
  link: StoreLink,
  place: Place,
): Promise<{ record: FenceRecord; text: string | undefined }> {
  const text = await link.readOne(pinScope(place), fenceKey(place));
  const record = text === undefined ? NO_FENCE : readFence(text);
  if (!record) throw unreadableRecord(pinScope(place), fenceKey(place), text!);
  return { record, text };
}

/** Whether the store has another history than the one that `fence` was written in. */
export function hasHistoryChanged(fence: FenceRecord, { history }: Snapshot): boolean {
  return Boolean(fence.history && history) && digest(history!) !== fence.history;
}

/** A history or an identity that is missing is no change. */
function differ(earlier: string | undefined, later: string | undefined): boolean {
  return Boolean(earlier && later) && earlier !== later;
}

/**
 * Keeps IDs unique when the store loses writes, as in a failover. The first generator to see a loss
 * marks the near future as used on every node, so that new claims start after all that was lost.
 * docs/reviewers/protocol.md has the rules that are cited here, and why they are enough.
 */
export class Fence {
  /** How often the store was seen to lose writes. */
  losses = 0;
  private record = NO_FENCE;
  private text: string | undefined;
  /** The end of the latest fence under which a write is known to be lost, or -1. */
  private lostUnder = -1;
  /** The end of the last fence that this generator tried to raise. */
  private ownUntil = -1;
  /** The end of the latest fence under which a loss is known to have had no cover, or -1. */
  private uncoveredUnder = -1;
  /** The end of the last fence that was reported, once there has been a view. */
  private reportedUntil: number | undefined;
  /** What the last view showed, in case a loss takes the records of it. */
  private known: { fence: FenceRecord; now: number; history?: string; identity?: string } = {
    fence: NO_FENCE,
    now: Infinity,
  };
  /** The table's identity, if the identity record is known to have it. */
  private recordedIdentity: string | undefined;
  private readonly clock: StoreClock;

  constructor(
    private readonly link: StoreLink,
    private readonly terms: LeaseTerms,
    private readonly runtime: Runtime,
    private readonly user: FenceUser = 'generator',
  ) {
    this.clock = new StoreClock(terms.maxSkewMs, runtime);
  }

  /** The end of the latest fence in Unix ms, or 0. */
  get until(): number {
    return this.record.until;
  }

  /** What is known of the cover for losses since a write that was made while `fence` stood. */
  coverSince(fence: FenceRecord): Cover {
    if (this.uncoveredUnder >= fence.until) return 'broken';
    return this.record.history === undefined ? 'none' : 'failovers';
  }

  /** Reads one node's record, or all. If writes may have been lost, it raises the fence first (F1). */
  async view(node?: number): Promise<View> {
    const { link, terms } = this;
    const isOn = terms.fenceMode !== 'off';
    for (let round = 0; round < MAX_ROUNDS; round++) {
      // The fence is read first. The other way round, a newer fence could pass for another loss.
      if (isOn) await this.refresh();
      const snapshot = await link.read(nodeScope(terms), node?.toString());
      const { now, isTrusted } = this.clock.read(snapshot);
      if (!isOn) return this.accept(snapshot, now);
      this.compareWithLastView(snapshot);
      if (snapshot.identity && snapshot.identity !== this.recordedIdentity) {
        await this.recordIdentity();
        continue;
      }
      const next = this.neededRecord(snapshot, now, isTrusted);
      if (!next) return this.accept(snapshot, now);
      if (next.until > this.until) {
        // From a wrong time, the fence could end too soon, and nobody would raise it again (F6).
        if (!isTrusted) throw new ClockSkewError(describeSkew(snapshot.skewMs, terms.maxSkewMs)!);
        this.checkLength(next, now);
        this.ownUntil = next.until;
      }
      await link.compareAndSet(pinScope(terms), fenceKey(terms), this.text, writeFence(next));
    }
    throw new UnknownOutcome(`its history or fence changed ${MAX_ROUNDS} times in a row`);
  }

  /** Raises the fence as if a loss had been seen, for a loss that only the operator knows of (F7). */
  async raiseByHand(): Promise<View> {
    for (let round = 0; round < MAX_ROUNDS; round++) {
      await this.refresh();
      this.noteLoss(this.record);
      const view = await this.view(0);
      // A fence that a replica raised meanwhile may be for a shorter lease than the operator's.
      if (this.isOwn(view.fence)) return view;
    }
    throw new UnknownOutcome(`its fence changed ${MAX_ROUNDS} times in a row`);
  }

  /** A write that was made while `fence` stood is gone. The next view raises a later one (F2). */
  noteLoss(fence: FenceRecord): void {
    if (this.terms.fenceMode === 'off') this.losses++;
    else this.lostUnder = Math.max(this.lostUnder, fence.until);
  }

  isOwn(fence: FenceRecord): boolean {
    return fence.until === this.ownUntil;
  }

  /**
   * Whether a renewal counts: the history and the table must be those of its view (R4). If the lease
   * had expired, a restore may have undone another holder's claim, so the fence must be the same too.
   */
  async confirmsRenewal(fence: FenceRecord, node: number, expiresAt: number): Promise<boolean> {
    if (this.terms.fenceMode === 'off') return true;
    const later = await this.link.read(nodeScope(this.terms), String(node));
    if (hasHistoryChanged(fence, later)) return false;
    if (differ(this.known.identity, later.identity)) return false;
    if (later.now + this.terms.maxSkewMs <= expiresAt) return true;
    return (await loadFence(this.link, this.terms)).record.until === fence.until;
  }

  /** Whether a claim counts: no loss may have come between its view and its write (C5). */
  async isFenceUnchanged(fence: FenceRecord, node: number): Promise<boolean> {
    return this.terms.fenceMode === 'off' || (await this.view(node)).fence.until === fence.until;
  }

  private async refresh(): Promise<void> {
    const { record, text } = await loadFence(this.link, this.terms);
    const isGone = text === undefined && (this.text !== undefined || (await this.mayBeWiped()));
    if (record.until < this.until || isGone) this.noteLoss(this.record);
    // A later fence that took ours into account has a `seenAt` at or after the end of ours (F3).
    const { fence, now } = this.known;
    const isForgotten = record.until !== fence.until && record.seenAt < fence.until;
    if (isForgotten && fence.until >= now) this.uncoveredUnder = fence.until;
    // A loss may have taken the identity record too.
    if (record.until !== this.until) this.recordedIdentity = undefined;
    this.record = record;
    this.text = text;
  }

  /** Whether a fence record that this generator has never seen counts as lost (F2, P2). */
  private async mayBeWiped(): Promise<boolean> {
    const { link, terms } = this;
    if (terms.fenceMode !== 'strict' || this.lostUnder >= 0) return false;
    if (await wasUsedWithoutFence(link, terms)) return false;
    // A fence would make a new counter skip most of its values for good, so the operator decides (B4).
    if (!terms.structure.timestamp) throw emptyCounterError(terms.structure);
    return true;
  }

  /** Finds a loss that the records hide, because a generator has written them anew since (F2). */
  private compareWithLastView(snapshot: Snapshot): void {
    const { known, record } = this;
    const hasNewHistory = differ(known.history, snapshot.history);
    if (hasNewHistory || differ(known.identity, snapshot.identity)) this.noteLoss(known.fence);
    const wasHidden = this.text !== undefined && !hasHistoryChanged(record, snapshot);
    if (hasNewHistory && wasHidden && record.until <= known.fence.until) {
      this.uncoveredUnder = known.fence.until;
    }
  }

  /** One step of F8. Once the identity record is up to date, it says which fence is too old. */
  private async recordIdentity(): Promise<void> {
    const { link, terms } = this;
    const readFenceAgain = async (): Promise<FenceRecord> => (await loadFence(link, terms)).record;
    const found = await updateIdentity(link, terms, readFenceAgain);
    if (!found) return;
    this.lostUnder = Math.max(this.lostUnder, found.least - 1);
    this.recordedIdentity = found.identity;
  }

  /** A fence cannot be taken back, so one that is too long is not raised (F7, F9). */
  private checkLength(next: FenceRecord, now: number): void {
    const { durationMs } = this.terms.timing;
    const isUnusual = durationMs > Math.max(MAX_USUAL_LEASE_MS, this.record.leaseMs);
    if (isUnusual && this.user === 'command') throw longLeaseError(durationMs);
    const fitsAt = next.until - leaseTiming(next.leaseMs).maxFenceMs;
    if (fitsAt > now) throw new TooManyFences(fitsAt);
  }

  /** The record to store before any node record is used, if the present one will not do (F2, F5). */
  private neededRecord(
    snapshot: Snapshot,
    now: number,
    isTrusted: boolean,
  ): FenceRecord | undefined {
    const { record } = this;
    const { durationMs } = this.terms.timing;
    const history = snapshot.history ? digest(snapshot.history) : record.history;
    const current = withLease({ ...record, history }, durationMs);
    const isTooShort = isTooShortFor(record, Math.max(durationMs, this.known.fence.leaseMs), now);
    if (isTooShort || record.until <= this.lostUnder || hasHistoryChanged(record, snapshot)) {
      const leaseMs = Math.max(current.leaseMs, this.known.fence.leaseMs);
      const next = raisedFence(
        { ...current, leaseMs },
        now,
        Math.max(record.until, this.lostUnder),
      );
      const isFirstSight = !this.text && this.reportedUntil === undefined;
      return isFirstSight && this.terms.fenceMode === 'strict' ? forEmptyStore(next) : next;
    }
    if (this.user !== 'generator') return undefined;
    // A store that tells no history needs no record until it loses a write, except under 'strict'.
    if (!history && !this.text && this.terms.fenceMode !== 'strict') return undefined;
    const next = isTrusted ? withoutOldLease(current, now, durationMs) : current;
    return writeFence(next) === this.text ? undefined : next;
  }

  private accept({ values, history, identity, now: storeNow }: Snapshot, now: number): View {
    const { maxLeadMs, pastFenceMs } = this.terms.timing;
    this.report(now);
    this.known = {
      fence: this.record,
      now,
      history: history || this.known.history,
      identity: identity || this.known.identity,
    };
    const limit = Math.max(now + maxLeadMs, this.until + pastFenceMs);
    return { now, storeNow, values, fence: this.record, limit };
  }

  private report(now: number): void {
    const { until, record } = this;
    const wasEmpty = this.reportedUntil === undefined && isForEmptyStore(record);
    // A fence that ended before this generator started is no news.
    const isNews = until > (this.reportedUntil ?? now);
    this.reportedUntil = Math.max(this.reportedUntil ?? 0, until);
    if (!isNews) return;
    this.losses++;
    this.runtime.emit('store-fenced', describeFence(this.terms.structure, record, now, wasEmpty));
  }
}
