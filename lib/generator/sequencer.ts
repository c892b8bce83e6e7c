import { ClockRegressionError, LayoutExpiredError, LeaseError } from '../errors.js';
import type { IdStructure } from '../layout/id-structure.js';
import type { Issuer, Span } from '../lease/reservation.js';
import type { ResolvedOptions } from '../options/resolve-options.js';
import { showTime } from '../show.js';
import { closedError } from './generator.js';
import type { Run } from './id-writer.js';

/** How much of a span is kept back from its release, for work in flight at shutdown. */
const KEPT_MS = 250;

/** The last ID issued. Generators of any release may share one, so its form is fixed. */
export interface Cursor {
  tick: number;
  sequence: number;
  /** When the tick was first used, by `host.elapsed()`. Infinity until that is worth knowing. */
  since: number;
}

export function newCursor(): Cursor {
  return { tick: -1, sequence: 0, since: -Infinity };
}

/**
 * The algorithm: which node, tick and sequence the next ID gets. Nothing else moves the cursor.
 *
 * The cursor only moves forward, so one generator's IDs rise. It stays in the ticks from `first`
 * to `last`, which start in a span that is this generator's alone, so no other has the same IDs.
 *
 * It is told the time, and never waits: it says how long to wait.
 */
export class Sequencer implements Issuer {
  node: number;
  private holder: string | undefined;
  /** Timestamps follow the clock up to this tick. Those beyond are kept for an outage. */
  private follow = Infinity;
  private last = Infinity;
  private stopped = false;
  /** Set once the span has been cut short. */
  private lastKept: number | undefined;
  /** The reading and tick of the last `advance`, for `countOn`. */
  private approvedNow = NaN;
  private approvedTick = NaN;

  private readonly structure: IdStructure;
  private readonly maxSequence: number;
  private readonly maxDriftTicks: number;
  /** A tick's first sequence is random and under this. */
  private readonly spread: number;

  constructor(
    private readonly options: ResolvedOptions,
    private readonly position = newCursor(),
    private first = 0,
  ) {
    const { sequence, tickMs } = (this.structure = options.structure);
    this.node = options.candidates.nodeAt(0);
    this.maxSequence = sequence.size - 1;
    this.maxDriftTicks = Math.floor(options.maxDriftMs / tickMs);
    const aSixteenth = Math.min(Math.max(sequence.size / 16, 16), 256, sequence.size);
    this.spread = options.spreadSequence ? aSixteenth : 0;
  }

  get cursor(): Readonly<Cursor> {
    return this.position;
  }

  /** Moves the cursor to the next ID and returns 0, or returns the ms to wait before asking again. */
  advance(now: number): number {
    const { position: cursor, structure } = this;
    const clockTick = structure.tickAt(now);
    const usedUp = this.isUsedUp(clockTick);
    const tick = this.tickFor(clockTick) + Number(usedUp);

    const refusal = this.refusal(tick, clockTick);
    if (refusal) throw refusal;
    if (tick - clockTick > this.maxDriftTicks) {
      return structure.startOf(tick - this.maxDriftTicks) - now;
    }
    const waitMs = usedUp ? this.waitFor(tick, now) : 0;
    if (waitMs > 0) return waitMs;

    if (tick === cursor.tick) {
      cursor.sequence++;
    } else {
      const { host } = this.options;
      // Asking costs as much as an ID. Not knowing costs a millisecond, and only if the tick fills up.
      const isQuiet = cursor.sequence < this.maxSequence / 4 && tick === clockTick;
      cursor.since = isQuiet && structure.tickMs === 1 ? Infinity : host.elapsed();
      cursor.tick = tick;
      cursor.sequence = this.spread && Math.floor(host.random() * this.spread);
    }
    this.approvedNow = now;
    this.approvedTick = tick;
    return 0;
  }

  /** The fast path of `advance`: while the clock stands still, it only counts. False if it cannot. */
  countOn(now: number): boolean {
    const cursor = this.position;
    if (now !== this.approvedNow || cursor.tick !== this.approvedTick) return false;
    if (cursor.sequence === this.maxSequence) return false;
    cursor.sequence++;
    return true;
  }

  /** After an `advance`: its ID and those that follow it in its tick, `most` at most. */
  takeRun(most: number): Run {
    const { tick, sequence: first } = this.position;
    const count = Math.min(most, this.maxSequence - first + 1);
    this.position.sequence = first + count - 1;
    return { tick, first, count };
  }

  /** Runs `take`. If it throws, nobody has seen its IDs, so the cursor goes back. */
  allOrNone(take: () => void): void {
    const before = { ...this.position };
    try {
      take();
    } catch (error) {
      Object.assign(this.position, before);
      throw error;
    }
  }

  moveTo({ node, holder, floor, ceiling }: Span): void {
    const { structure } = this;
    if (holder !== this.holder) {
      // The new node may be lower than the old, so only a later tick keeps IDs rising.
      this.first = Math.max(structure.tickAt(floor), this.position.tick) + 1;
      this.holder = holder;
      this.node = node;
    }
    this.follow = structure.tickAt(ceiling - this.options.timing.reserveMs);
    this.last = structure.tickAt(ceiling);
    this.approvedNow = NaN;
  }

  /** No ID comes after this. */
  stop(): void {
    this.stopped = true;
    this.approvedNow = NaN;
  }

  /** Cuts the span short at the next few ticks, so that the rest can be released. */
  keepFewTicks(now: number): void {
    const few = Math.floor(KEPT_MS / this.structure.tickMs);
    const clockTick = this.structure.tickAt(now);
    const next = this.tickFor(clockTick);
    // Counted from the clock, so that quick restarts do not add up to a lead.
    this.last = Math.min(this.last, Math.max(clockTick + few, next + Math.min(few, 1)));
    this.lastKept = this.last;
    this.follow = Math.min(this.follow, next);
    this.approvedNow = NaN;
  }

  lastUsed(): number {
    const tick = Math.max(this.position.tick, this.lastKept ?? -1);
    return tick < 0 ? 0 : this.structure.startOf(tick);
  }

  /** The earliest tick that the next ID can have. */
  get firstTick(): number {
    return Math.max(this.first, this.position.tick);
  }

  /** Whether timestamps have stopped following the clock, for want of a renewal. */
  isStale(now: number): boolean {
    return this.structure.tickAt(now) > this.follow;
  }

  /** Whether `advance` would succeed now, or after a wait for one tick. */
  canAdvance(now: number): boolean {
    const clockTick = this.structure.tickAt(now);
    const tick = this.tickFor(clockTick);
    const refusal = this.refusal(tick + Number(this.isUsedUp(clockTick)), clockTick);
    return !refusal && tick - clockTick <= this.maxDriftTicks + 1;
  }

  /** Where the next ID stands: how far from the clock, and how many the span has from it on. */
  outlook(now: number): { driftMs: number; left: number } {
    const { position: cursor, structure } = this;
    const clockTick = structure.tickAt(now);
    const tick = this.tickFor(clockTick);
    const driftMs = Math.round(structure.startOf(tick) - now);
    const ticks = Math.min(this.last, structure.lastTick) - tick + 1;
    const left = ticks * structure.sequence.size - (tick === cursor.tick ? cursor.sequence + 1 : 0);
    return {
      driftMs: Math.abs(driftMs) > structure.tickMs ? driftMs : 0,
      left: this.refusal(tick, clockTick) ? 0 : left,
    };
  }

  /** The clock's tick, held inside the span, and never before the last tick used. */
  private tickFor(clockTick: number): number {
    return Math.max(Math.min(clockTick, this.follow), this.first, this.position.tick);
  }

  private isUsedUp(clockTick: number): boolean {
    const { tick, sequence } = this.position;
    return sequence === this.maxSequence && tick === this.tickFor(clockTick);
  }

  /** How long until the next tick may start. Real time stands in for a clock that is behind. */
  private waitFor(tick: number, now: number): number {
    const { position: cursor, structure } = this;
    const { host, borrowMs } = this.options;
    const byClock = structure.startOf(tick) - now - (tick <= this.follow ? borrowMs : 0);
    const elapsed = host.elapsed();
    cursor.since = Math.min(cursor.since, elapsed);
    return Math.min(byClock, cursor.since + structure.tickMs - elapsed);
  }

  private refusal(tick: number, clockTick: number): Error | undefined {
    const { structure } = this;
    if (this.stopped || tick > (this.lastKept ?? tick)) return closedError();
    if (tick > structure.lastTick) {
      return new LayoutExpiredError(
        `Layout "${structure.name}" ran out of timestamps at ${showTime(structure.expiresAt)}. If the clock is right, move to a layout with a later epoch or more timestamp bits.`,
      );
    }
    if (tick > this.last) {
      return new LeaseError(
        'All the time reserved for this node is used up. IDs resume once the lease is renewed in its store.',
      );
    }
    if (clockTick - tick > this.maxDriftTicks) {
      return new LeaseError(
        `The time reserved for this node is ${(clockTick - tick) * structure.tickMs} ms behind the clock, and maxDriftMs is ${this.options.maxDriftMs}. IDs resume once the lease is renewed in its store.`,
      );
    }
    if (this.position.tick - clockTick > this.maxDriftTicks) {
      return new ClockRegressionError(
        `The clock is ${(this.position.tick - clockTick) * structure.tickMs} ms behind the last ID, and maxDriftMs is ${this.options.maxDriftMs}. Wait for it with nextIdAsync(), or raise maxDriftMs.`,
      );
    }
    return undefined;
  }
}
