import { isNumeric, type SqlColumn, type SqlColumns } from '../columns.js';
import { nameOf, type Node } from './syntax.js';
import type { Relation, Term } from './terms.js';

export interface TableOptions {
  /**
   * Whether a bigint is sent as text where it meets a plain column with the name of an ID. That suits
   * any type, so it also works for a table that we do not know, or that awaits its migration.
   */
  readonly idsAsText?: boolean;
  /** The database that has reported some of the columns. */
  readonly database?: string;
  /** Whether the type that it has reported counts alone, where an entity declares another. */
  readonly trustsDatabase?: boolean;
}

/** What is known about the stored tables and views. */
export class Tables {
  /** A column of such a name may be a decimal in a table that we do not know, too. */
  private readonly decimalIds: Set<string>;

  constructor(
    private readonly columns: SqlColumns,
    private readonly options: TableOptions,
  ) {
    const decimals = columns.all.filter(({ holdsIds, type }) => holdsIds && type === 'decimal');
    this.decimalIds = new Set(decimals.map(({ name }) => name));
  }

  table(name: Node): Relation {
    const database = name.parts?.at(-2);
    const byName = new Map<string, SqlColumn[]>();
    for (const column of this.columns.tables.get(nameOf(name)) ?? []) {
      // Only one database was read, and a name such as `shop.user` may be in another.
      if (column.foundIn && database && database !== this.options.database?.toLowerCase()) continue;
      byName.set(column.name, [...(byName.get(column.name) ?? []), column]);
    }
    return {
      columns: [...byName].map(([each, all]) => ({ name: each, term: this.column(each, all) })),
      other: byName.size === 0 ? (each) => this.column(each) : undefined,
    };
  }

  /** Several entities and the database may describe one column. Unless they agree, its type is not known. */
  column(name: string, descriptions: SqlColumn[] = []): Term {
    const inView = descriptions.filter(({ foundIn }) => foundIn === 'view');
    const trusted = this.options.trustsDatabase ? descriptions.filter((it) => it.foundIn) : inView;
    const typed = trusted.length > 0 ? trusted : descriptions;
    const isNumber = typed.some(isNumeric);
    const isText = typed.some(({ type }) => type === 'text');
    const type = isNumber === isText ? 'unknown' : isNumber ? 'number' : 'text';
    const hasNameOfId = this.columns.ids.has(name);
    const isDecimal =
      descriptions.length > 0
        ? descriptions.some((it) => it.type === 'decimal')
        : this.decimalIds.has(name);
    const holdsIds = descriptions.some((it) => it.holdsIds);
    return {
      type,
      parameters: [],
      // A serial key has the name of an ID too, and arithmetic on it must keep its type.
      isId: holdsIds || (hasNameOfId && type !== 'number'),
      origin: descriptions.length > 0 ? { name, holdsIds } : hasNameOfId ? { name } : undefined,
      // A view may compute its column.
      column: inView.length > 0 ? undefined : isDecimal ? 'decimal' : 'plain',
      isDisputed: isNumber && isText,
      hasNameOfId,
      takesText: hasNameOfId && this.options.idsAsText,
    };
  }
}
