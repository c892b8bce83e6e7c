import { showCause } from '../../show.js';
import { noHistoryWarning } from '../no-history.js';
import { namesFrom, type PostgresReader } from './postgres-access.js';
import type { Table } from './sql-dialect.js';

// The first part names the cluster, and the second is its timeline, which a promotion changes.
// The third part is for a server that comes back on its old timeline. It is the time when the
// statistics were reset, which a crash does and a clean restart does not. It is the server's start
// time instead before version 15, where statistics are costly to read, and with fsync off, where
// even a clean restart can lose commits.
export const HISTORY = `CASE WHEN NOT pg_is_in_recovery() THEN concat_ws(' ',
  (SELECT system_identifier FROM pg_control_system()),
  left(pg_walfile_name(pg_current_wal_lsn()), 8),
  ${unixMs(`CASE WHEN current_setting('fsync') = 'on' AND current_setting('server_version_num')::int >= 150000
    THEN (SELECT stats_reset FROM pg_stat_get_archiver()) ELSE pg_postmaster_start_time() END`)}
) END`;

/**
 * A restored table gets a new file. A database that is copied from a template keeps the numbers of
 * its files, so the database's own number counts too.
 *
 * `to_regclass` looks the name up once the statement has its lock. A cast would do so earlier, and
 * could find the table that a restore is about to drop.
 */
export function identityOf({ name }: Table): string {
  return `(SELECT oid FROM pg_database WHERE datname = current_database())::text || ' ' ||
    pg_relation_filenode(to_regclass(E'${name.replace(/['\\]/g, '$&$&')}'))::text`;
}

const FORBIDDEN_FUNCTIONS = `SELECT oid::regprocedure::text AS name FROM pg_proc
  WHERE proname IN ('pg_is_in_recovery', 'pg_control_system', 'pg_walfile_name', 'pg_current_wal_lsn',
      'pg_stat_get_archiver', 'pg_postmaster_start_time')
    AND NOT has_function_privilege(oid, 'EXECUTE') ORDER BY 1`;

/**
 * There is no second-best history to fall back on. Generators that read different histories from
 * one server would raise fences against each other without end.
 */
export async function explainNoHistory(sql: PostgresReader, refusal: unknown): Promise<string> {
  if (refusal === undefined) {
    return noHistoryWarning(
      'The node store reads from a standby of PostgreSQL',
      'Send every statement that names snowflake_nodes to the primary.',
    );
  }
  const cause = `PostgreSQL does not tell the node store its timeline (${showCause(refusal)})`;
  const forbidden = await namesFrom(sql, FORBIDDEN_FUNCTIONS);
  if (forbidden.length === 0) return noHistoryWarning(cause);
  return noHistoryWarning(
    cause,
    `Run this as a superuser, with the application's role in place of <role>, and then restart the service: GRANT EXECUTE ON FUNCTION ${forbidden.join(', ')} TO <role>;`,
  );
}

/** As text, because applications set their own parsers for bigint. */
export function unixMs(time: string): string {
  return `floor(extract(epoch FROM ${time}) * 1000)::bigint::text`;
}
