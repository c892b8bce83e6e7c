import { ClockRegressionError, SequenceExhaustedError } from '../errors.js';
import type { Lease } from '../lease/lease.js';
import type { ResolvedOptions } from '../options/resolve-options.js';
import { ClockWatch } from './clock-watch.js';
import { closedError, type GeneratorStatus, type IdSource } from './generator.js';
import { IdWriter, type Run } from './id-writer.js';
import type { Cursor, Sequencer } from './sequencer.js';

const MAX_BLOCK_MS = 100;
/** A long async wait looks at the clock this often, as it may step forward again. */
const MAX_NAP_MS = 50;
/** A large async batch lets the event loop turn after this many, even if it need not wait. */
const IDS_PER_TURN = 32_768;

/** IDs for a layout with a timestamp: feeds the clock to a `Sequencer`, and waits when it says to. */
export class ClockSource implements IdSource {
  private readonly clock: () => number;
  private readonly cursor: Readonly<Cursor>;
  private readonly watch: ClockWatch;
  private writer: IdWriter;
  private closed = false;
  /** How long the present sync call has slept. */
  private blockedMs = 0;

  constructor(
    private readonly options: ResolvedOptions,
    private readonly sequencer: Sequencer,
    private readonly lease?: Lease,
  ) {
    this.clock = options.clock;
    this.cursor = sequencer.cursor;
    this.writer = new IdWriter(options.structure, sequencer.node);
    this.watch = new ClockWatch(options, sequencer, (now) => {
      // Timers stand still while a machine is suspended, so the next renewal may be far off.
      if (sequencer.isStale(now)) lease?.renewEarly();
    });
  }

  /**
   * Waits for the first tick: for the clock to reach it, or for a tick's length of real time.
   * Issuing ahead instead would let quick restarts run further and further into the future.
   */
  async ready(): Promise<void> {
    const { structure, maxDriftMs, emit, host } = this.options;
    const { tickMs } = structure;
    const started = host.elapsed();
    const remainingMs = (): number => {
      const byClock = structure.startOf(this.sequencer.firstTick) - this.clock();
      const byDrift = byClock - Math.floor(maxDriftMs / tickMs) * tickMs;
      return Math.max(Math.min(byClock, started + tickMs - host.elapsed()), byDrift);
    };
    if (remainingMs() > 1000) {
      emit(
        'tick-waiting',
        `Waiting ${Math.ceil(remainingMs())} ms for a tick that no earlier process can have used.`,
      );
    }
    for (let ms; (ms = remainingMs()) > 0;) await host.sleep(Math.min(ms, MAX_NAP_MS));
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
    const runs: Run[] = [];
    this.sequencer.allOrNone(() => {
      for (let left = count; left > 0; left -= runs.at(-1)!.count) {
        this.advanceBlocking(runs.length === 0 ? now : this.watch.see(this.clock()));
        runs.push(this.sequencer.takeRun(left));
      }
    });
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
    const { lease, sequencer } = this;
    return lease && sequencer.isStale(this.clock()) ? lease.awaitRenewal() : undefined;
  }

  fill(ids: string[], count: number): Promise<unknown> | undefined {
    const { host } = this.options;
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
      this.writer.texts(this.sequencer.takeRun(goal - ids.length), ids, ids.length);
    } while (ids.length < goal);
    return goal < count ? host.sleep(0) : undefined;
  }

  status(): GeneratorStatus {
    const now = this.watch.see(this.clock());
    this.watch.report();
    return {
      node: this.sequencer.node,
      canIssue: this.sequencer.canAdvance(now),
      ...this.watch.status(),
      lease: this.lease?.status() ?? null,
      expiresAt: new Date(this.options.structure.expiresAt).toISOString(),
    };
  }

  gauges(): ReturnType<IdSource['gauges']> {
    const { lease } = this;
    const { driftMs, left } = this.sequencer.outlook(this.watch.see(this.clock()));
    return { driftMs, reserve: lease ? left : null, losses: lease?.fence.losses ?? 0 };
  }

  fencedUntil(): number {
    return this.lease?.fence.until ?? 0;
  }

  stop(): void {
    this.closed = true;
    this.sequencer.stop();
  }

  async release(): Promise<void> {
    this.watch.stop();
    if (this.lease && !this.closed) this.sequencer.keepFewTicks(this.watch.last);
    await this.lease?.release();
  }

  /** Moves the cursor to the next ID. */
  private step(): void {
    const now = this.clock();
    if (now === this.watch.last && this.sequencer.countOn(now)) return;
    this.advanceBlocking(this.begin(now));
  }

  /** What a call does before it touches the cursor. */
  private begin(now: number): number {
    this.watch.see(now);
    this.watch.report();
    if (this.closed) throw closedError();
    const { node } = this.sequencer;
    if (node !== this.writer.node) this.writer = new IdWriter(this.options.structure, node);
    this.blockedMs = 0;
    return now;
  }

  private advanceBlocking(reading: number): void {
    let now = reading;
    for (let waitMs; (waitMs = this.sequencer.advance(now)) > 0;) {
      this.block(waitMs);
      now = this.watch.see(this.clock());
    }
  }

  private block(waitMs: number): void {
    const { host, structure } = this.options;
    if (this.blockedMs + waitMs > MAX_BLOCK_MS) {
      throw new SequenceExhaustedError(
        `Layout "${structure.name}" gives a node ${structure.sequence.size} IDs every ${structure.tickMs} ms, so this call would block for more than ${MAX_BLOCK_MS} ms. Use nextIdAsync() or nextIdsAsync(), which wait without blocking.`,
      );
    }
    // A nap always overruns. Were each one full, ticks would start later and later, and be cut short.
    const napMs = waitMs > 0.25 ? waitMs - 0.2 : waitMs;
    const start = host.elapsed();
    host.block(napMs);
    // A process that was paused meanwhile has not blocked anything by its own doing.
    this.blockedMs += Math.min(host.elapsed() - start, napMs + 1);
  }
}
