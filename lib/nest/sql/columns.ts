/** A column that an ORM knows. SQL is checked by names alone, which are in lower case. */
export interface SqlColumn {
  readonly table: string;
  readonly name: string;
  readonly type?: 'integer' | 'decimal' | 'text' | 'json';
  readonly holdsIds: boolean;
  /** Whether it gets a new ID on insert. */
  readonly isFilled?: boolean;
  /** Present if the database has reported it, and not the ORM. */
  readonly foundIn?: 'table' | 'view';
}

export const isNumeric = ({ type }: SqlColumn): boolean => type === 'integer' || type === 'decimal';

export class SqlColumns {
  readonly tables = new Map<string, SqlColumn[]>();
  /** The names of the columns that hold IDs, in any table. */
  readonly ids: ReadonlySet<string>;

  /** Each table's columns are in their order. */
  constructor(readonly all: readonly SqlColumn[]) {
    for (const column of all) {
      if (!this.tables.has(column.table)) this.tables.set(column.table, []);
      this.tables.get(column.table)!.push(column);
    }
    this.ids = new Set(all.filter(({ holdsIds }) => holdsIds).map(({ name }) => name));
  }
}

const CHANGES_COLUMNS =
  /\b(?:(?:create|alter|drop)\s[^;]{0,200}?\bview|(?:create|alter|rename)\s+table)\b/i;

/** After such a statement, what the database has said about its columns may be out of date. */
export function mayChangeColumns(sql: string): boolean {
  return CHANGES_COLUMNS.test(sql);
}
