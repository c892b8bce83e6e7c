// A view may rename an ID, and the schema need not have a model for it. So the database is asked.
import type { LoadView } from '../../nest/sql/statements/id-finder.js';
import { queryBeside } from './internals.js';

/** Each takes the name of the schema twice, and then that of the view. They are in lower case. */
const DEFINITIONS: Record<string, string | undefined> = {
  // A materialized view is left out, because its definition would lock the tables that it was made from.
  postgresql: `SELECT pg_get_viewdef(c.oid) AS definition
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind = 'v' AND lower(relname::text) = $3
      AND (lower(nspname::text) = $1 OR $2 = '' AND pg_table_is_visible(c.oid))`,
  mysql: `SELECT CAST(VIEW_DEFINITION AS CHAR) AS definition FROM information_schema.VIEWS
    WHERE TABLE_SCHEMA = IF(CAST(? AS BINARY) IN ('', LOWER(DATABASE())), DATABASE(), ?)
      AND CAST(LOWER(TABLE_NAME) AS BINARY) = ?`,
  sqlite: `SELECT sql AS definition FROM sqlite_master
    WHERE type = 'view' AND (? = '' OR ? = 'main') AND lower(name) = ?`,
};

/** SQLite keeps the whole statement, which may name the columns. */
const CREATE_VIEW = /^create\s.*?(\([^)]*\))?\s*\bas\b(.*)$/is;

type Row = { definition: string | null };

export function viewLoader(client: object, provider: string, call: object): LoadView {
  return async (schema, name) => {
    const sql = DEFINITIONS[provider];
    if (!sql) return undefined;
    const rows = await queryBeside<Row>(call, client, sql, schema, schema, name);
    return rows[0]?.definition?.replace(CREATE_VIEW, 'WITH "" $1 AS ($2\n) SELECT * FROM ""');
  };
}
