// A MySQL server with read_only set still takes the writes of a privileged user. After a switchover,
// a generator would then go on renewing on the old primary, where nobody else looks.
//
// So each write tests the setting itself. That leaves no gap between the test and the write, since
// setting read_only waits for running writes. It also tests the very server that takes the write,
// whatever a proxy does with reads.

/** MariaDB 12 gives the setting as a word, and other servers give a number. */
const isOn = (setting: string): string => `CONCAT(@@global.${setting}) NOT IN ('0', 'OFF')`;

/** An Aurora reader has only `innodb_read_only`. That stops every user, so no write tests it. */
export const IS_READ_ONLY = `(${isOn('read_only')} OR ${isOn('innodb_read_only')})`;

// With binlog_format=STATEMENT, a read-only replica runs the same text, and must not refuse it.
// These hold for a client, and not for replication. MariaDB runs the first, and MySQL the second.
const AND_IS_CLIENT =
  "/*M! AND @@session.server_id = @@global.server_id */ /*!50708 AND @@session.gtid_next = 'AUTOMATIC' */";

/**
 * A condition that is true on a primary. On a read-only server it adds 1 to the largest integer,
 * which fails in every SQL mode. A condition that was only false would look like a changed record,
 * and the statement could still reach the binary log.
 */
const ON_PRIMARY = `~0 + (${isOn('read_only')} ${AND_IS_CLIENT})`;

const OUT_OF_RANGE = 1690;
const CANNOT_LOCK = 1015;
const UNKNOWN_VARIABLE = 1193;
/** The server's own refusals: of a plain user, in a read-only session, and on read-only storage. */
const REFUSALS = [1290, 1792, 1036, 1836, 1874];

export function isReadOnlyError(error: unknown): boolean {
  const { errno, message } = error as { errno: number; message: string };
  // With innodb_read_only, MySQL cannot lock the table, and quotes the storage engine's own number.
  if (errno === CANNOT_LOCK) return /\b165\b/.test(message);
  return errno === OUT_OF_RANGE || REFUSALS.includes(errno);
}

/** Returns a `write` whose statements fail on a read-only server. Each must test `onPrimary`. */
export function onlyOnPrimary<T>(
  write: (statement: string) => Promise<T>,
): (statement: (onPrimary: string) => string) => Promise<T> {
  return (statement) =>
    write(statement(ON_PRIMARY)).catch((error: unknown) => {
      // Some servers that speak MySQL's protocol have neither its replication nor these variables.
      if ((error as { errno: number }).errno !== UNKNOWN_VARIABLE) throw error;
      return write(statement('TRUE'));
    });
}
