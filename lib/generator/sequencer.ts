import { ClockRegressionError, LayoutExpiredError, LeaseError } from '../errors.js';
import type { Host } from '../host.js';
import type { IdStructure } from '../layout/id-structure.js';
import { showTime } from '../show.js';

/** The last ID issued. Generators of any release may share one, so its form is fixed. */
export interface Cursor {
  tick: number;
  sequence: number;
  /** When the tick was first used, in real ms since the process started. */
  since: number;
}

export function newCursor(): Cursor {
  return { tick: -1, sequence: 0, since: -Infinity };
}

/** The ticks that may be used. */
export interface Window {
  readonly first: number;
  /** Timestamps follow the clock this far. The ticks beyond are kept for when a store is away. */
  readonly follow: number;
  readonly last: number;
}

export interface Rules {
  readonly structure: IdStructure;
  readonly maxDriftMs: number;
  readonly borrowMs: number;
  readonly spreadSequence: boolean;
  readonly host: Host;
}

/** The algorithm: which tick and sequence the next ID gets. It reads no clock and never waits. */
export class Sequencer {
  window: Window = { first: 0, follow: Infinity, last: Infinity };
  readonly maxSequence: number;
  private readonly maxDriftTicks: number;
  /** A tick's first sequence is random and under this. */
  private readonly spread: number;

  constructor(
    private readonly rules: Rules,
    readonly cursor: Cursor,
  ) {
    const { sequence, tickMs } = rules.structure;
    this.maxSequence = sequence.size - 1;
    this.maxDriftTicks = Math.floor(rules.maxDriftMs / tickMs);
    const aSixteenth = Math.min(Math.max(sequence.size / 16, 16), 256, sequence.size);
    this.spread = rules.spreadSequence ? aSixteenth : 0;
  }

  /** Moves the cursor to the next ID and returns 0, or changes nothing and returns the ms to wait. */
  advance(now: number): number {
    const { cursor, window } = this;
    const { structure, host, borrowMs } = this.rules;
    const clockTick = structure.tickAt(now);
    let tick = this.tickFor(clockTick);
    const usedUp = tick === cursor.tick && cursor.sequence === this.maxSequence;
    if (usedUp) tick++;

    const refusal = this.refuse(tick, clockTick);
    if (refusal) throw refusal;
    if (tick - clockTick > this.maxDriftTicks)
      return structure.startOf(tick - this.maxDriftTicks) - now;
    if (usedUp) {
      // Real time stands in for a clock that is frozen or has gone back.
      const byClock = structure.startOf(tick) - now - (tick <= window.follow ? borrowMs : 0);
      const waitMs = Math.min(byClock, cursor.since + structure.tickMs - host.elapsed());
      if (waitMs > 0) return waitMs;
    }

    if (tick === cursor.tick) {
      cursor.sequence++;
    } else {
      cursor.tick = tick;
      cursor.sequence = this.spread && Math.floor(host.random() * this.spread);
      cursor.since = host.elapsed();
    }
    return 0;
  }

  /** Whether `advance` would succeed now, or after a wait for one tick. */
  canAdvance(now: number): boolean {
    const { cursor } = this;
    const clockTick = this.rules.structure.tickAt(now);
    const tick = this.tickFor(clockTick);
    const usedUp = tick === cursor.tick && cursor.sequence === this.maxSequence;
    return (
      !this.refuse(usedUp ? tick + 1 : tick, clockTick) &&
      tick - clockTick <= this.maxDriftTicks + 1
    );
  }

  /** The clock's tick, held inside the window, and never before the last tick used. */
  private tickFor(clockTick: number): number {
    return Math.max(Math.min(clockTick, this.window.follow), this.window.first, this.cursor.tick);
  }

  private refuse(tick: number, clockTick: number): Error | undefined {
    const { structure, maxDriftMs } = this.rules;
    if (tick > structure.lastTick) {
      return new LayoutExpiredError(
        `Layout "${structure.name}" ran out of timestamps at ${showTime(structure.expiresAt)}. If the clock is right, move to a layout with a later epoch or more timestamp bits.`,
      );
    }
    if (tick > this.window.last) {
      return new LeaseError(
        'All the time reserved for this node is used up. IDs resume once the lease is renewed in its store.',
      );
    }
    if (clockTick - tick > this.maxDriftTicks) {
      return new LeaseError(
        `The time reserved for this node is ${(clockTick - tick) * structure.tickMs} ms behind the clock, and maxDriftMs is ${maxDriftMs}. IDs resume once the lease is renewed in its store.`,
      );
    }
    if (this.cursor.tick - clockTick > this.maxDriftTicks) {
      return new ClockRegressionError(
        `The clock is ${(this.cursor.tick - clockTick) * structure.tickMs} ms behind the last ID, and maxDriftMs is ${maxDriftMs}. Wait for it with nextIdAsync(), or raise maxDriftMs.`,
      );
    }
    return undefined;
  }
}
