// No entity shows the types in a view, or in a table that has no entity. And a marked column may still
// await its migration. So the database is asked.
import type { DataSource, QueryRunner } from 'typeorm';
import { SqlColumns, type SqlColumn } from '../../nest/sql/columns.js';
import { IdRetyper } from '../../nest/sql/mysql/retyper.js';

const TABLES = `SELECT TABLE_NAME AS name, TABLE_TYPE AS type
  FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE()`;
const COLUMNS = `SELECT TABLE_NAME AS tableName, COLUMN_NAME AS name, DATA_TYPE AS type
  FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() ORDER BY ORDINAL_POSITION`;
const TYPES: [RegExp, SqlColumn['type']][] = [
  [/^(tiny|small|medium|big)?int$/, 'integer'],
  [/^decimal$/, 'decimal'],
  [/(char|text|binary)$/, 'text'],
];

type Rows = Record<'tableName' | 'name' | 'type', string>[];

/** A retyper that knows `declared`, and what the default database holds now. */
export async function retyperFromCatalog(
  database: DataSource | QueryRunner,
  declared: SqlColumns,
): Promise<IdRetyper> {
  const tables: Rows = await database.query(TABLES);
  const views = new Set(tables.filter(({ type }) => type === 'VIEW').map(({ name }) => name));
  const undeclared: SqlColumn[] = [];
  const marked: SqlColumn[] = [];
  for (const row of (await database.query(COLUMNS)) as Rows) {
    const column: SqlColumn = {
      table: row.tableName.toLowerCase(),
      name: row.name.toLowerCase(),
      type: TYPES.find(([pattern]) => pattern.test(row.type))?.[1],
      holdsIds: false,
      foundIn: views.has(row.tableName) ? 'view' : 'table',
    };
    const ofEntity = declared.tables.get(column.table);
    if (!ofEntity || column.foundIn === 'view') undeclared.push(column);
    else if (ofEntity.some((it) => it.holdsIds && it.name === column.name)) marked.push(column);
  }
  const all = new SqlColumns([...undeclared, ...declared.all, ...marked]);
  return new IdRetyper(all, { idsAsText: true });
}
