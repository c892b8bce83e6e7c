// Finds the IDs among the result columns and the parameters of a statement, in any dialect.
import type { SqlColumns } from '../columns.js';
import { parseIn, type Dialect } from './dialects.js';
import type { Comparisons } from './needs.js';
import { readStatement } from './queries.js';
import { StatementCache } from './statement-cache.js';
import { Tables } from './tables.js';
import { anyOf, UNKNOWN, type Column, type Origin, type Term } from './terms.js';

interface Reading {
  readonly columns: readonly Column[];
  readonly idParameters: ReadonlySet<number>;
}

export class IdFinder {
  private readonly readings = new StatementCache<Reading>();
  private readonly tables: Tables;

  constructor(
    columns: SqlColumns,
    private readonly dialect: Dialect,
  ) {
    this.tables = new Tables(columns, {});
  }

  /** The indexes of the parameters that are compared with an ID, and with no column of text. */
  idParameters(sql: string): ReadonlySet<number> {
    return this.read(sql).idParameters;
  }

  /** For each key of a row of the result: the stored column that its values come from, if that is known. */
  origins(sql: string, keys: readonly string[]): (Origin | undefined)[] {
    const { columns } = this.read(sql);
    const names = keys.map((key) => key.toLowerCase());
    // Of two columns with one name, a row keeps the last.
    const terms = new Map(columns.map(({ name, term }) => [name, term]));
    // The server names an expression that has no alias, so those are matched by their order.
    const unnamed = columns.filter(({ name }) => !names.includes(name));
    const unknown = names.filter((name) => !terms.has(name));
    if (unknown.length === unnamed.length)
      for (const [i, name] of unknown.entries()) terms.set(name, unnamed[i].term);
    return names.map((name) => terms.get(name)?.origin ?? this.tables.column(name).origin);
  }

  private read(sql: string): Reading {
    return this.readings.get(sql, () => {
      const needs = new IdComparisons();
      const parameter = (index: number): Term => ({ parameters: [index] });
      const statement = { needs, parameter, tables: this.tables };
      const { columns } = readStatement(parseIn(this.dialect, sql), statement);
      return {
        columns,
        idParameters: new Set(needs.withIds.filter((it) => !needs.withText.has(it))),
      };
    });
  }
}

class IdComparisons implements Comparisons {
  readonly withIds: number[] = [];
  readonly withText = new Set<number>();

  note(): void {}

  compare(a: Term, b: Term): void {
    if (a.row) return a.row.forEach((item, i) => this.compare(item, b.row?.[i] ?? UNKNOWN));
    const { origin, type, isId, parameters } = anyOf([a, b]);
    // In a table that we do not know, such as a full-text index, the column itself may hold text.
    const meetsId = origin
      ? (origin.holdsIds ?? !(a.column || b.column))
      : isId && type === 'number';
    for (const index of parameters) {
      if (meetsId) this.withIds.push(index);
      else if (type === 'text') this.withText.add(index);
    }
  }
}
