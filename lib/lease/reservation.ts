import type { ResolvedOptions } from '../options/resolve-options.js';
import type { Fence, View } from './fence.js';
import {
  isHeldBy,
  newHolder,
  nodeScope,
  readRecord,
  recordOf,
  releasedBy,
  writeRecord,
  type FenceRecord,
  type NodeRecord,
} from './record.js';
import { UnknownOutcome, type StoreLink } from './store-link.js';

/** The time in (floor, ceiling] on one node, which is this holder's alone, for good. */
export interface Span extends NodeRecord {
  readonly node: number;
  /** The ceiling that the claim found, or the end of the fence if that is later. */
  readonly floor: number;
  /** Until then by the store's clock, nobody takes the node. */
  readonly expiresAt: number;
  /** The fence behind which the ceiling was written. */
  readonly fence: FenceRecord;
}

/** What issues IDs from a span. */
export interface Issuer {
  /** The start of the last tick that it has used or kept, in Unix ms, or 0. */
  lastUsed(): number;
  /** Issue from this span, and no other, from now on. */
  moveTo(span: Span): void;
}

/** A node that has no holder, or one that has released it or let its lease expire. */
export interface Offer {
  readonly node: number;
  readonly view: View;
}

/** Why a record is no longer its holder's to raise. The first three prove that writes were lost. */
export type Loss = 'vanished' | 'fallen' | 'takenEarly' | 'taken' | 'lapsed' | 'unreadable';

const MAX_CLAIM_ROUNDS = 64;
const MAX_WRITE_ROUNDS = 3;
const MAX_ATTEMPTS_KEPT = 64;

/**
 * Why no ID is issued twice.
 *
 * A node's record has a ceiling. A holder raises it by compare-and-set before it uses the time
 * under it, and issues only ticks that start in the span that it raised it over. A ceiling falls
 * only when its holder has stopped for good, and then only over time that the holder never used.
 * So the used parts of a node's spans never overlap. No clock or timer is part of this argument.
 *
 * Only a write that the store acknowledges counts. One that fails or returns false may still show
 * in a read, and yet be on no replica, so it is written again. `Fence` has the argument for a
 * store that loses what it did acknowledge.
 */
export class Reservation {
  /** Changes only on the store's word. Never taken away: what was reserved stays reserved. */
  span: Span | undefined;
  /** Claims that were sent, and may have been stored. */
  private attempts: Span[] = [];
  /** The latest claim's write, which may be on its way. */
  private claiming: Promise<boolean> | undefined;
  /** A span whose record another holder has had. */
  private taken: Span | undefined;
  private renewals = 0;
  private stopped = false;
  private readonly scope: string;

  constructor(
    private readonly options: ResolvedOptions,
    private readonly link: StoreLink,
    private readonly fence: Fence,
    private readonly issuer: Issuer,
  ) {
    this.scope = nodeScope(options.namespace, options.structure);
  }

  /** Starts a new span on a node that `find` offers. Resolves to false if it offers none. */
  async claim(find: () => Promise<Offer | undefined>): Promise<boolean> {
    for (let round = 0; round < MAX_CLAIM_ROUNDS; round++) {
      if (this.stopped) return false;
      const offer = (await this.unfinishedClaim()) ?? (await find());
      if (!offer || this.stopped) return false;
      const { node, view } = offer;
      const found = view.values.get(String(node));
      const record = recordOf(found)!;
      const floor = Math.max(this.attemptIn(record)?.floor ?? record.ceiling, view.fence.until);
      // With a token from an earlier attempt, a record could pass for this one and get its floor.
      const attempt = this.raised({ node, floor, holder: newHolder(this.options.host) }, 0, view);
      this.attempts = [...this.attempts.slice(-MAX_ATTEMPTS_KEPT), attempt];
      this.claiming = this.write(node, found, attempt);
      if (!(await this.claiming)) continue;
      if (await this.fence.isStill(view.fence, node)) return this.hold(attempt);
    }
    throw new UnknownOutcome(`it refused ${MAX_CLAIM_ROUNDS} claims in a row`);
  }

  /** Raises the ceiling, or says why the record is no longer this holder's to raise. */
  async renew(): Promise<Loss | undefined> {
    const span = this.span!;
    for (let round = 0; round < MAX_WRITE_ROUNDS; round++) {
      const view = await this.fence.view(span.node);
      if (this.stopped) return undefined;
      const found = view.values.get(String(span.node));
      if (found === undefined) return 'vanished';
      const record = readRecord(found);
      if (!record) return 'unreadable';
      // Whoever takes a node starts at its ceiling, so a lower one is a lost write under any name.
      if (record.ceiling < span.ceiling) return 'fallen';
      if (!isHeldBy(record, span)) {
        this.taken = span;
        return view.now < span.expiresAt ? 'takenEarly' : 'taken';
      }
      if (span === this.taken) return 'fallen';
      // A claim that was lost may have taken the node, if it could be had before the loss was seen.
      const mayBeTaken = span.expiresAt < view.fence.seenAt + this.options.maxSkewMs;
      if (mayBeTaken && view.fence.until !== span.fence.until) return 'lapsed';

      const raised = this.raised(span, record.ceiling, view);
      // A record that never changes looks abandoned, and writing it again waits for no replica.
      const count = raised.ceiling === record.ceiling ? (++this.renewals).toString(16) : '';
      const next = { ceiling: raised.ceiling, holder: count + span.holder };
      if (!(await this.write(span.node, found, next))) continue;
      if (await this.fence.hasHistoryOf(view.fence, span.node)) return void this.hold(raised);
    }
    throw new UnknownOutcome(`it refused ${MAX_WRITE_ROUNDS} renewals in a row`);
  }

  /** Gives back the time after the last tick used. The issuer never goes past that again. */
  async release(): Promise<void> {
    this.stopped = true;
    if (this.span) await this.lower(this.span);
    await this.claiming?.catch(() => false);
    for (const attempt of this.attempts) await this.lower(attempt);
  }

  private async lower(span: Span): Promise<void> {
    const key = String(span.node);
    // Time under the floor belongs to earlier holders, who may be using it still.
    const ceiling = Math.max(span.floor, this.issuer.lastUsed());
    for (let round = 0; round < MAX_WRITE_ROUNDS; round++) {
      const found = (await this.link.read(this.scope, key)).values.get(key);
      if (!isHeldBy(recordOf(found), span)) return;
      if (await this.write(span.node, found, { ceiling, holder: releasedBy(span) })) return;
    }
    throw new UnknownOutcome(`it refused ${MAX_WRITE_ROUNDS} releases in a row`);
  }

  /** The node of the last attempt, if an attempt shows in its record. */
  private async unfinishedClaim(): Promise<Offer | undefined> {
    const node = this.attempts.at(-1)?.node;
    if (node === undefined) return undefined;
    const view = await this.fence.view(node);
    return this.attemptIn(recordOf(view.values.get(String(node)))) && { node, view };
  }

  private attemptIn(record: NodeRecord | undefined): Span | undefined {
    return this.attempts.find((attempt) => isHeldBy(record, attempt));
  }

  /** The span to ask for: a lease past the clock and well past the IDs, as far as the limit allows. */
  private raised(span: Pick<Span, 'node' | 'floor' | 'holder'>, least: number, view: View): Span {
    const { durationMs, headroomMs } = this.options.timing;
    const used = Math.max(span.floor, this.issuer.lastUsed());
    const goal = Math.min(Math.max(view.now + durationMs, used + headroomMs), view.limit);
    const ceiling = Math.max(goal, span.floor, least);
    const expiresAt = Math.min(ceiling, view.now + durationMs);
    return { ...span, ceiling, expiresAt, fence: view.fence };
  }

  private write(node: number, expected: string | undefined, next: NodeRecord): Promise<boolean> {
    return this.link.compareAndSet(this.scope, String(node), expected, writeRecord(next));
  }

  private hold(span: Span): boolean {
    if (this.stopped) return false;
    this.span = span;
    this.attempts = [];
    this.issuer.moveTo(span);
    return true;
  }
}
