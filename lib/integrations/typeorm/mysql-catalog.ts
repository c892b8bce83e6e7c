// No entity shows the types in a view, or in a table that has no entity. And a marked column may still
// await its migration. So on MySQL and MariaDB, the database is asked. A query cannot ask on demand,
// because it would lose its place among the others, and fix the snapshot of its transaction too early.
import type { DataSource, QueryRunner } from 'typeorm';
import { isNumeric, SqlColumns, type SqlColumn } from '../../nest/sql/columns.js';
import { IdRetyper } from '../../nest/sql/mysql/retyper.js';

const TABLES = `SELECT TABLE_NAME AS name, TABLE_TYPE AS type
  FROM information_schema.TABLES WHERE TABLE_SCHEMA = ?`;
const COLUMNS = `SELECT TABLE_NAME AS tableName, COLUMN_NAME AS name, DATA_TYPE AS type
  FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? ORDER BY ORDINAL_POSITION`;
const TYPES: [RegExp, SqlColumn['type']][] = [
  [/^(tiny|small|medium|big)?int$/, 'integer'],
  [/^decimal$/, 'decimal'],
  [/(char|text|binary)$/, 'text'],
];
/** The server commits before such a statement, so a read that follows it is in no transaction. */
const CHANGES_TYPES =
  /^\s*(?:alter|rename|create)\b(?![^(]*?\btemporary\s)[^(]*?\b(?:table|view)\b/i;

type Rows = Record<'tableName' | 'name' | 'type', string>[];

export const catalogs = new WeakMap<DataSource, Catalog>();

/** What the entities declare, and what the default database held when it was last read. */
export class Catalog {
  retyper: IdRetyper;
  /** It is kept from the first read, because `USE` can move a connection to another. */
  private database: string | undefined;
  private hasDispute = false;
  private isMigrating = false;

  constructor(
    private readonly dataSource: DataSource,
    private readonly declared: SqlColumns,
  ) {
    this.retyper = new IdRetyper(declared, { idsAsText: true });
  }

  async readOnce(): Promise<void> {
    if (this.database === undefined) await this.read();
  }

  /** `migrate` may have thousands of statements, so the types are read after it, and not after each. */
  async during<T>(migrate: () => T): Promise<T> {
    this.isMigrating = true;
    let result: T;
    try {
      result = await migrate();
    } finally {
      this.isMigrating = false;
    }
    await this.read();
    return result;
  }

  isOutdatedBy(sql: string): boolean {
    return (!this.isMigrating || this.hasDispute) && CHANGES_TYPES.test(sql);
  }

  async read(connection: DataSource | QueryRunner = this.dataSource): Promise<void> {
    const select = (sql: string, ...values: string[]): Promise<Rows> =>
      connection.query(sql, values);
    const { declared } = this;
    const database = (this.database ??= (await select('SELECT DATABASE() AS name'))[0].name);
    const tables = await select(TABLES, database);
    const views = new Set(tables.filter(({ type }) => type === 'VIEW').map(({ name }) => name));
    const undeclared: SqlColumn[] = [];
    const namedAsIds: SqlColumn[] = [];
    let hasDispute = false;
    for (const row of await select(COLUMNS, database)) {
      const column: SqlColumn = {
        table: row.tableName.toLowerCase(),
        name: row.name.toLowerCase(),
        type: TYPES.find(([pattern]) => pattern.test(row.type))?.[1],
        holdsIds: false,
        foundIn: views.has(row.tableName) ? 'view' : 'table',
      };
      const ofEntity = declared.tables.get(column.table);
      if (!ofEntity || column.foundIn === 'view') {
        undeclared.push(column);
      } else if (declared.ids.has(column.name)) {
        const own = ofEntity.find(({ name }) => name === column.name);
        if (own) namedAsIds.push(column);
        hasDispute ||= !!own && isNumeric(own) !== isNumeric(column);
      }
    }
    const all = new SqlColumns([...undeclared, ...declared.all, ...namedAsIds]);
    this.retyper = new IdRetyper(all, { idsAsText: true, database });
    this.hasDispute = hasDispute;
  }
}
