import { SnowflakeError } from '../errors.js';
import type { Emit } from '../events.js';
import { ClockSkewError } from './store-clock.js';
import { reasonOf, UnknownOutcome } from './store-link.js';

/** The state of a generator's lease. Safe for JSON. */
export interface LeaseStatus {
  /**
   * - `held`: all is well.
   * - `unreachable`: the last call to the store failed.
   * - `skewed`: the store's clock and the local one are more than `maxSkewMs` apart.
   * - `lost`: the node's record is no longer this generator's, and no other node is free yet.
   * - `released`: the generator is closed.
   */
  state: 'held' | 'unreachable' | 'skewed' | 'lost' | 'released';
  namespace: string;
  /** This generator's host and process ID, as the store has them. */
  holder: string;
  /** The end of what is reserved: Unix ms, or a sequence value if the layout has no timestamp. */
  ceiling: number;
  /** How far the local clock is ahead of the store's. Negative if it is behind. */
  skewMs: number;
}

/** Holds the state, and turns each change of it into one event. */
export class LeaseState {
  current: LeaseStatus['state'] = 'held';
  /** Why the state is not `held`. */
  trouble = '';

  constructor(private readonly emit: Emit) {}

  failed(node: number, error: unknown): void {
    if (error instanceof ClockSkewError) return this.skewed(error.skew);
    // The store has answered, but with a record that we must refuse, such as another layout's pin.
    if (error instanceof SnowflakeError && !(error instanceof UnknownOutcome)) {
      return this.lost(node, error.message);
    }
    const trouble = `The node store is unreachable: ${reasonOf(error)}.`;
    if (this.enter('unreachable', trouble)) {
      this.emit(
        'store-unreachable',
        `${trouble} Until it is back, IDs come from what is already reserved. New replicas cannot start without it.`,
      );
    }
  }

  skewed(trouble: string): void {
    if (this.enter('skewed', trouble)) {
      this.emit(
        'clock-skew',
        `${trouble} IDs stay unique, but their timestamps may be off. Set the wrong clock right, for example with NTP.`,
      );
    }
  }

  lost(node: number, trouble: string): void {
    if (this.enter('lost', trouble)) this.emit('lease-lost', trouble, { node });
  }

  acquired(node: number, message: string): void {
    if (this.enter('held', '', true)) this.emit('lease-acquired', message, { node });
  }

  held(node: number): void {
    if (this.enter('held', '')) {
      this.emit('lease-recovered', `The lease on node ${node} is in order again.`, { node });
    }
  }

  released(): void {
    this.enter('released', 'The generator is closed.');
  }

  /** Returns whether to emit an event. */
  private enter(state: LeaseStatus['state'], trouble: string, isAlwaysNews = false): boolean {
    if (this.current === 'released') return false;
    const changed = state !== this.current;
    this.current = state;
    this.trouble = trouble;
    return changed || isAlwaysNews;
  }
}
