import { leaseTiming } from '../options/lease-timing.js';
import type { ResolvedOptions } from '../options/resolve-options.js';
import { showTime } from '../show.js';
import {
  digest,
  nodeScope,
  pinScope,
  readFence,
  unreadableRecord,
  writeFence,
  type FenceRecord,
} from './record.js';
import { ClockSkewError, describeSkew, StoreClock } from './store-clock.js';
import { UnknownOutcome, type StoreLink } from './store-link.js';

/** Node records, with the fence that covers the history in which they were read. */
export interface View {
  /** The store's clock, as far as it can be believed. */
  readonly now: number;
  readonly values: ReadonlyMap<string, string>;
  readonly fence: FenceRecord;
  /** No ceiling may be raised above this. */
  readonly limit: number;
}

const NO_FENCE: FenceRecord = {
  history: undefined,
  seenAt: 0,
  until: 0,
  leaseMs: 0,
  recentMs: 0,
  since: 0,
};
const MAX_ROUNDS = 8;

/**
 * Why no ID is issued twice when the store loses writes, as in a failover.
 *
 * No ceiling is raised above a `limit`, a little more than a lease away. So whatever was lost ends
 * before `until`, which whoever first sees the loss sets further away than that. Every claim then
 * starts above `until`, on any node. A holder goes on below it only if its record is intact and
 * its lease had not expired, so that no lost claim can have taken its node. A write counts only if
 * the history after it is the one that its fence was made for, so none slips in unfenced.
 *
 * Unlike a reservation, this relies on a clock: the store's must not go back across the loss.
 */
export class Fence {
  /** How often the store was seen to lose writes. */
  losses = 0;
  private record = NO_FENCE;
  private text: string | undefined;
  /** A loss is proven, and a fence that ends at or before this was raised too early to cover it. */
  private disproved = -1;
  private reported = 0;
  /** The longest lease as of the last view, in case a loss takes the record of it. */
  private knownLeaseMs = 0;
  private readonly clock: StoreClock;
  private readonly nodes: string;
  private readonly pins: string;
  private readonly key: string;

  constructor(
    private readonly options: ResolvedOptions,
    private readonly link: StoreLink,
  ) {
    this.clock = new StoreClock(options);
    this.nodes = nodeScope(options.namespace, options.structure);
    this.pins = pinScope(options.namespace);
    this.key = `fence:${options.structure.version}`;
  }

  /** The end of the latest fence in Unix ms, or 0. */
  get until(): number {
    return this.record.until;
  }

  /** Reads one node's record, or all. If writes may have been lost, it raises the fence first. */
  async view(node?: number): Promise<View> {
    const { fence: mode, timing } = this.options;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      // In this order the history is never older than the fence, so one loss raises it once.
      if (mode !== 'off') await this.refresh();
      const snapshot = await this.link.read(this.nodes, node?.toString());
      const { now, believed } = this.clock.read(snapshot);
      const next = mode === 'off' ? undefined : this.successor(snapshot.history, now, believed);
      if (!next) {
        this.report(now);
        this.knownLeaseMs = this.record.leaseMs;
        const limit = Math.max(now + timing.maxLeadMs, this.until + timing.pastFenceMs);
        return { now, values: snapshot.values, fence: this.record, limit };
      }
      // At a wrong time the fence would be too low, and yet pass for raised.
      if (next.until > this.until && !believed) {
        throw new ClockSkewError(describeSkew(this.options, snapshot.skewMs)!);
      }
      await this.link.compareAndSet(this.pins, this.key, this.text, writeFence(next));
    }
    throw new UnknownOutcome(`its history or fence changed ${MAX_ROUNDS} times in a row`);
  }

  /** Whether the store still has the history of `fence`. It is asked after a renewal. */
  async hasHistoryOf({ history }: FenceRecord, node: number): Promise<boolean> {
    if (!history) return true;
    const later = await this.link.read(this.nodes, String(node));
    return !later.history || digest(later.history) === history;
  }

  /** The same for a claim, which a wiped store accepts as readily: the fence must be there too. */
  async isStill(fence: FenceRecord, node: number): Promise<boolean> {
    return this.options.fence === 'off' || (await this.view(node)).fence.until === fence.until;
  }

  /** A write that was made behind `fence` is gone. The next view covers that. */
  proveLoss(fence: FenceRecord): void {
    if (this.options.fence === 'off') this.losses++;
    else this.disproved = Math.max(this.disproved, fence.until);
  }

  private async refresh(): Promise<void> {
    const text = (await this.link.read(this.pins, this.key)).values.get(this.key);
    const record = text === undefined ? NO_FENCE : readFence(text);
    if (!record) throw unreadableRecord(this.pins, this.key, text!);
    const expected = this.text !== undefined || this.options.fence === 'strict';
    if (record.until < this.until || (text === undefined && expected)) this.proveLoss(this.record);
    this.record = record;
    this.text = text;
  }

  /** The record that should stand in place of the present one, if that will not do. */
  private successor(
    seen: string | undefined,
    now: number,
    believed: boolean,
  ): FenceRecord | undefined {
    const { record } = this;
    const { durationMs } = this.options.timing;
    const history = seen ? digest(seen) : record.history;
    const recentMs = Math.max(record.recentMs, durationMs);
    const next = { ...record, history, recentMs, leaseMs: Math.max(record.leaseMs, durationMs) };
    if (record.until <= this.disproved || history !== (record.history ?? history)) {
      const leaseMs = Math.max(next.leaseMs, this.knownLeaseMs);
      const { fenceMs, pastFenceMs } = leaseTiming(leaseMs);
      const until = Math.max(now + fenceMs, Math.max(record.until, this.disproved) + pastFenceMs);
      return { ...next, seenAt: Math.max(now, record.seenAt), until, leaseMs };
    }
    // A store that tells no history needs no record until it loses a write.
    if (!history && !this.text) return undefined;
    // Only ceilings raised since `since` can still stand, so a lease unused since then is forgotten.
    const isOld = believed && now > Math.max(record.since, record.until) + 2 * record.leaseMs;
    if (isOld && record.leaseMs > durationMs) {
      return { ...next, leaseMs: recentMs, recentMs: durationMs, since: now };
    }
    return writeFence(next) === this.text ? undefined : next;
  }

  private report(now: number): void {
    const { until } = this;
    // A fence that ended before this generator started is no news.
    const isNews = this.reported === 0 ? until > now : until > this.reported;
    this.reported = Math.max(this.reported, until, 1);
    if (!isNews) return;
    this.losses++;
    this.options.emit(
      'store-fenced',
      `The store may have lost writes, as in a failover, so the time up to ${showTime(until)} is fenced off on every node. Until then, IDs from a newly claimed node have timestamps ahead of the clock.`,
    );
  }
}
