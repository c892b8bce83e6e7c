// No entity shows the types in a view, or in a table that has no entity. And a marked column may still
// await its migration. So on MySQL and MariaDB, the database is asked.
import { setImmediate } from 'node:timers/promises';
import type { DataSource, QueryRunner } from 'typeorm';
import { mayChangeColumns, SqlColumns, type SqlColumn } from '../../nest/sql/columns.js';
import { IdRetyper } from '../../nest/sql/statements/mysql-retyper.js';

const TABLES = `SELECT TABLE_NAME AS name, TABLE_TYPE AS type
  FROM information_schema.TABLES WHERE TABLE_SCHEMA = ?`;
const COLUMNS = `SELECT TABLE_NAME AS tableName, COLUMN_NAME AS name, DATA_TYPE AS type
  FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? ORDER BY ORDINAL_POSITION`;
const TYPES: [RegExp, SqlColumn['type']][] = [
  [/^(tiny|small|medium|big)?int$/, 'integer'],
  [/^decimal$/, 'decimal'],
  [/(char|text|binary)$/, 'text'],
];
const BEGINS = /^\s*(?:begin|start|set\s+autocommit)\b/i;

type Rows = Record<'tableName' | 'name' | 'type', string>[];

export const catalogs = new WeakMap<DataSource, Catalog>();

/** What the entities declare, and what the default database held when it was last read. */
export class Catalog {
  private inService: IdRetyper;
  /** It trusts the database over an entity, because no other process changes a column meanwhile. */
  private inMigrations: IdRetyper;
  private isMigrating = false;
  /** It is kept from the first read, because `USE` can move a connection to another. */
  private database: string | undefined;
  private isStale = false;
  /** The runners that have begun a transaction. TypeORM knows nothing of one that is written in SQL. */
  private readonly inTransactions = new WeakSet<QueryRunner>();
  /** For a runner that is about to read the types, the read that its statements wait for. */
  private readonly waits = new WeakMap<QueryRunner, Promise<void>>();

  constructor(
    private readonly dataSource: DataSource,
    private readonly declared: SqlColumns,
  ) {
    this.inService = this.inMigrations = new IdRetyper(declared, { idsAsText: true });
  }

  get retyper(): IdRetyper {
    return this.isMigrating ? this.inMigrations : this.inService;
  }

  async readOnce(): Promise<void> {
    if (this.database === undefined) await this.read();
  }

  async during<T>(migrate: () => T): Promise<T> {
    this.isMigrating = this.isStale = true;
    let result: T;
    try {
      result = await migrate();
    } finally {
      this.isMigrating = false;
    }
    await this.read();
    return result;
  }

  /**
   * Runs a statement in its turn. Thousands may change a table, so the types are read again only when
   * a later one has an ID. In a service's transaction, a read would fix the snapshot too early.
   */
  run<T>(runner: QueryRunner, [sql, values]: unknown[], send: () => Promise<T>): Promise<T> {
    if (BEGINS.test(sql as string)) this.inTransactions.add(runner);
    const mayRead = this.isStale && (this.isMigrating || !this.inTransactions.has(runner));
    if (mayRead && [sql, values].flat(Infinity).some(hasLongId)) {
      this.isStale = false;
      this.waits.set(runner, this.readSoon(runner));
    }
    const running = this.waits.get(runner)?.then(send) ?? send();
    if (!mayChangeColumns(sql as string)) return running;
    return running.finally(() => (this.isStale = true));
  }

  /** Statements of this tick wait, and keep their order. A later one may come from the read's own subscriber. */
  private async readSoon(runner: QueryRunner): Promise<void> {
    await setImmediate();
    this.waits.delete(runner);
    await this.read(runner);
  }

  private async read(connection: DataSource | QueryRunner = this.dataSource): Promise<void> {
    this.isStale = false;
    const select = (sql: string, ...values: string[]): Promise<Rows> =>
      connection.query(sql, values);
    const { declared } = this;
    const database = (this.database ??= (await select('SELECT DATABASE() AS name'))[0].name);
    const tables = await select(TABLES, database);
    const views = new Set(tables.filter(({ type }) => type === 'VIEW').map(({ name }) => name));
    const undeclared: SqlColumn[] = [];
    const namedAsIds: SqlColumn[] = [];
    for (const row of await select(COLUMNS, database)) {
      const column: SqlColumn = {
        table: row.tableName.toLowerCase(),
        name: row.name.toLowerCase(),
        type: TYPES.find(([pattern]) => pattern.test(row.type))?.[1],
        holdsIds: false,
        foundIn: views.has(row.tableName) ? 'view' : 'table',
      };
      if (!declared.tables.has(column.table) || column.foundIn === 'view') {
        undeclared.push(column);
      } else if (declared.ids.has(column.name)) {
        namedAsIds.push(column);
      }
    }
    const all = new SqlColumns([...undeclared, ...declared.all, ...namedAsIds]);
    this.inService = new IdRetyper(all, { idsAsText: true, database });
    this.inMigrations = new IdRetyper(all, { idsAsText: true, database, trustsDatabase: true });
  }
}

function hasLongId(value: unknown): boolean {
  return (typeof value === 'string' || typeof value === 'bigint') && /\d{16}/.test(String(value));
}
