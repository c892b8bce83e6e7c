import { processHost, within } from '../host.js';
import { storeAway } from '../stores/store-away.js';
import { ConnectionRace } from './connection-race.js';
import {
  CLOSE_MS,
  SILENCE_MS,
  type Check,
  type Connect,
  type Connection,
  type Ending,
} from './connection.js';

/** What a running generator wants of its connection. See `Upkeep`. */
export interface KeeperDuties {
  readonly maxAgeMs: number;
  readonly check: Check;
  onReconnect(): void;
  onCannotReplace(error: unknown): void;
}

/** A paused serverless database can take 15 s to answer its first connection. */
const FIRST_CONNECTION_MS = 30_000;
/** A running generator leaves this long between two attempts to connect. */
const RETRY_MS = 500;
/** However short the lease is, a connection that works is kept for this long. */
const MIN_AGE_MS = 1000;
const FAILURES_BEFORE_WARNING = 3;
const CLOSED = 'its connection has been closed';

/**
 * Decides when to connect. Each new connection looks up the host again.
 *
 * At first it connects only when a call finds no connection. After `keepUp` it also replaces a
 * connection that is old, and reconnects without waiting for a call when one is lost.
 */
export class ConnectionKeeper {
  private current: Connection | undefined;
  /** The current connection, and replaced ones that still have calls in flight. */
  private readonly inUse = new Set<Connection>();
  private race: ConnectionRace | undefined;
  private duties: KeeperDuties | undefined;
  private lastAttemptAt = -Infinity;
  private hasConnected = false;
  /** The server went away since the last connection opened, so it may have restarted. */
  private wasAway = false;
  private failedReplacements = 0;
  private isClosed = false;
  private cancelTimer = (): void => {};

  constructor(private readonly connect: Connect) {}

  /** The connection for a call. */
  async get(): Promise<Connection> {
    if (this.isClosed) throw new Error(CLOSED);
    return this.current ?? this.startRace().winner;
  }

  keepUp(duties: KeeperDuties): void {
    this.duties = duties;
    if (this.current) this.scheduleReplacement(this.current);
    else this.reconnectIn(0);
  }

  /** Resolves within a second, and never rejects. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.cancelTimer();
    const error = new Error(CLOSED);
    const closing: Promise<unknown>[] = [...this.inUse].map((open) => open.end(error));
    if (this.race) closing.push(this.race.fail(error));
    await within(processHost, CLOSE_MS, Promise.all(closing), true);
  }

  /** Starts a race for a new connection, or adds an attempt to the one that is running. */
  private startRace(): ConnectionRace {
    if (this.race) {
      this.race.addAttempt();
      return this.race;
    }
    const race = (this.race = new ConnectionRace({
      connect: this.connect,
      limitMs: this.hasConnected ? SILENCE_MS : FIRST_CONNECTION_MS,
      notBefore: this.duties ? this.lastAttemptAt + RETRY_MS : 0,
      // Before `keepUp` any server will do. Start-up tests it by writing, and a command may only read.
      check: this.duties?.check,
    }));
    const finish = (): void => {
      this.race = undefined;
      this.lastAttemptAt = race.lastAttemptAt;
    };
    race.winner.then(
      (connection) => {
        finish();
        this.adopt(connection);
      },
      (error: unknown) => {
        finish();
        this.onConnectFailed(error);
      },
    );
    return race;
  }

  private adopt(connection: Connection): void {
    if (this.isClosed) return void connection.end(new Error(CLOSED));
    const { current: previous, wasAway } = this;
    this.current = connection;
    this.inUse.add(connection);
    this.hasConnected = true;
    this.wasAway = false;
    this.failedReplacements = 0;
    void connection.ended.then((ending) => this.onEnd(connection, ending));
    connection.takeOver();
    previous?.retire();
    this.scheduleReplacement(connection);
    if (wasAway) this.duties?.onReconnect();
  }

  private onEnd(connection: Connection, { error, isLost }: Ending): void {
    this.inUse.delete(connection);
    if (connection !== this.current) return;
    this.current = undefined;
    this.cancelTimer();
    if (isLost || isWorthRetrying(error)) this.reconnectIn(0);
  }

  private onConnectFailed(error: unknown): void {
    if (!this.duties || this.isClosed) return;
    if (this.current) {
      this.connectIn(Math.max(this.duties.maxAgeMs / 2, MIN_AGE_MS));
      if (++this.failedReplacements === FAILURES_BEFORE_WARNING) this.duties.onCannotReplace(error);
    } else if (isWorthRetrying(error)) {
      this.reconnectIn(RETRY_MS);
    } else {
      // A refused login or a read-only server waits for the next renewal.
      this.cancelTimer();
    }
  }

  private scheduleReplacement({ startedAt }: Connection): void {
    if (!this.duties) return;
    const maxAgeMs = Math.max(this.duties.maxAgeMs, MIN_AGE_MS);
    this.connectIn(Math.max(startedAt + maxAgeMs - processHost.elapsed(), 0));
  }

  private reconnectIn(ms: number): void {
    this.wasAway = true;
    this.connectIn(ms);
  }

  private connectIn(ms: number): void {
    this.cancelTimer();
    if (!this.duties || this.isClosed) return;
    this.cancelTimer = processHost.after(ms, () => {
      this.startRace();
      // Without a connection, an attempt that stays silent is soon joined by another.
      if (!this.current) this.connectIn(RETRY_MS);
    });
  }
}

function isWorthRetrying(error: unknown): boolean {
  const away = storeAway(error);
  return away !== undefined && !away.isReadOnly;
}
