import { ClockRegressionError, SequenceExhaustedError } from '../errors.js';
import type { Lease, Tenant } from '../lease/lease.js';
import type { Span } from '../lease/reservation.js';
import { ClockWatch } from './clock-watch.js';
import { closedError, type GeneratorStatus, type IdSource } from './generator.js';
import { IdWriter, type Run } from './id-writer.js';
import { Sequencer, type Cursor } from './sequencer.js';
import type { ResolvedOptions } from '../options/resolve-options.js';

const MAX_BLOCK_MS = 100;
const SAMPLE_MS = 250;
/** A long async wait looks at the clock this often, as it may step forward again. */
export const MAX_NAP_MS = 50;
/** A large async batch lets the event loop turn after this many, even if it need not wait. */
const IDS_PER_TURN = 32_768;

/** IDs for a layout with a timestamp: feeds the clock to a `Sequencer`, and waits when it says to. */
export class ClockSource implements IdSource, Tenant {
  lease: Lease | undefined;
  private readonly clock: () => number;
  private readonly sequencer: Sequencer;
  private readonly maxSequence: number;
  private readonly watch: ClockWatch;
  private writer: IdWriter;
  private node: number;
  private holder: string | undefined;
  private closed = false;
  private cancelSampler = (): void => {};
  /** The reading and tick that the sequencer last approved. While both stand, it need not be asked. */
  private approvedNow = NaN;
  private approvedTick = NaN;
  /** How long the present sync call has slept. */
  private blockedMs = 0;

  constructor(
    private readonly settings: ResolvedOptions,
    private readonly cursor: Cursor,
    firstTick = 0,
  ) {
    this.clock = settings.clock;
    this.sequencer = new Sequencer(settings, cursor);
    this.sequencer.window = { first: firstTick, follow: Infinity, last: Infinity };
    this.maxSequence = this.sequencer.maxSequence;
    this.watch = new ClockWatch(settings.emit);
    this.read();
    this.node = settings.candidates.nodeAt(0);
    this.writer = new IdWriter(settings.structure, this.node);
  }

  nextId(): string {
    this.step();
    return this.writer.text(this.cursor.tick, this.cursor.sequence);
  }

  nextBigInt(): bigint {
    this.step();
    return this.writer.bigInt(this.cursor.tick, this.cursor.sequence);
  }

  nextIds(count: number): string[] {
    const now = this.begin(this.clock());
    const before = { ...this.cursor };
    const runs: Run[] = [];
    try {
      for (let left = count; left > 0;) {
        this.advanceBlocking(runs.length === 0 ? now : this.read());
        const run = this.takeRun(left);
        runs.push(run);
        left -= run.count;
      }
    } catch (error) {
      // Nobody has seen these IDs, so they can be handed back.
      Object.assign(this.cursor, before);
      throw error;
    }
    // An array that grows as it fills is slower.
    const ids: string[] = [];
    ids.length = count;
    let index = 0;
    for (const run of runs) {
      this.writer.texts(run, ids, index);
      index += run.count;
    }
    return ids;
  }

  prepare(): Promise<unknown> | undefined {
    return this.lease && this.isStale(this.clock()) ? this.lease.awaitRenewal() : undefined;
  }

  fill(ids: string[], count: number): Promise<unknown> | undefined {
    const { host } = this.settings;
    const goal = Math.min(count, ids.length + IDS_PER_TURN);
    do {
      const now = this.begin(this.clock());
      if (count === 0) break;
      let waitMs = MAX_NAP_MS;
      try {
        waitMs = this.sequencer.advance(now);
      } catch (error) {
        if (!(error instanceof ClockRegressionError)) throw error;
      }
      if (waitMs > 0) return host.sleep(Math.min(waitMs, MAX_NAP_MS));
      this.writer.texts(this.takeRun(goal - ids.length), ids, ids.length);
    } while (ids.length < goal);
    return goal < count ? host.sleep(0) : undefined;
  }

  status(): GeneratorStatus {
    const now = this.read();
    this.watch.report();
    return {
      node: this.node,
      canIssue: !this.closed && this.sequencer.canAdvance(now),
      ...this.watch.status(),
      lease: this.lease?.status() ?? null,
      expiresAt: new Date(this.settings.structure.expiresAt).toISOString(),
    };
  }

  async close(): Promise<void> {
    this.closed = true;
    this.approvedNow = NaN;
    this.cancelSampler();
    await this.lease?.release();
  }

  /** The first tick that the next ID can have. */
  get firstTick(): number {
    return Math.max(this.sequencer.window.first, this.cursor.tick);
  }

  /** Reads the clock four times a second from now on, so that an idle process notices a step. */
  keepWatch(): void {
    if (this.closed) return;
    this.cancelSampler = this.settings.host.after(SAMPLE_MS, () => {
      this.keepWatch();
      try {
        const now = this.read();
        this.watch.sample(now);
        // Timers stand still while a machine is suspended, so the next renewal may be far off.
        if (this.isStale(now)) this.lease?.hurry();
      } catch {
        // A broken clock is reported to the next caller; here it would end the process.
      }
    });
  }

  lastUsed(): number {
    return this.cursor.tick < 0 ? 0 : this.settings.structure.startOf(this.cursor.tick);
  }

  moveTo({ node, holder, floor, ceiling }: Span): void {
    const { structure, durationMs } = this.settings;
    let { first } = this.sequencer.window;
    if (holder !== this.holder) {
      // The new node may be lower than the old, so only a later tick keeps IDs rising.
      first = Math.max(structure.tickAt(floor), this.cursor.tick) + 1;
      this.holder = holder;
      this.node = node;
      this.writer = new IdWriter(structure, node);
    }
    const follow = structure.tickAt(ceiling - durationMs / 6);
    this.sequencer.window = { first, follow, last: structure.tickAt(ceiling) };
    this.approvedNow = NaN;
  }

  /** Moves the cursor to the next ID. Within one millisecond that is only a matter of counting. */
  private step(): void {
    const { cursor } = this;
    const now = this.clock();
    if (
      now === this.approvedNow &&
      cursor.tick === this.approvedTick &&
      cursor.sequence < this.maxSequence
    ) {
      cursor.sequence++;
    } else {
      this.advanceBlocking(this.begin(now));
    }
  }

  /** What a call does before it touches the cursor. */
  private begin(reading: number): number {
    const now = this.read(reading);
    this.watch.report();
    if (this.closed) throw closedError();
    this.blockedMs = 0;
    return now;
  }

  private read(reading = this.clock()): number {
    this.approvedNow = NaN;
    return this.watch.see(reading);
  }

  private advanceBlocking(reading: number): void {
    const { host } = this.settings;
    let now = reading;
    for (let waitMs; (waitMs = this.sequencer.advance(now)) > 0; now = this.read()) {
      if (this.blockedMs + waitMs > MAX_BLOCK_MS) throw this.exhausted();
      // A nap always overruns. Were each one full, ticks would start later and later, and be cut short.
      const napMs = waitMs > 0.25 ? waitMs - 0.2 : waitMs;
      const start = host.elapsed();
      host.block(napMs);
      // A process that was paused meanwhile has not blocked anything by its own doing.
      this.blockedMs += Math.min(host.elapsed() - start, napMs + 1);
    }
    this.approvedNow = now;
    this.approvedTick = this.cursor.tick;
  }

  /** The cursor's ID and those that follow it in its tick, `most` at most. */
  private takeRun(most: number): Run {
    const { tick, sequence: first } = this.cursor;
    const count = Math.min(most, this.maxSequence - first + 1);
    this.cursor.sequence = first + count - 1;
    return { tick, first, count };
  }

  private isStale(now: number): boolean {
    return this.settings.structure.tickAt(now) > this.sequencer.window.follow;
  }

  private exhausted(): Error {
    const { name, tickMs } = this.settings.structure;
    return new SequenceExhaustedError(
      `Layout "${name}" gives a node ${this.maxSequence + 1} IDs every ${tickMs} ms, so this call would block for more than ${MAX_BLOCK_MS} ms. Use nextIdAsync() or nextIdsAsync(), which wait without blocking.`,
    );
  }
}
