/** A column that an ORM knows. SQL is checked by names alone, which are in lower case. */
export interface SqlColumn {
  readonly table: string;
  readonly name: string;
  readonly type?: 'integer' | 'decimal' | 'text' | 'json';
  readonly holdsIds: boolean;
  /** Whether it gets a new ID on insert. */
  readonly isFilled?: boolean;
}

export const isNumeric = ({ type }: SqlColumn): boolean => type === 'integer' || type === 'decimal';

export class SqlColumns {
  readonly tables: ReadonlySet<string>;
  /** The names of the columns that hold IDs, in any table. */
  readonly ids: ReadonlySet<string>;

  /** Each table's columns are in their order. */
  constructor(readonly all: readonly SqlColumn[]) {
    this.tables = new Set(all.map(({ table }) => table));
    this.ids = new Set(all.filter(({ holdsIds }) => holdsIds).map(({ name }) => name));
  }
}
