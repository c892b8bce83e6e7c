// No entity shows the types in a view, or in a table that has no entity. So the database is asked.
import type { DataSource } from 'typeorm';
import type { SqlColumn, SqlColumns } from '../../nest/sql/columns.js';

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

/** The columns of each view in the default database, and of each table there that `declared` does not have. */
export async function undeclaredColumnsOf(
  dataSource: DataSource,
  declared: SqlColumns,
): Promise<SqlColumn[]> {
  const stored = await dataSource.query<Rows>(TABLES);
  const views = new Set(stored.filter(({ type }) => type === 'VIEW').map(({ name }) => name));
  return (await dataSource.query<Rows>(COLUMNS))
    .filter(
      ({ tableName }) => views.has(tableName) || !declared.tables.has(tableName.toLowerCase()),
    )
    .map(({ tableName, name, type }) => ({
      table: tableName.toLowerCase(),
      name: name.toLowerCase(),
      type: TYPES.find(([pattern]) => pattern.test(type))?.[1],
      holdsIds: false,
      foundIn: views.has(tableName) ? 'view' : 'table',
    }));
}
