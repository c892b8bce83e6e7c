import { processHost } from '../host.js';
import { storeAway } from '../stores/store-away.js';
import { Connection, type Check, type Connect } from './connection.js';

/** An attempt gets this long to answer before another is started beside it. */
const HEAD_START_MS = 1000;

export interface RaceRules {
  connect: Connect;
  /** The race is lost if no attempt has answered after this long. */
  limitMs: number;
  /** No attempt starts before this time, on the clock of `processHost.elapsed()`. */
  notBefore: number;
  check: Check | undefined;
}

/**
 * Attempts to connect, side by side. The first to answer wins, and the others are closed.
 *
 * A silent attempt is not given up, because a paused database answers it when it wakes. Nor is it
 * relied on, because the network may have lost it.
 */
export class ConnectionRace {
  readonly winner: Promise<Connection>;
  /** When the latest attempt started, or is due to start. */
  lastAttemptAt: number;
  private readonly attempts = new Set<Connection>();
  private readonly cancelTimers: (() => void)[];
  private resolve!: (winner: Connection) => void;
  private reject!: (error: unknown) => void;
  private isOver = false;

  constructor(private readonly rules: RaceRules) {
    this.winner = new Promise((resolve, reject) => {
      [this.resolve, this.reject] = [resolve, reject];
    });
    const { limitMs, notBefore } = rules;
    const now = processHost.elapsed();
    const giveUp = (): void => void this.fail(new Error(`no answer within ${limitMs} ms`));
    this.lastAttemptAt = Math.max(now, notBefore);
    this.cancelTimers = [processHost.after(limitMs, giveUp)];
    if (notBefore <= now) this.attempt();
    else this.cancelTimers.push(processHost.after(notBefore - now, () => this.attempt()));
  }

  /** Starts one more attempt, unless the latest has only just begun. */
  addAttempt(): void {
    if (this.isOver || processHost.elapsed() - this.lastAttemptAt < HEAD_START_MS) return;
    this.attempt();
  }

  /** Rejects `winner` with `error`, and resolves when the attempts are closed. */
  fail(error: unknown): Promise<unknown> {
    this.reject(error);
    return this.closeAttempts(error);
  }

  private attempt(): void {
    this.lastAttemptAt = processHost.elapsed();
    let connection: Connection;
    try {
      connection = new Connection(this.rules.connect);
    } catch (error) {
      return void this.fail(error);
    }
    this.attempts.add(connection);
    connection.open(this.rules.check).then(
      () => {
        if (this.isOver) return;
        this.attempts.delete(connection);
        this.resolve(connection);
        void this.closeAttempts(new Error('another connection answered first'));
      },
      (error: unknown) => {
        this.attempts.delete(connection);
        // After a wrong password, say, the other attempts cannot do better.
        if (this.attempts.size === 0 || !storeAway(error)) void this.fail(error);
      },
    );
  }

  private closeAttempts(error: unknown): Promise<unknown> {
    this.isOver = true;
    for (const cancel of this.cancelTimers) cancel();
    return Promise.all([...this.attempts].map((attempt) => attempt.end(error)));
  }
}
