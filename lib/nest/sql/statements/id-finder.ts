// Finds the IDs among the result columns and the parameters of a statement, in any dialect.
import type { SqlColumns } from '../columns.js';
import { parseIn, type Dialect } from './dialects.js';
import type { Comparisons } from './needs.js';
import { readStatement } from './queries.js';
import { StatementCache } from './statement-cache.js';
import { nameOf, type Node } from './syntax.js';
import { Tables } from './tables.js';
import { anyOf, UNKNOWN, type Column, type Origin, type Relation, type Term } from './terms.js';

/** What the database says about a column of a table that the ORM does not know. */
export interface ColumnFact {
  readonly name: string;
  readonly kind: 'text' | 'serial' | 'foreign key';
  /** What a foreign key refers to. */
  readonly toTable: string;
  readonly toColumn: string;
}

/** The query of a view, `''` if the server hides that query, or the facts about a table. */
type Description = string | readonly ColumnFact[];

/** `schema` is empty if the statement names none. */
export type Describe = (schema: string, name: string) => Promise<Description>;

interface Reading {
  readonly result: Relation;
  readonly idParameters: ReadonlySet<number>;
  /** The tables that the ORM does not know, as in `schema.name`. Each may be a view. */
  readonly unknownTables: readonly string[];
}

/** A program may make up any number of names for temporary tables. */
const MAX_TABLES = 10_000;

export class IdFinder {
  private readings = new StatementCache<Reading>();
  private readonly descriptions = new Map<string, Description>();
  private readonly tables: Tables;

  constructor(
    private readonly columns: SqlColumns,
    private readonly dialect: Dialect,
  ) {
    this.tables = new Tables(columns, {});
  }

  /** Asks about the views and tables that `sql` reads, unless they are known. It returns a promise only if it must wait. */
  learnTables(sql: string, describe: Describe): Promise<void> | undefined {
    if (this.descriptions.size > MAX_TABLES) this.forgetTables();
    const name = this.read(sql).unknownTables.find((each) => !this.descriptions.has(each));
    if (name === undefined) return undefined;
    const dot = name.indexOf('.');
    return describe(name.slice(0, dot), name.slice(dot + 1)).then((description) => {
      this.descriptions.set(name, description);
      if (description.length > 0) this.readings = new StatementCache();
      return this.learnTables(sql, describe);
    });
  }

  /** The first view that `sql` reads, and whose definition the server hides. */
  hiddenViewIn(sql: string): string | undefined {
    return this.read(sql)
      .unknownTables.find((name) => this.descriptions.get(name) === '')
      ?.replace(/^\./, '');
  }

  /** Whether `sql` reads a view or a table that the ORM does not know. */
  hasUnknownTables(sql: string): boolean {
    return this.read(sql).unknownTables.length > 0;
  }

  /** The queries of the views that `sql` reads. `learnTables` must come first. */
  viewQueriesIn(sql: string): string[] {
    return this.read(sql)
      .unknownTables.map((name) => this.descriptions.get(name))
      .filter((description) => typeof description === 'string');
  }

  forgetTables(): void {
    this.descriptions.clear();
    this.readings = new StatementCache();
  }

  /** The indexes of the parameters that are compared with an ID, and with nothing that may be text. */
  idParameters(sql: string): ReadonlySet<number> {
    return this.read(sql).idParameters;
  }

  /** For each key of a row of the result: the stored column that its values come from, if that is known. */
  origins(sql: string, keys: readonly string[]): (Origin | undefined)[] {
    const { result, idParameters } = this.read(sql);
    const { columns } = result;
    const names = keys.map((key) => key.toLowerCase());
    // Of two columns with one name, a row keeps the last.
    const terms = new Map(columns.map(({ name, term }) => [name, term]));
    // The server names an expression that has no alias, so those are matched by their order.
    const unnamed = columns.filter(({ name }) => !names.includes(name));
    const unknown = names.filter((name) => !terms.has(name));
    if (unknown.length === unnamed.length)
      for (const [i, name] of unknown.entries()) terms.set(name, unnamed[i].term);
    return names.map((name) => {
      const { origin, type, parameters } = terms.get(name) ?? UNKNOWN;
      // A query may give back its parameters, as one does that asks which of some IDs are missing.
      if (!type && parameters.some((index) => idParameters.has(index)))
        return { name, holdsIds: true };
      return origin ?? this.tables.column(name).origin;
    });
  }

  /** Of two facts about one column, the first counts. */
  private columnsOf(facts: readonly ColumnFact[]): Column[] {
    const columns = new Map<string, Column>();
    for (const fact of facts.toReversed()) {
      const name = fact.name.toLowerCase();
      columns.set(name, { name, term: this.termOf(name, fact) });
    }
    return [...columns.values()];
  }

  private termOf(name: string, { kind, toTable, toColumn }: ColumnFact): Term {
    if (kind === 'text') return { ...this.tables.column(name), type: 'text', origin: undefined };
    const columns = this.columns.tables.get(toTable.toLowerCase());
    const target = columns?.filter((it) => it.name === toColumn.toLowerCase());
    const term = this.tables.column(name, target);
    return kind === 'serial' && term.origin ? { ...term, origin: { name, isSerial: true } } : term;
  }

  /** `within` lists the views that are being read, because one may read a table of its own name. */
  private read(sql: string, within: string[] = []): Reading {
    return this.readings.get(sql, () => {
      const unknownTables = new Set<string>();
      const table = (node: Node): Relation => {
        const stored = this.tables.table(node);
        const name = `${node.parts?.at(-2) ?? ''}.${nameOf(node)}`;
        if (!stored.other || within.includes(name)) return stored;
        unknownTables.add(name);
        const description = this.descriptions.get(name);
        if (!description) return stored;
        if (typeof description !== 'string')
          return { ...stored, columns: this.columnsOf(description) };
        const view = this.read(description, [...within, name]);
        for (const each of view.unknownTables) unknownTables.add(each);
        return view.result;
      };
      const needs = new IdComparisons();
      const result = readStatement(parseIn(this.dialect, sql), {
        needs,
        parameter: (index) => ({ parameters: [index] }),
        tables: { table, column: (name) => this.tables.column(name) },
      });
      return { result, idParameters: needs.idParameters(), unknownTables: [...unknownTables] };
    });
  }
}

class IdComparisons implements Comparisons {
  private readonly withIds: number[] = [];
  private readonly withOthers = new Set<number>();

  idParameters(): Set<number> {
    return new Set(this.withIds.filter((index) => !this.withOthers.has(index)));
  }

  note(met: string, parameters: readonly number[]): void {
    if (met === 'other') for (const index of parameters) this.withOthers.add(index);
  }

  compare(a: Term, b: Term): void {
    if (a.row) return a.row.forEach((item, i) => this.compare(item, b.row?.[i] ?? UNKNOWN));
    const { origin, type, isId, parameters } = anyOf([a, b]);
    // In a table that we do not know, such as a full-text index, the column itself may hold text.
    const isNamedAsId = origin && origin.holdsIds !== false && !a.column && !b.column;
    const meetsId =
      origin?.holdsIds || (isNamedAsId && type !== 'text') || (isId && type === 'number');
    for (const index of parameters) {
      if (meetsId) this.withIds.push(index);
      else if (type === 'text' || type === 'unknown') this.withOthers.add(index);
    }
  }
}
