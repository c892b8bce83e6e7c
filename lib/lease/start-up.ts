import { LeaseError } from '../errors.js';
import type { Runtime } from '../host.js';
import type { StoreAway } from '../stores/store-away.js';
import { TooManyFences } from './loss-messages.js';
import { isPinned, pinLayout } from './pin.js';
import {
  DEADLINE_MS,
  describeFailure,
  MIN_DEADLINE_MS,
  UnknownOutcome,
  type StoreLink,
} from './store-link.js';
import type { LeaseTerms } from './terms.js';

const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 2000;
/** A store that refuses writes for longer than this is broken, and not in a race. */
const RACE_MS = 2000;
/** Running replicas notice within a second that their store is back. */
const HEAD_START_MS = 2000;

/** How long start-up waits for its store, and for which faults. */
export interface StoreWait {
  /** What messages call the store. */
  readonly storeName: string;
  /** A sentence to add to a message that says that the store gave no answer. */
  readonly adviceIfSilent?: string;
  /** 0 for no wait. */
  readonly timeoutMs: number;
  /** How to wait out an error of a step, or `undefined` if waiting is no use. */
  storeAway(error: unknown): StoreAway | undefined;
}

/** Runs the steps of start-up against a store that may be away, with the layout pinned first. */
export class StartUp {
  private needsPin = true;
  private hasWaited = false;
  /** When the present step began, by `host.elapsed()`. Each step has the whole timeout. */
  private stepStart = 0;
  /** When this step first met a fault that is waited out only briefly. */
  private briefFaultStart: number | undefined;
  /** The last fault that this step has waited out. It says more than a later silence does. */
  private lastFault: UnknownOutcome | undefined;

  constructor(
    private readonly link: StoreLink,
    private readonly place: LeaseTerms,
    private readonly wait: StoreWait,
    private readonly runtime: Pick<Runtime, 'host' | 'emit'>,
  ) {
    link.policy = {
      isAwaited: true,
      deadlineMs: () => this.deadlineMs(),
      // A silence after the pins ends the step instead, so that the pins are checked again.
      resends: (silence) =>
        this.needsPin && this.remainingMs() > 0 && this.noteWait(this.describe(silence)),
    };
  }

  /** Runs `step`, and again after each fault that may pass. */
  async run<T>(step: () => Promise<T>): Promise<T> {
    this.stepStart = this.runtime.host.elapsed();
    this.briefFaultStart = this.lastFault = undefined;
    for (let tries = 1; ; tries++) {
      try {
        if (this.needsPin) await this.pin();
        return await step();
      } catch (error) {
        const pauseMs = this.pauseToWaitOut(error, tries);
        if (pauseMs === undefined) throw this.explain(error);
        await this.runtime.host.sleep(pauseMs);
      }
    }
  }

  private async pin(): Promise<void> {
    if (!(await isPinned(this.link, this.place))) {
      // The store may have come back empty. Let running replicas raise the fence before we claim.
      if (this.hasWaited) await this.runtime.host.sleep(HEAD_START_MS);
      await pinLayout(this.link, this.place);
    }
    this.needsPin = false;
  }

  private pauseToWaitOut(error: unknown, tries: number): number | undefined {
    const { host } = this.runtime;
    const isSilence = error instanceof UnknownOutcome && error.timedOut;
    const away = isSilence ? {} : this.awayOf(error);
    if (!away) return undefined;
    const remainingMs =
      away.forAtMostMs === undefined
        ? this.remainingMs()
        : (this.briefFaultStart ??= host.elapsed()) + away.forAtMostMs - host.elapsed();
    if (remainingMs <= 0) return undefined;
    this.noteWait(away.reason ? `${away.reason}.` : this.describe(error), away.forAtMostMs);
    if (error instanceof UnknownOutcome && !isSilence) this.lastFault = error;
    this.needsPin = true;
    // The random part keeps replicas that start together from trying in step.
    const backOffMs = Math.min(FIRST_PAUSE_MS * 2 ** tries, MAX_PAUSE_MS) * (1 - host.random() / 2);
    return Math.ceil(Math.min(Math.max(backOffMs, away.retryAfterMs ?? 0), remainingMs));
  }

  private awayOf(error: unknown): StoreAway | undefined {
    // With no cause, the store has answered, but other writes or a loss came in between.
    if (error instanceof UnknownOutcome && error.cause === undefined) {
      return { forAtMostMs: Math.min(RACE_MS, this.wait.timeoutMs) };
    }
    if (!(error instanceof TooManyFences)) return this.wait.storeAway(error);
    return { reason: 'it has restarted or lost records so often that the next fence must wait' };
  }

  private noteWait(cause: string, briefMs?: number): true {
    if (briefMs === undefined) this.briefFaultStart = undefined;
    const limitMs = briefMs ?? this.wait.timeoutMs;
    if (!this.hasWaited) {
      this.runtime.emit(
        'store-waiting',
        `Start-up is waiting for ${this.wait.storeName}, for up to ${limitMs} ms: ${cause} No ID is issued until the store answers.`,
      );
    }
    return (this.hasWaited = true);
  }

  private deadlineMs(): number {
    if (this.wait.timeoutMs === 0) return DEADLINE_MS;
    return Math.min(Math.max(Math.ceil(this.remainingMs()), MIN_DEADLINE_MS), DEADLINE_MS);
  }

  private remainingMs(): number {
    return this.stepStart + this.wait.timeoutMs - this.runtime.host.elapsed();
  }

  private describe(error: unknown): string {
    return describeFailure(error, this.wait.adviceIfSilent);
  }

  private explain(last: unknown): unknown {
    if (!(last instanceof UnknownOutcome)) return last;
    const error = last.timedOut ? (this.lastFault ?? last) : last;
    const timedOut = this.hasWaited && this.remainingMs() <= 0;
    const advice = timedOut
      ? `Start-up waited ${this.wait.timeoutMs} ms for it. Check that the store is running and can be reached from here. To wait longer, set SNOWFLAKE_START_TIMEOUT_MS or lease.startTimeoutMs.`
      : 'Check that the store is running, and that this service may use it.';
    return new LeaseError(
      `Start-up could not use ${this.wait.storeName}: ${this.describe(error)} No ID was issued. ${advice}`,
      { cause: error.cause },
    );
  }
}
