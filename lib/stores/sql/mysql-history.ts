import { showCause } from '../../show.js';
import { noHistoryWarning } from '../no-history.js';
import { IS_READ_ONLY } from './mysql-read-only.js';
import type { SqlReader, Table } from './sql-dialect.js';

// Only MariaDB runs the first kind of comment, and only MySQL the second.
const SYSTEM = '/*M! information_schema.*/ /*!50708 performance_schema.*/';

// The history names the server. It adds the server's start time if a restart can lose commits:
// with a binary log the server may have been rebuilt from a replica, and without flushing it may
// have crashed. Uptime is counted to the start of the statement, so the subtraction is exact.
// A replica has no history, and nor has one of several primaries, whose peers would give another.
// Percona XtraDB Cluster has no global wsrep_on, so its provider shows that it is Galera.
export const HISTORY = `CASE WHEN NOT EXISTS (
  SELECT 1 FROM ${SYSTEM}global_variables
  WHERE variable_name IN ('read_only', 'innodb_read_only', 'wsrep_on') AND variable_value <> 'OFF'
    OR variable_name = 'group_replication_single_primary_mode' AND variable_value = 'OFF'
    /*!50708 OR variable_name = 'wsrep_provider' AND variable_value NOT IN ('', 'none') */
) THEN CONCAT_WS(' ', @@global.server_id, /*M! HEX(@@hostname), @@port, */ /*!50708 @@server_uuid, */
  CASE WHEN @@log_bin OR @@innodb_flush_log_at_trx_commit IN (0, 2) THEN (
    SELECT CAST(UNIX_TIMESTAMP() - variable_value AS SIGNED) FROM ${SYSTEM}global_status
    WHERE variable_name = 'Uptime'
  ) END
) END`;

/**
 * The second in which the table was created. The exact number of a table needs the PROCESS
 * privilege. Unlike the statistics beside it, `create_time` is not cached.
 *
 * MariaDB gives it in the session's time zone. In the hour that repeats each autumn, that could be
 * either of two moments, so such a session tells no identity.
 */
export function identityOf({ place }: Table): string {
  const database =
    place === undefined ? 'DATABASE()' : `_utf8mb4 x'${Buffer.from(place).toString('hex')}'`;
  const created = 'CAST(UNIX_TIMESTAMP(create_time) AS SIGNED)';
  const twins = [-3600, -1800, 1800, 3600].map((shift) => `FROM_UNIXTIME(${created} + ${shift})`);
  return `(SELECT ${created} FROM information_schema.tables
    WHERE table_schema = ${database} AND table_name = 'snowflake_nodes'
      AND create_time NOT IN (${twins.join(', ')}))`;
}

export async function explainNoHistory(sql: SqlReader, refusal: unknown): Promise<string> {
  if (refusal !== undefined) {
    const cause = `The database does not tell the node store which server it is (${showCause(refusal)})`;
    if (sql.faultOf(refusal) !== 'denied') return noHistoryWarning(cause);
    return noHistoryWarning(
      cause,
      "Run this as an administrator, with the application's user in place of <role>, and then restart the service: " +
        'GRANT SELECT ON performance_schema.global_variables TO <role>; GRANT SELECT ON performance_schema.global_status TO <role>;',
    );
  }
  const [{ replica }] = await sql.read<{ replica: unknown }>(`SELECT ${IS_READ_ONLY} AS replica`);
  if (Number(replica)) {
    return noHistoryWarning(
      'The node store reads from a read-only server',
      'Send every statement that names snowflake_nodes to the primary.',
    );
  }
  return noHistoryWarning(
    'The database has several primaries (Galera or Group Replication)',
    'The loss of one member loses no writes. If you rebuild the whole cluster, run "npx nestjs-snowflake-id fence" before any service starts.',
  );
}
