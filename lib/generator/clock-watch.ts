import { SnowflakeConfigError } from '../errors.js';
import type { Runtime } from '../host.js';
import type { Issuer } from '../lease/reservation.js';
import { show, showTime } from '../show.js';
import type { GeneratorStatus } from './generator.js';

const SAMPLE_MS = 250;
/** A step forward of this size may be a wrong setting of the clock, which is later corrected. */
const JUMP_MS = 60_000;

/** Sees every clock reading, counts the steps back, and reports them without flooding a log. */
export class ClockWatch {
  /** The latest reading. */
  last = -Infinity;
  private highest = -Infinity;
  /** The size of the latest jump forward, or Infinity once it has been corrected. */
  private jumpMs = Infinity;
  private regressions = 0;
  private lastStep: { from: number; stepMs: number } | undefined;
  /** The largest step since the clock was last in order, and the largest of those reported. */
  private worstMs = 0;
  private reportedMs = 0;
  private regressionsAtLastSample = 0;
  private cancelTimer = (): void => {};

  /** Also reads the clock four times a second, so that an idle process notices a step. */
  constructor(
    private readonly runtime: Runtime,
    private readonly issuer: Pick<Issuer, 'lastUsed'>,
    private readonly onSample: (now: number) => void,
  ) {
    this.see(runtime.clock());
    this.schedule();
  }

  /** How far the latest reading is behind the highest. */
  get behindMs(): number {
    return Math.ceil(this.highest - this.last);
  }

  stop(): void {
    this.cancelTimer();
  }

  /** Takes note of a reading, and returns it. It calls no listener, so it is safe anywhere. */
  see(now: number): number {
    if (!Number.isFinite(now)) {
      throw new SnowflakeConfigError(`clock() returned ${show(now)}, but must return Unix ms.`);
    }
    if (now < this.last) this.stepBack(Math.ceil(this.last - now));
    else if (now - this.last > JUMP_MS) this.jumpMs = now - this.last;
    this.last = now;
    if (now > this.highest) this.highest = now;
    return now;
  }

  /**
   * Reports a step back, unless one of about its size is already known. A listener may ask for an
   * ID, so this must not be called while one is half made.
   */
  report(): void {
    if (this.worstMs <= this.reportedMs * 2) return;
    const stepMs = (this.reportedMs = this.worstMs);
    const message = `The clock stepped back by ${stepMs} ms. IDs stay unique and in order; their timestamps may run ahead of the clock until it catches up. You need do nothing, unless it keeps happening: then check the machine's time service.`;
    this.runtime.emit('clock-regression', message, { stepMs });
  }

  status(): Pick<GeneratorStatus, 'clockBehindMs' | 'regressions' | 'lastRegression'> {
    const { lastStep } = this;
    return {
      clockBehindMs: this.behindMs,
      regressions: this.regressions,
      lastRegression: lastStep ? { at: showTime(lastStep.from), stepMs: lastStep.stepMs } : null,
    };
  }

  private stepBack(stepMs: number): void {
    this.regressions++;
    this.lastStep = { from: this.last, stepMs };
    this.worstMs = Math.max(this.worstMs, stepMs);
    if (stepMs > this.jumpMs / 2) {
      // This step corrects the jump. The clock now has to catch up only with IDs made during it.
      const reached = Math.max(this.highest - this.jumpMs, this.issuer.lastUsed());
      this.highest = Math.min(this.highest, reached);
      this.jumpMs = Infinity;
    }
  }

  private schedule(): void {
    this.cancelTimer = this.runtime.host.after(SAMPLE_MS, () => {
      this.schedule();
      try {
        this.sample(this.runtime.clock());
        this.onSample(this.last);
      } catch {
        // A broken clock is reported to the next caller; here it would end the process.
      }
    });
  }

  /** Recovery is reported only here, so a flapping clock is one episode. */
  private sample(now: number): void {
    this.see(now);
    this.report();
    const calm = this.regressions === this.regressionsAtLastSample;
    this.regressionsAtLastSample = this.regressions;
    if (this.reportedMs === 0 || !calm || this.last < this.highest) return;
    this.worstMs = this.reportedMs = 0;
    this.runtime.emit(
      'clock-recovered',
      'The clock has caught up with where it was before it stepped back.',
    );
  }
}
