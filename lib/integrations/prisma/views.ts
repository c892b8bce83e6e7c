// A view may rename an ID, and the schema need not have a model for it. So the database is asked.
import type { LoadView } from '../../nest/sql/statements/id-finder.js';
import { runBeside } from './internals.js';

const DEFINITIONS: Record<string, string | undefined> = {
  // A table has no definition, and may hide a view of another schema.
  postgresql: `SELECT pg_get_viewdef(oid) AS definition FROM pg_class
    WHERE relkind IN ('r', 'p', 'v', 'm') AND lower(relname::text) = $1
    ORDER BY pg_table_is_visible(oid) DESC LIMIT 1`,
  mysql: `SELECT CAST(VIEW_DEFINITION AS CHAR) AS definition FROM information_schema.VIEWS
    WHERE TABLE_SCHEMA = DATABASE() AND CAST(LOWER(TABLE_NAME) AS BINARY) = ?`,
  sqlite: `SELECT sql AS definition FROM sqlite_master WHERE type = 'view' AND lower(name) = ?`,
};

/** SQLite keeps the whole statement, which may name the columns. */
const CREATE_VIEW = /^create\s.*?(\([^)]*\))?\s*\bas\b(.*)$/is;

interface RawClient {
  $queryRawUnsafe(sql: string, name: string): PromiseLike<{ definition: string | null }[]>;
}

export function viewLoader(client: object, provider: string, call: object): LoadView {
  return async (name) => {
    const sql = DEFINITIONS[provider];
    const rows = sql ? await runBeside(call, (client as RawClient).$queryRawUnsafe(sql, name)) : [];
    return rows[0]?.definition?.replace(CREATE_VIEW, 'WITH "" $1 AS ($2\n) SELECT * FROM ""');
  };
}
