import { LeaseError } from '../../errors.js';
import { processHost, TIMED_OUT, within } from '../../host.js';
import type { SqlPool } from './sql-pool.js';

/** A statement that the server is running. It is `stuck` after `ABANDON_MS` in this database. */
export interface Running {
  text: string | Buffer;
  stuck: unknown;
}

/** What a runner needs of a driver. */
export interface SqlDriver<Connection> {
  /** Closes the connection at once, so that its pool drops it. */
  cut(connection: Connection): void;
  /** Whether the server ended the statement with `error`, and is ready for the next. */
  isAnswer(error: unknown): boolean;
  /** The running statements that start with `prefix`, which needs no escaping. */
  running(connection: Connection, prefix: string): Promise<Running[]>;
}

/** `work` puts `label`, a comment, at the start of its statement. */
export type Runner<Connection> = <T>(
  work: (connection: Connection, label: string) => Promise<T>,
) => Promise<T>;

export const ABANDON_MS = 10_000;
const OVERDUE_MS = 4000;
const MAX_STUCK = 10;

/**
 * Runs each statement on a connection of its own, and never lets them pile up.
 *
 * A connection that hangs is cut, or the application's pool would run dry. But a server that waits
 * for a lock or a standby does not notice, and keeps its end open. So while a statement is overdue,
 * the next is sent only if the server is no longer running that one. A new runner also looks first,
 * since a process that restarts in a loop leaves a statement behind each time.
 */
export function statementRunner<Connection>(
  pool: SqlPool<Connection>,
  driver: SqlDriver<Connection>,
  kind: 'read' | 'write',
): Runner<Connection> {
  const prefix = `/* snowflake ${kind} `;
  /** By label: when each was sent, or `-Infinity` once it is abandoned. */
  const unanswered = new Map<string, number>();
  let isNew = true;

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

  return async (work) => {
    const { connection, giveBack } = await pool.borrow();
    const label = `${prefix}${processHost.token()} */ `;
    try {
      const done = refuseIfBlocked(connection).then(() => {
        unanswered.set(label, processHost.elapsed());
        return work(connection, label);
      });
      const result = await within(processHost, ABANDON_MS, done, false);
      if (result === TIMED_OUT) throw new Error(`no answer within ${ABANDON_MS} ms`);
      unanswered.delete(label);
      return result;
    } catch (error) {
      if (error instanceof Blocked || error instanceof LeaseError || driver.isAnswer(error)) {
        unanswered.delete(label);
      } else {
        if (unanswered.has(label)) unanswered.set(label, -Infinity);
        driver.cut(connection);
      }
      throw error;
    } finally {
      await giveBack();
    }
  };
}

class Blocked extends Error {}
