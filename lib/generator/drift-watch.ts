import type { Emit } from '../events.js';
import type { ClockWatch } from './clock-watch.js';
import type { Sequencer } from './sequencer.js';

/** Timestamps are off once they are further than this from the clock, not counting `borrowMs`. */
const MAX_DRIFT_MS = 1000;
/**
 * An idle generator reports only what it has seen this many times in a row. A process that wakes up
 * is behind until it has renewed, and that is no news unless it issues an ID meanwhile.
 */
const IDLE_SAMPLES = 5;

type Direction = 'ahead' | 'behind';

/** Reports once when timestamps leave the clock, and once when they follow it again. */
export class DriftWatch {
  private reported: Direction | undefined;
  private samplesOff = 0;
  private isStopped = false;

  constructor(
    private readonly sequencer: Sequencer,
    private readonly clock: Pick<ClockWatch, 'last' | 'behindMs'>,
    private readonly emit: Emit,
  ) {}

  stop(): void {
    this.isStopped = true;
  }

  /** Call it before an ID is made. A listener may ask for an ID, so none may be half made. */
  report(): void {
    const direction = this.direction();
    if (!direction || direction === this.reported || this.isStopped) return;
    const warning = this.warning();
    if (!warning) return;
    this.reported = direction;
    this.emit('timestamps-off', warning);
  }

  /** The end is reported only here, and only with no drift left, so that one episode stays one. */
  sample(): void {
    this.samplesOff = this.direction() ? this.samplesOff + 1 : 0;
    if (this.samplesOff >= IDLE_SAMPLES) this.report();
    const { sequencer } = this;
    if (!this.reported || this.isStopped) return;
    if (Math.abs(sequencer.excessDriftMs(this.clock.last)) > sequencer.structure.tickMs) return;
    this.reported = undefined;
    this.emit('timestamps-recovered', 'The timestamps of new IDs follow the clock again.');
  }

  /** What is wrong with the next ID's timestamp. Nothing is, if that ID would be refused. */
  warning(): string | undefined {
    const { sequencer } = this;
    const direction = this.direction();
    if (!direction || !sequencer.canAdvance(this.clock.last)) return undefined;
    const seconds = Math.round(Math.abs(sequencer.outlook(this.clock.last).driftMs) / 1000);
    const effect =
      direction === 'ahead'
        ? 'Earlier timestamps are skipped, because they may be in use already. The clock catches up by itself. Until then, a query for a range that ends now misses these IDs, so leave its end open.'
        : 'The lease has not been renewed far enough, so they fall further behind until it is. A query by time finds these IDs too early. Check the node store, and both clocks.';
    const side = direction === 'ahead' ? 'ahead of' : 'behind';
    return `The timestamps of new IDs are ${seconds} s ${side} the clock. ${effect}`;
  }

  /** A lead that comes from a step back of the clock is left to `ClockWatch`, which reports that. */
  private direction(): Direction | undefined {
    const driftMs = this.sequencer.excessDriftMs(this.clock.last);
    if (driftMs < -MAX_DRIFT_MS) return 'behind';
    return driftMs > MAX_DRIFT_MS && driftMs - this.clock.behindMs > MAX_DRIFT_MS
      ? 'ahead'
      : undefined;
  }
}
