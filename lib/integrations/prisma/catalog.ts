// The schema need not have a model for each view and table that raw SQL reads. So the database is asked.
import type { ColumnFact, Describe } from '../../nest/sql/statements/id-finder.js';
import { queryBeside } from './internals.js';

const IN_POSTGRESQL = `lower(c.relname::text) = $2 AND ($1 = '' AND pg_table_is_visible(c.oid)
  OR c.relnamespace IN (SELECT oid FROM pg_namespace WHERE lower(nspname::text) = $1))`;
const IN_MYSQL = `TABLE_SCHEMA = IF(CAST($1 AS BINARY) IN ('', LOWER(DATABASE())), DATABASE(), $1)
  AND CAST(LOWER(TABLE_NAME) AS BINARY) = $2`;

/** `$1` is the name of the schema, and `$2` that of the view or table. They are in lower case. */
const QUERIES: Record<string, { view: string; table: string } | undefined> = {
  postgresql: {
    // A materialized view is left out, because its definition would lock the tables that it was made from.
    view: `SELECT pg_get_viewdef(c.oid, true) AS definition FROM pg_class c
      WHERE relkind = 'v' AND ${IN_POSTGRESQL}`,
    table: `WITH a AS (
        SELECT attrelid, attnum, attname::text AS name FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
        WHERE ${IN_POSTGRESQL})
      SELECT name, 'serial' AS kind, '' AS "toTable", '' AS "toColumn" FROM a
        JOIN pg_depend ON refobjid = attrelid AND refobjsubid = attnum JOIN pg_sequence ON seqrelid = objid
      UNION ALL SELECT name, 'foreign key', relname::text, t.attname::text FROM a
        JOIN pg_constraint ON conrelid = a.attrelid JOIN pg_class c ON c.oid = confrelid
        JOIN pg_attribute t ON t.attrelid = confrelid AND t.attnum = confkey[array_position(conkey, a.attnum)]`,
  },
  mysql: {
    view: `SELECT CAST(VIEW_DEFINITION AS CHAR) AS definition FROM information_schema.VIEWS
      WHERE ${IN_MYSQL}`,
    table: `SELECT CAST(COLUMN_NAME AS CHAR) AS name, 'serial' AS kind, '' AS toTable, '' AS toColumn
        FROM information_schema.COLUMNS WHERE EXTRA LIKE '%auto_increment%' AND ${IN_MYSQL}
      UNION ALL SELECT CAST(COLUMN_NAME AS CHAR), 'foreign key',
          CAST(REFERENCED_TABLE_NAME AS CHAR), CAST(REFERENCED_COLUMN_NAME AS CHAR)
        FROM information_schema.KEY_COLUMN_USAGE WHERE REFERENCED_TABLE_NAME IS NOT NULL AND ${IN_MYSQL}`,
  },
  // Only here does a text column matter. A serial key does not, because Prisma gives it as a number.
  sqlite: {
    view: `SELECT sql AS definition FROM sqlite_master
      WHERE type = 'view' AND $1 IN ('', 'main') AND lower(name) = $2`,
    table: `SELECT name, 'text' AS kind, '' AS toTable, '' AS toColumn FROM pragma_table_info($2)
        WHERE $1 IN ('', 'main') AND (type LIKE '%char%' OR type LIKE '%text%' OR type LIKE '%clob%')
      UNION ALL SELECT "from", 'foreign key', "table",
          coalesce("to", (SELECT name FROM pragma_table_info(k."table") WHERE pk = k.seq + 1), '')
        FROM pragma_foreign_key_list($2) k WHERE $1 IN ('', 'main')`,
  },
};

/** SQLite keeps the whole statement, which may name the columns. */
const CREATE_VIEW = /^create\s.*?(\([^)]*\))?\s*\bas\b(.*)$/is;

export function describer(client: object, provider: string, call: object): Describe {
  return async (...names) => {
    const queries = QUERIES[provider];
    if (!queries) return [];
    const select = <Row>(sql: string): PromiseLike<Row[]> => {
      if (provider === 'postgresql') return queryBeside(call, client, sql, ...names);
      const values = sql.match(/\$\d/g)!.map((it) => names[it === '$1' ? 0 : 1]);
      return queryBeside(call, client, sql.replace(/\$\d/g, '?'), ...values);
    };
    const [view] = await select<{ definition: string | null }>(queries.view);
    const query = view?.definition?.replace(CREATE_VIEW, 'WITH "" $1 AS ($2\n) SELECT * FROM ""');
    return query ?? select<ColumnFact>(queries.table);
  };
}
