import type { ResolvedOptions } from '../options/resolve-options.js';
import {
  newHolder,
  nodeScope,
  readRecord,
  recordOf,
  writeRecord,
  type NodeRecord,
} from './record.js';
import { UnknownOutcome, type Snapshot, type StoreLink } from './store-link.js';

/** The time in (floor, ceiling] on one node, which is this holder's alone, for good. */
export interface Span extends NodeRecord {
  readonly node: number;
  /** The ceiling that the claim found. */
  readonly floor: number;
}

/** What issues IDs from a span. */
export interface Issuer {
  /** The start of the last tick used, in Unix ms, or 0. */
  lastUsed(): number;
  /** Issue from this span, and no other, from now on. */
  moveTo(span: Span): void;
}

/** Picks a node whose record is absent or readable, or none. It affects liveness, never safety. */
export type Choose = (snapshot: Snapshot) => number | undefined;

export type Loss = 'taken' | 'vanished' | 'fallen' | 'unreadable';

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
 * A write that fails, times out or returns false may still have happened, or may happen later.
 * Its outcome is learnt by reading again.
 */
export class Reservation {
  /** Changes only on the store's word. Never taken away: what was reserved stays reserved. */
  span: Span | undefined;
  /** Claims that were sent, and may have been stored. */
  private attempts: Span[] = [];
  /** The latest claim's write, which may be on its way. */
  private claiming: Promise<boolean> | undefined;
  private stopped = false;
  private readonly scope: string;

  constructor(
    private readonly options: ResolvedOptions,
    private readonly link: StoreLink,
    private readonly issuer: Issuer,
  ) {
    this.scope = nodeScope(options.namespace, options.structure);
  }

  /** Starts a new span on a node that `choose` picks. Resolves to false if it picks none. */
  async claim(choose: Choose): Promise<boolean> {
    for (let round = 0; round < MAX_CLAIM_ROUNDS; round++) {
      const snapshot = await this.link.read(this.scope);
      if (this.stopped) return false;
      const stored = this.attempts.find((attempt) => mine(attempt, snapshot));
      if (stored) return this.hold(stored);

      const node = choose(snapshot);
      if (node === undefined) return false;
      const found = snapshot.values.get(String(node));
      const floor = recordOf(found)!.ceiling;
      // With a token from an earlier attempt, a record could pass for this one and get its floor.
      const holder = newHolder(this.options.host);
      const attempt = { node, floor, ceiling: Math.max(floor, this.goal(snapshot.now)), holder };
      this.attempts = [...this.attempts.slice(-MAX_ATTEMPTS_KEPT), attempt];
      this.claiming = this.write(found, attempt);
      if (await this.claiming) return this.hold(attempt);
    }
    throw new UnknownOutcome(`it refused ${MAX_CLAIM_ROUNDS} claims in a row`);
  }

  /** Raises the ceiling, or says why the record is no longer this holder's to raise. */
  async renew(): Promise<Loss | undefined> {
    const span = this.span!;
    for (let round = 0; round < MAX_WRITE_ROUNDS; round++) {
      const snapshot = await this.link.read(this.scope, String(span.node));
      if (this.stopped) return undefined;
      const found = snapshot.values.get(String(span.node));
      if (found === undefined) return 'vanished';
      const record = readRecord(found);
      if (!record) return 'unreadable';
      // Whoever takes a node starts at its ceiling, so a lower one is a lost write under any name.
      if (record.ceiling < this.span!.ceiling) return 'fallen';
      if (record.holder !== span.holder) return 'taken';
      if (record.ceiling > this.span!.ceiling) this.hold({ ...span, ceiling: record.ceiling });

      const raised = { ...span, ceiling: Math.max(record.ceiling, this.goal(snapshot.now)) };
      if (raised.ceiling === record.ceiling) return undefined;
      if (await this.write(found, raised)) return void this.hold(raised);
    }
    throw new UnknownOutcome(`it refused ${MAX_WRITE_ROUNDS} renewals in a row`);
  }

  /** Gives back the time after the last tick used. The issuer has stopped, and never starts again. */
  async release(): Promise<void> {
    const lastUsed = this.issuer.lastUsed();
    this.stopped = true;
    if (this.span) await this.lower(this.span, lastUsed);
    await this.claiming?.catch(() => false);
    for (const attempt of this.attempts) await this.lower(attempt, lastUsed);
  }

  private async lower(span: Span, lastUsed: number): Promise<void> {
    // Time under the floor belongs to earlier holders, who may be using it still.
    const ceiling = Math.max(span.floor, lastUsed);
    for (let round = 0; round < MAX_WRITE_ROUNDS; round++) {
      const record = mine(span, await this.link.read(this.scope, String(span.node)));
      if (!record || record.ceiling <= ceiling) return;
      if (await this.write(writeRecord(record), { ...span, ceiling })) return;
    }
    throw new UnknownOutcome(`it refused ${MAX_WRITE_ROUNDS} releases in a row`);
  }

  /** The ceiling to ask for, given the store's clock. */
  private goal(storeNow: number): number {
    const { durationMs, headroomMs } = this.options.timing;
    return Math.max(storeNow + durationMs, this.issuer.lastUsed() + headroomMs);
  }

  private write(expected: string | undefined, next: Span): Promise<boolean> {
    return this.link.compareAndSet(this.scope, String(next.node), expected, writeRecord(next));
  }

  private hold(span: Span): boolean {
    if (this.stopped) return false;
    this.span = span;
    this.attempts = [];
    this.issuer.moveTo(span);
    return true;
  }
}

/** The record of the span's node, if it carries the span's token. */
function mine(span: Span, { values }: Snapshot): NodeRecord | undefined {
  const record = recordOf(values.get(String(span.node)));
  return record?.holder === span.holder ? record : undefined;
}
