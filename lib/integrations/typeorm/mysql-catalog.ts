// The entities do not show the types of a view, of a table with no entity, or of a column that awaits its
// migration. So those are read from the database. That never happens between the statements of a
// transaction, because a read would fix the transaction's snapshot too early.
import { SqlColumns, type SqlColumn } from '../../nest/sql/columns.js';
import { tokensOf } from '../../nest/sql/comparisons.js';
import { IdRetyper } from '../../nest/sql/mysql/retyper.js';

/** Such a statement commits any open transaction. */
const CHANGES_SCHEMA = /^\s*(?:create|alter|drop|rename)\s+(?!\s|temporary)/i;
const COLUMNS = `SELECT LOWER(TABLE_NAME) AS tableName, LOWER(COLUMN_NAME) AS name, DATA_TYPE AS type,
  TABLE_NAME IN (SELECT TABLE_NAME FROM information_schema.VIEWS WHERE TABLE_SCHEMA = DATABASE()) AS inView
  FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE()`;
const TYPES: [RegExp, SqlColumn['type']][] = [
  [/^(tiny|small|medium|big)?int$/, 'integer'],
  [/^decimal$/, 'decimal'],
  [/(char|text|binary)$/, 'text'],
];

interface Source {
  query(sql: string, values?: unknown[]): Promise<Row[]>;
}

type Row = Record<'tableName' | 'name' | 'type' | 'inView', string>;

export class MysqlCatalog {
  private stored: SqlColumn[] = [];
  private retyper: IdRetyper;

  constructor(private readonly declared: SqlColumns) {
    this.retyper = new IdRetyper(declared);
  }

  retype(sql: string, values: unknown[]): unknown[] {
    return this.retyper.retype(sql, values);
  }

  /** Reads the tables and views with these names, or else all of them. */
  async read(source: Source, names?: string[]): Promise<void> {
    const sql = `${COLUMNS} ${names ? 'AND LOWER(TABLE_NAME) IN (?)' : ''} ORDER BY ORDINAL_POSITION`;
    const rows = await source.query(sql, names && [names]);
    const kept = names ? this.stored.filter(({ table }) => !names.includes(table)) : [];
    this.stored = kept.concat(rows.map(columnOf));
    this.retyper = new IdRetyper(new SqlColumns([...this.stored, ...this.declared.all]));
  }

  /** Reads again what `sql` names, if it changes the schema. */
  follow<T>(sql: string, running: Promise<T>, runner: Source): Promise<T> {
    if (!CHANGES_SCHEMA.test(sql)) return running;
    return running.then(async (result) => {
      await this.read(runner, [...new Set(tokensOf(sql))]);
      return result;
    });
  }
}

function columnOf({ tableName, name, type, inView }: Row): SqlColumn {
  return {
    table: tableName,
    name,
    type: TYPES.find(([pattern]) => pattern.test(type))?.[1],
    holdsIds: false,
    isInView: Number(inView) === 1,
  };
}
