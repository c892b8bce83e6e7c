// MySQL and MariaDB compare a number with text in floating point, and so confuse neighbouring IDs.
// A string is exact only when it is compared directly with a stored column. Everywhere else, this
// sends an ID as a number if it meets a number, and as text if it meets text.
import { isDecimal } from '../../../layout/id.js';
import { fitsBigInt } from '../../id-values.js';
import type { SqlColumns } from '../columns.js';
import { isPlainInsert } from '../inserts.js';
import { Needs, type Type } from './needs.js';
import { readStatement } from './queries.js';
import { StatementCache } from './statement-cache.js';
import { parse, type Node } from './syntax.js';
import { Tables, type TableOptions } from './tables.js';
import { NUMBER, TEXT, UNKNOWN, type Term } from './terms.js';

/** A floating-point number holds this many digits exactly. */
const SAFE_DIGITS = 15;
const QUOTED_ID = /'[1-9]\d{15,38}'|"[1-9]\d{15,38}"/;
/** This leaves out a definition, such as that of a view, and an insert that has only values. */
const MAY_COMPARE =
  /^\W*(?:select|with|update|delete|(?:insert|replace)\b[^]*\b(?:select|update))\b/i;

/** `huge` is beyond a signed BIGINT, so the server cannot convert it for such a column. */
type Size = 'short' | 'long' | 'huge';
type Kind = `${Size} ${'string' | 'bigint'}` | 'number' | 'text' | 'null' | 'other';
/** The type for each value, once their lists are flattened. */
type Plan = readonly (Type | undefined)[];

export class IdRetyper {
  private readonly plans = new StatementCache<Plan>();
  private readonly tables: Tables;

  constructor(columns: SqlColumns, options: TableOptions = {}) {
    this.tables = new Tables(columns, options);
  }

  /**
   * Returns `values`, with a bigint for each ID that meets a number, and a string for each that meets text.
   *
   * @throws SnowflakeConfigError if one parameter meets both, or meets an ID whose type is not known.
   */
  retype(sql: string, values: unknown[]): unknown[] {
    if (isPlainInsert(sql)) return values;
    const kinds = mapLeaves(values, kindOf);
    const signature = JSON.stringify(kinds);
    if (!/string|bigint/.test(signature)) return values;
    const plan = this.plans.get(signature + sql, () =>
      this.needsOf(parse(sql, kinds), kinds).decide(),
    );
    let index = 0;
    return mapLeaves(values, (value) => asType(value, plan[index++]));
  }

  /** Returns `sql` with spaces in place of the quotes around each ID that meets a number. */
  unquote(sql: string, values: unknown[]): string {
    if (!QUOTED_ID.test(sql) || !MAY_COMPARE.test(sql)) return sql;
    const shape = mapLeaves(values, kindOf);
    const kinds = shape.flat(Infinity);
    const indexes = new Map<number, number>();
    const nodes = parse(sql, shape, (token, offset) => {
      if (QUOTED_ID.exec(token)?.[0] !== token) return undefined;
      indexes.set(offset, kinds.length);
      return kinds.push(kindOf(token.slice(1, -1))) - 1;
    });
    const numbers = new Set(this.needsOf(nodes, kinds).onlyNumbers());
    return sql.replace(new RegExp(QUOTED_ID, 'g'), (quoted, offset: number) =>
      numbers.has(indexes.get(offset)!) ? ` ${quoted.slice(1, -1)} ` : quoted,
    );
  }

  /** `shape` has a kind in the place of each value. */
  private needsOf(nodes: Node[] | undefined, shape: unknown[]): Needs {
    const kinds = shape.flat(Infinity) as Kind[];
    const needs = new Needs(
      kinds.map((kind) => ({ isLong: /long|huge/.test(kind), isBigInt: kind.endsWith('bigint') })),
    );
    const parameter = (index: number): Term => termOfValue(kinds[index], index);
    readStatement(nodes ?? [], { needs, parameter, tables: this.tables });
    return needs;
  }
}

function kindOf(value: unknown): Kind {
  if (typeof value === 'bigint') return `${sizeOf(String(value))} bigint`;
  if (typeof value === 'string') return isDecimal(value) ? `${sizeOf(value)} string` : 'text';
  if (typeof value === 'number' || typeof value === 'boolean') return 'number';
  return value === null || value === undefined ? 'null' : 'other';
}

function sizeOf(digits: string): Size {
  if (digits.length <= SAFE_DIGITS) return 'short';
  return fitsBigInt(digits) ? 'long' : 'huge';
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
