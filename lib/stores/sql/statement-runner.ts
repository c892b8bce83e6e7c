import { LeaseError } from '../../errors.js';
import { processHost } from '../../host.js';
import { NotPrimary } from '../not-primary.js';
import type { Loan } from '../pool.js';
import { ABANDON_MS, inTime } from '../time-limit.js';
import { idleConnections, type SqlPool } from './sql-pool.js';

/** A statement that the server is running. It is `stuck` after `ABANDON_MS` in this database. */
export interface Running {
  text: string | Buffer;
  stuck: unknown;
}

/** What a runner needs of a driver. */
export interface SqlDriver<Connection> {
  /** Whether the server ended the statement with `error`, and is ready for the next. */
  isAnswer(error: unknown): boolean;
  /** Whether the server undid the statement because of another one. */
  isConflict(error: unknown): boolean;
  /** Whether `error` says that this connection leads to a server that takes no writes. */
  isReadOnly(error: unknown): boolean;
  /** The running statements that start with `prefix`, which needs no escaping. */
  running(connection: Connection, prefix: string): Promise<Running[]>;
}

/** `work` puts `label`, a comment, at the start of its statement. */
export type Runner<Connection> = <T>(
  work: (connection: Connection, label: string) => Promise<T>,
) => Promise<T>;

const OVERDUE_MS = 4000;
const MAX_STUCK = 10;
const MAX_CONFLICTS = 20;

/**
 * Runs each statement on a connection of its own, and never lets them pile up.
 *
 * A connection that hangs is closed, or the application's pool would run out of connections. But a
 * server that waits for a lock or a standby does not notice, and keeps running the statement. So
 * after a statement has gone unanswered, the runner asks the server whether it is still running, and
 * sends the next only if it is not. A new runner asks too, since a process that restarts in a loop
 * leaves a statement behind each time.
 */
export function statementRunner<Connection>(
  pool: SqlPool<Connection>,
  driver: SqlDriver<Connection>,
  kind: 'read' | 'write',
): Runner<Connection> {
  const prefix = `/* snowflake ${kind} `;
  /** When each unanswered statement was sent, by its label. An abandoned one has `-Infinity`. */
  const unanswered = new Map<string, number>();
  /** The calls that wait for the pool to lend them a connection. */
  const borrowing = new Set<{ since: number }>();
  let isNew = true;

  /** A pool cannot take back a request, so an exhausted one would collect every resend. */
  async function borrow(): Promise<Loan<Connection>> {
    const call = { since: processHost.elapsed() };
    const overdue = [...borrowing].filter(({ since }) => since < call.since - ABANDON_MS);
    if (overdue.length >= MAX_STUCK) {
      throw new Error(`earlier ${kind}s are still waiting for a connection from the pool`);
    }
    borrowing.add(call);
    return pool.borrow().finally(() => borrowing.delete(call));
  }

  async function refuseIfBlocked(connection: Connection): Promise<void> {
    const due = processHost.elapsed() - OVERDUE_MS;
    const overdue = [...unanswered].filter(([, sent]) => sent < due).map(([label]) => label);
    if (!isNew && overdue.length === 0) return;
    const running = await driver.running(connection, prefix).catch((error: unknown) => {
      if (driver.isAnswer(error)) return [];
      throw error;
    });
    const isOurs = ({ text }: Running): boolean =>
      overdue.some((label) => String(text).startsWith(label));
    if (running.some(isOurs) || running.filter(({ stuck }) => Number(stuck)).length >= MAX_STUCK) {
      throw new Blocked(
        `an earlier ${kind} of snowflake_nodes is still waiting in the database, probably for a lock or a synchronous standby`,
      );
    }
    for (const label of overdue) unanswered.delete(label);
    isNew = false;
  }

  const runOnce: Runner<Connection> = async (work) => {
    const { connection, giveBack } = await borrow();
    const label = `${prefix}${processHost.token()} */ `;
    let fault: unknown;
    try {
      const done = refuseIfBlocked(connection).then(() => {
        unanswered.set(label, processHost.elapsed());
        return work(connection, label);
      });
      const result = await inTime(done);
      unanswered.delete(label);
      return result;
    } catch (error) {
      if (driver.isReadOnly(error)) {
        unanswered.delete(label);
        fault = new NotPrimary('read-only', { cause: error });
        throw fault;
      }
      if (error instanceof Blocked || error instanceof LeaseError || driver.isAnswer(error)) {
        unanswered.delete(label);
      } else {
        if (unanswered.has(label)) unanswered.set(label, -Infinity);
        fault = error;
      }
      throw error;
    } finally {
      await giveBack(fault);
    }
  };

  // This is the only place where a SQL store runs a statement again, and only one that had no effect.
  return async (work) => {
    // After a switchover, every open connection of the pool may lead to the old primary. Each try
    // closes one of them, so the last try gets a new connection, which follows the address.
    let [stale, conflicts] = [idleConnections(pool), 0];
    for (;;) {
      try {
        return await runOnce(work);
      } catch (error) {
        if (error instanceof NotPrimary && stale-- > 0) continue;
        if (!driver.isConflict(error) || ++conflicts === MAX_CONFLICTS) throw error;
      }
    }
  };
}

class Blocked extends Error {}
