// MySQL and MariaDB compare a number with text in floating point, and so take neighbouring IDs for one. They
// are exact only where a constant meets a plain numeric column. So each other ID is sent in the type of what it meets.
import { isDecimal } from '../../../layout/id.js';
import { isNumeric, type SqlColumn, type SqlColumns } from '../columns.js';
import { readStatement, type Relation } from './queries.js';
import { parse, type Node } from './syntax.js';
import { NUMBER, Needs, TEXT, UNKNOWN, type Term, type Type } from './terms.js';

/** A floating-point number holds this many digits exactly. */
const SAFE_DIGITS = 15;
const MAX_SIGNED = String(2n ** 63n - 1n);
/** TypeORM's usual insert. It compares nothing, and can be long, so it is not read. */
const PLAIN_INSERT = /^INSERT INTO [^(?]*\([^)?]*\) VALUES [?,() DEFAULT]*(?:RETURNING [^?]*)?$/;
/** The plans are forgotten once their statements add up to this many characters. */
const MAX_KEPT_TEXT = 2_000_000;

/**
 * The columns of the view with that name, and none for a table. `undefined` if that is not known.
 * The name has its database before it, if the statement gives one.
 */
export type ViewColumns = (name: string[]) => readonly SqlColumn[] | undefined;

/** `huge` is beyond a signed BIGINT, so the server cannot convert it for such a column. */
type Size = 'short' | 'long' | 'huge';
type Kind = `${Size} ${'string' | 'bigint'}` | 'number' | 'text' | 'null' | 'other';
/** The type for each value, once their lists are flattened. */
type Plan = readonly (Type | undefined)[];

export class IdRetyper {
  private readonly plans = new Map<string, Plan>();
  private keptText = 0;

  constructor(private readonly columns: SqlColumns) {}

  /**
   * Returns `values`, with a bigint for each ID that meets a number, and a string for each that meets text.
   *
   * @throws SnowflakeConfigError if one parameter meets both.
   */
  retype(sql: string, values: unknown[], viewColumns?: ViewColumns): unknown[] {
    if (PLAIN_INSERT.test(sql)) return values;
    const kinds = mapLeaves(values, kindOf);
    const signature = JSON.stringify(kinds);
    if (!/string|bigint/.test(signature)) return values;
    const plan = this.plans.get(signature + sql) ?? this.plan(sql, kinds, signature, viewColumns);
    let index = 0;
    return mapLeaves(values, (value) => asType(value, plan[index++]));
  }

  private plan(sql: string, shape: unknown[], signature: string, viewColumns?: ViewColumns): Plan {
    const kinds = shape.flat(Infinity) as Kind[];
    const isLong = kinds.map((kind) => /long|huge/.test(kind));
    const hasLong = isLong.includes(true);
    const needs = new Needs(isLong);
    const { all, ids, tables } = this.columns;
    let canKeep = true;

    function table({ parts = [] }: Node): Relation {
      const name = parts.at(-1)?.toLowerCase() ?? '';
      const isId = (column: SqlColumn): boolean =>
        column.holdsIds || (hasLong && ids.has(column.name));
      if (tables.has(name))
        return relationOf(
          all.filter((it) => it.table === name),
          isId,
          true,
        );
      // A view can be replaced, so a plan that depends on one is made anew each time.
      canKeep &&= !hasLong || !viewColumns;
      const view = hasLong && name ? viewColumns?.(parts) : undefined;
      if (view?.length) return relationOf(view, isId, false);
      const column = view && 'plain';
      return { columns: [], other: (it) => ({ ...UNKNOWN, column, isId: ids.has(it) }) };
    }

    const parameter = (index: number): Term => termOfValue(kinds[index], index);
    readStatement(parse(sql, shape) ?? [], { needs, parameter, table });
    const plan = needs.decide();
    if (canKeep) this.keep(signature + sql, plan);
    return plan;
  }

  private keep(key: string, plan: Plan): void {
    if ((this.keptText += key.length) <= MAX_KEPT_TEXT) return void this.plans.set(key, plan);
    this.plans.clear();
    this.keptText = 0;
  }
}

/** Tables in different databases may share a name, and differ in a column's type. */
function relationOf(
  columns: readonly SqlColumn[],
  isId: (column: SqlColumn) => boolean,
  isStored: boolean,
): Relation {
  const terms = new Map<string, Term>();
  for (const column of columns) {
    const type = isNumeric(column) ? 'number' : column.type === 'text' ? 'text' : 'unknown';
    const stored = column.type === 'decimal' ? 'decimal' : 'plain';
    const agrees = (terms.get(column.name)?.type ?? type) === type;
    terms.set(column.name, {
      type: agrees ? type : 'unknown',
      parameters: [],
      isId: isId(column),
      column: isStored ? stored : undefined,
    });
  }
  return { columns: [...terms].map(([name, term]) => ({ name, term })) };
}

function kindOf(value: unknown): Kind {
  if (typeof value === 'bigint') return `${sizeOf(String(value))} bigint`;
  if (typeof value === 'string') return isDecimal(value) ? `${sizeOf(value)} string` : 'text';
  if (typeof value === 'number' || typeof value === 'boolean') return 'number';
  return value === null || value === undefined ? 'null' : 'other';
}

function sizeOf(digits: string): Size {
  if (digits.length <= SAFE_DIGITS) return 'short';
  return digits.length > MAX_SIGNED.length || digits.padStart(MAX_SIGNED.length) > MAX_SIGNED
    ? 'huge'
    : 'long';
}

function termOfValue(kind: Kind, index: number): Term {
  if (kind === 'other') return UNKNOWN;
  if (kind === 'null') return { parameters: [], constant: 'other' };
  if (kind === 'number') return { ...NUMBER, constant: 'other' };
  if (kind === 'text') return { ...TEXT, constant: 'string' };
  const [size, form] = kind.split(' ') as [Size, 'string' | 'bigint'];
  return { parameters: [index], constant: size === 'huge' ? 'other' : form };
}

function asType(value: unknown, type: Type | undefined): unknown {
  if (!type) return value;
  return type === 'number' ? BigInt(value as string | bigint) : String(value);
}

function mapLeaves(values: unknown[], convert: (value: unknown) => unknown): unknown[] {
  return Array.from(values, (it) => (Array.isArray(it) ? mapLeaves(it, convert) : convert(it)));
}
