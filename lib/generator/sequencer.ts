import { ClockRegressionError, LayoutExpiredError, LeaseError } from '../errors.js';
import type { Host } from '../host.js';
import type { IdStructure } from '../layout/id-structure.js';
import type { Issuer, Span } from '../lease/reservation.js';
import { showTime } from '../show.js';
import { closedError } from './generator.js';
import type { Run } from './id-writer.js';

/** How much of a span is kept back from its release, for work in flight at shutdown. */
const KEPT_MS = 250;

/** How fast IDs may come, and how far from the clock. `GeneratorOptions` explains each. */
export interface Pace {
  readonly maxDriftMs: number;
  readonly borrowMs: number;
  readonly spreadSequence: boolean;
}

/** The last ID issued. Generators of any release may share one, so its form is fixed. */
export interface Cursor {
  tick: number;
  sequence: number;
  /** When the tick was first used, by `host.elapsed()`, or Infinity if that was not measured. */
  since: number;
}

export function newCursor(): Cursor {
  return { tick: -1, sequence: 0, since: -Infinity };
}

/**
 * The algorithm: which node, tick and sequence the next ID gets. Nothing else moves the cursor.
 *
 * The cursor only moves forward, so one generator's IDs rise (rule I2 of docs/reviewers/protocol.md). It stays
 * in the ticks that start in this generator's span, so no other generator has the same IDs (I1).
 *
 * A sequencer never reads the wall clock and never waits. It is told the time, and says how long to wait.
 */
export class Sequencer implements Issuer {
  node: number;
  private readonly position: Cursor;
  private holder: string | undefined;
  /** The ticks that may be used, both included. */
  private firstTick: number;
  private lastTick = Infinity;
  /** Timestamps follow the clock up to this tick. The later ones are kept for an outage. */
  private lastFollowedTick = Infinity;
  /** Set at the release: the last tick that was kept back from it. */
  private lastKeptTick: number | undefined;
  private isNodeTaken = false;
  private isStopped = false;
  /** The clock reading and the tick of the last `advance`, while `countOn` may continue from it. */
  private approvedNow = NaN;
  private approvedTick = NaN;

  private readonly maxSequence: number;
  private readonly maxDriftTicks: number;
  /** The lead that is in order: `borrowMs`, and the next tick. */
  private readonly borrowedMs: number;
  /** A tick's first sequence is random and under this. */
  private readonly spread: number;

  constructor(
    readonly structure: IdStructure,
    private readonly pace: Pace,
    private readonly host: Pick<Host, 'elapsed' | 'random'>,
    /** Only for a generator without a store. With one, `moveTo` gives the node and the ticks. */
    { node = 0, cursor = newCursor(), firstTick = 0 } = {},
  ) {
    const { sequence, tickMs } = structure;
    this.node = node;
    this.position = cursor;
    this.firstTick = firstTick;
    this.maxSequence = sequence.size - 1;
    this.maxDriftTicks = Math.floor(pace.maxDriftMs / tickMs);
    this.borrowedMs = pace.borrowMs + tickMs;
    const aSixteenth = Math.min(Math.max(sequence.size / 16, 16), 256, sequence.size);
    this.spread = pace.spreadSequence ? aSixteenth : 0;
  }

  get cursor(): Readonly<Cursor> {
    return this.position;
  }

  /** Moves the cursor to the next ID and returns 0, or returns the ms to wait before asking again. */
  advance(now: number): number {
    const { position: cursor, structure, host } = this;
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
      // Reading the monotonic clock is as slow as making an ID, so skip it while traffic is light.
      // If the tick fills up after all, `waitFor` may wait a millisecond longer than it had to.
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

  /** Takes the ID that `advance` has just reached, and the next ones in its tick, `most` in all. */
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

  moveTo({ node, holder, floor, reserveStart, ceiling }: Span): void {
    const { structure } = this;
    if (holder !== this.holder) {
      // The new node may be lower than the old, so only a later tick keeps IDs rising.
      this.firstTick = Math.max(structure.tickAt(floor), this.position.tick) + 1;
      this.holder = holder;
      this.node = node;
    }
    this.isNodeTaken = false;
    this.setLastTicks(structure.tickAt(reserveStart), structure.tickAt(ceiling));
  }

  giveUpAfter(time: number): void {
    const last = Math.min(this.lastTick, this.structure.tickAt(time));
    this.isNodeTaken = true;
    this.setLastTicks(Math.min(this.lastFollowedTick, last), last);
  }

  /** Cuts the span short at the next few ticks, so that the rest can be released. */
  keepFewTicks(now: number): void {
    const few = Math.floor(KEPT_MS / this.structure.tickMs);
    const clockTick = this.structure.tickAt(now);
    const next = this.tickFor(clockTick);
    // Counted from the clock. Counted from the last ID, quick restarts would run ever further ahead.
    this.lastKeptTick = Math.min(this.lastTick, Math.max(clockTick + few, next + Math.min(few, 1)));
    this.setLastTicks(Math.min(this.lastFollowedTick, next), this.lastKeptTick);
  }

  /** No ID comes after this. */
  stop(): void {
    this.isStopped = true;
    this.approvedNow = NaN;
  }

  lastUsed(): number {
    const tick = Math.max(this.position.tick, this.lastKeptTick ?? -1);
    return tick < 0 ? 0 : this.structure.startOf(tick);
  }

  /**
   * How long start-up should still wait for the first tick, after `waitedMs`: until the clock reaches
   * it, or for one tick of real time. If it never waited, quick restarts would run ever further ahead.
   */
  startWaitMs(now: number, waitedMs: number): number {
    const { tickMs } = this.structure;
    const byClock = this.structure.startOf(Math.max(this.firstTick, this.position.tick)) - now;
    return Math.max(Math.min(byClock, tickMs - waitedMs), byClock - this.maxDriftTicks * tickMs);
  }

  /** Whether the next ID gets the clock's own tick, or the one after it if that is used up. */
  followsClock(now: number): boolean {
    const tick = this.structure.tickAt(now);
    return tick >= this.position.tick && tick >= this.firstTick && tick <= this.lastFollowedTick;
  }

  /** Whether timestamps have stopped following the clock, because no renewal has come. */
  isStale(now: number): boolean {
    return this.structure.tickAt(now) > this.lastFollowedTick;
  }

  /** Whether `advance` would succeed now, or after a wait for one tick. */
  canAdvance(now: number): boolean {
    const clockTick = this.structure.tickAt(now);
    const tick = this.tickFor(clockTick);
    const refusal = this.refusal(tick + Number(this.isUsedUp(clockTick)), clockTick);
    return !refusal && tick - clockTick <= this.maxDriftTicks + 1;
  }

  /** How far the next ID is from the clock, and how many IDs the span has left. */
  outlook(now: number): { driftMs: number; left: number } {
    const { position: cursor, structure } = this;
    const clockTick = structure.tickAt(now);
    const tick = this.tickFor(clockTick);
    const driftMs = Math.round(structure.startOf(tick) - now);
    const ticks = Math.min(this.lastTick, structure.lastTick) - tick + 1;
    const left = ticks * structure.sequence.size - (tick === cursor.tick ? cursor.sequence + 1 : 0);
    return {
      driftMs: Math.abs(driftMs) > structure.tickMs ? driftMs : 0,
      left: this.refusal(tick, clockTick) ? 0 : left,
    };
  }

  /** How far the next ID's tick is from the clock's, less the lead that `borrowMs` allows. */
  excessDriftMs(now: number): number {
    const clockTick = this.structure.tickAt(now);
    const driftMs = (this.tickFor(clockTick) - clockTick) * this.structure.tickMs;
    return driftMs > 0 ? Math.max(driftMs - this.borrowedMs, 0) : driftMs;
  }

  /** Whether the span starts further ahead of the clock than `maxDriftMs` allows. */
  startsTooLate(now: number): boolean {
    return this.firstTick - this.structure.tickAt(now) > this.maxDriftTicks;
  }

  private setLastTicks(followed: number, last: number): void {
    this.lastFollowedTick = followed;
    this.lastTick = last;
    this.approvedNow = NaN;
  }

  /** The clock's tick, but inside the span, and never before the last tick used. */
  private tickFor(clockTick: number): number {
    return Math.max(Math.min(clockTick, this.lastFollowedTick), this.firstTick, this.position.tick);
  }

  private isUsedUp(clockTick: number): boolean {
    const { tick, sequence } = this.position;
    return sequence === this.maxSequence && tick === this.tickFor(clockTick);
  }

  /**
   * How long until `tick` may start: when the clock reaches it, or when the tick before it has lasted
   * its length in real time. So a clock that has stepped back or stopped cannot hang a call.
   */
  private waitFor(tick: number, now: number): number {
    const { position: cursor, structure } = this;
    const borrowMs = tick <= this.lastFollowedTick ? this.pace.borrowMs : 0;
    const elapsed = this.host.elapsed();
    cursor.since = Math.min(cursor.since, elapsed);
    const byClock = structure.startOf(tick) - now - borrowMs;
    return Math.min(byClock, cursor.since + structure.tickMs - elapsed);
  }

  private refusal(tick: number, clockTick: number): Error | undefined {
    const { structure } = this;
    if (this.isStopped || tick > (this.lastKeptTick ?? tick)) return closedError();
    if (tick > structure.lastTick) {
      return new LayoutExpiredError(
        `Layout "${structure.name}" ran out of timestamps at ${showTime(structure.expiresAt)}. Check the clock first. If it is right, move to a layout with a later epoch or more timestamp bits.`,
      );
    }
    if (tick > this.lastTick) {
      return new LeaseError(
        this.isNodeTaken
          ? `Another generator has taken node ${this.node}, so an ID from it could repeat. IDs resume by themselves once a node is free. To see who holds the nodes, run: npx nestjs-snowflake-id nodes`
          : 'All the time reserved for this node is used up, so no ID is safe to issue. IDs resume by themselves once the lease is renewed. Check that the node store is up.',
      );
    }
    if (clockTick - tick > this.maxDriftTicks) {
      return new LeaseError(
        `The time reserved for this node is ${(clockTick - tick) * structure.tickMs} ms behind the clock, and maxDriftMs is ${this.pace.maxDriftMs}. IDs resume by themselves once the lease is renewed. Check that the node store is up.`,
      );
    }
    if (this.position.tick - clockTick > this.maxDriftTicks) {
      return new ClockRegressionError(
        `The clock is ${(this.position.tick - clockTick) * structure.tickMs} ms behind the last ID, and maxDriftMs is ${this.pace.maxDriftMs}. IDs resume when the clock catches up. Wait for that with nextIdAsync(), or raise maxDriftMs.`,
      );
    }
    return undefined;
  }
}
