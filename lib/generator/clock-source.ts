import { ClockRegressionError, SequenceExhaustedError } from '../errors.js';
import type { Host, Runtime } from '../host.js';
import type { IdStructure } from '../layout/id-structure.js';
import type { Lease } from '../lease/lease.js';
import { ClockWatch } from './clock-watch.js';
import { DriftWatch } from './drift-watch.js';
import { closedError, type IdSource } from './generator.js';
import { IdWriter, type Run } from './id-writer.js';
import type { Cursor, Sequencer } from './sequencer.js';

const MAX_BLOCK_MS = 100;
/** During a long async wait, the clock is read this often, since it may step forward again. */
const MAX_NAP_MS = 50;
/** A large async batch lets the event loop turn after this many, even if it need not wait. */
const IDS_PER_TURN = 32_768;

/** IDs for a layout with a timestamp: feeds the clock to a `Sequencer`, and waits when it says to. */
export class ClockSource implements IdSource {
  private readonly clock: () => number;
  private readonly host: Host;
  private readonly structure: IdStructure;
  private readonly cursor: Readonly<Cursor>;
  private readonly watch: ClockWatch;
  private readonly drift: DriftWatch;
  private writer: IdWriter;
  private isClosed = false;
  /** How long the present sync call has slept. */
  private blockedMs = 0;

  constructor(
    private readonly sequencer: Sequencer,
    private readonly runtime: Runtime,
    private readonly lease?: Lease,
  ) {
    this.clock = runtime.clock;
    this.host = runtime.host;
    this.structure = sequencer.structure;
    this.cursor = sequencer.cursor;
    this.writer = new IdWriter(this.structure, sequencer.node);
    this.watch = new ClockWatch(runtime, sequencer, (now) => {
      // Timers stand still while a machine is suspended, so the next renewal may be far off.
      if (sequencer.isStale(now)) lease?.renewEarly();
      this.drift.sample();
    });
    this.drift = new DriftWatch(sequencer, this.watch, runtime.emit);
  }

  /** Waits until the first tick may be used. */
  async ready(): Promise<void> {
    const { host } = this;
    const started = host.elapsed();
    const remainingMs = (): number =>
      this.sequencer.startWaitMs(this.clock(), host.elapsed() - started);
    if (remainingMs() > 1000) {
      const isFenced =
        this.fencedUntil() > this.clock() && this.sequencer.startsTooLate(this.clock());
      const why = isFenced ? ' A fence stands, and maxDriftMs forbids timestamps beyond it.' : '';
      this.runtime.emit(
        'tick-waiting',
        `Waiting ${Math.ceil(remainingMs())} ms for a tick that no earlier process can have used.${why}`,
      );
    }
    for (let ms; (ms = remainingMs()) > 0;) await host.sleep(Math.min(ms, MAX_NAP_MS));
    this.watch.see(this.clock());
    this.drift.report();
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

  awaitRenewal(): Promise<unknown> | undefined {
    const { lease, sequencer } = this;
    return lease && sequencer.isStale(this.clock()) ? lease.awaitRenewal() : undefined;
  }

  fill(ids: string[], count: number): Promise<unknown> | undefined {
    const { host } = this;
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

  status(): ReturnType<IdSource['status']> {
    const now = this.watch.see(this.clock());
    this.watch.report();
    return {
      node: this.sequencer.node,
      canIssue: this.sequencer.canAdvance(now),
      ...this.watch.status(),
      lease: this.lease?.status() ?? null,
      expiresAt: new Date(this.structure.expiresAt).toISOString(),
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

  driftWarning(): string | undefined {
    this.watch.see(this.clock());
    return this.drift.warning();
  }

  stop(): void {
    this.isClosed = true;
    this.sequencer.stop();
  }

  async release(): Promise<void> {
    this.watch.stop();
    this.drift.stop();
    if (this.lease && !this.isClosed) this.sequencer.keepFewTicks(this.watch.last);
    await this.lease?.release();
  }

  /** Moves the cursor to the next ID. */
  private step(): void {
    const now = this.clock();
    if (now === this.watch.last && this.sequencer.countOn(now)) return;
    this.advanceBlocking(this.begin(now));
  }

  /** Starts a call: notes the clock reading, and follows a move to another node. */
  private begin(now: number): number {
    this.watch.see(now);
    this.watch.report();
    if (!this.sequencer.followsClock(now)) this.drift.report();
    if (this.isClosed) throw closedError();
    const { node } = this.sequencer;
    if (node !== this.writer.node) this.writer = new IdWriter(this.structure, node);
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
    const { host } = this;
    if (this.blockedMs + waitMs > MAX_BLOCK_MS) throw this.wouldBlockError(waitMs);
    // A sleep always lasts longer than asked, so wake a little early, or the next tick would start late.
    const napMs = waitMs > 0.25 ? waitMs - 0.2 : waitMs;
    const start = host.elapsed();
    host.block(napMs);
    // If the whole process was paused during the sleep, that time does not count against the call.
    this.blockedMs += Math.min(host.elapsed() - start, napMs + 1);
  }

  private wouldBlockError(waitMs: number): SequenceExhaustedError {
    const { name, sequence, tickMs } = this.structure;
    const cause = this.sequencer.startsTooLate(this.watch.last)
      ? `The time reserved for this node starts further ahead than maxDriftMs allows, as it does behind a fence. IDs resume by themselves in ${Math.ceil(waitMs)} ms`
      : `Layout "${name}" gives a node ${sequence.size} IDs every ${tickMs} ms`;
    return new SequenceExhaustedError(
      `${cause}, so this call would block for more than ${MAX_BLOCK_MS} ms. Use nextIdAsync() or nextIdsAsync(), which wait without blocking.`,
    );
  }
}
