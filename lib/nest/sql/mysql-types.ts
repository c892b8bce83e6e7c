// In some places, MySQL and MariaDB compare a number with text in floating point, and so take neighbouring
// IDs for one. That happens in `FIELD()`, in `(a, b) IN (…)`, in most expressions that compute a value, and
// for a decimal in `IN` and `BETWEEN`.
import { SnowflakeConfigError } from '../../errors.js';
import { isDecimal } from '../../layout/id.js';
import { isDigits } from '../id-values.js';
import { isNumeric, type SqlColumn, type SqlColumns } from './columns.js';
import { comparisonsIn, type Name } from './comparisons.js';
import { idExpressionsIn, MAY_COMPUTE, type ScopedName } from './mysql-expressions.js';
import { readStatement, type Scope, type Statement, type Table } from './mysql-tables.js';

/** A floating-point number holds this many digits exactly. */
const SAFE_DIGITS = 15;
const HAS_ROWS = /field\s*\(|\)\s*(?:not\s+)?in\s*\(|\)\s*[<>=]+\s*\(/i;

/**
 * Returns a function that gives each ID in those places the type of its column: a bigint for a numeric
 * one, and a string for text. Where both kinds have one name, the table decides. The function throws a
 * SnowflakeConfigError if a row or a list does not show which of the two it means.
 */
export function idRetyper(columns: SqlColumns): (sql: string, values: unknown[]) => void {
  const decimals = columns.all.filter(({ holdsIds, type }) => holdsIds && type === 'decimal');
  const inLists = new Set(decimals.map(({ name }) => name));

  return (sql, values) => {
    if (!values.some(isLong)) return;
    const [hasLists, mayCompute] = [inLists.size > 0 || HAS_ROWS.test(sql), MAY_COMPUTE.test(sql)];
    let read: Statement | undefined;
    const statement = (): Statement => (read ??= readStatement(sql, columns));
    if (hasLists) retypeInLists(sql, statement, values, columns, inLists);
    if (mayCompute) retypeInExpressions(statement(), values, columns);
  };
}

/** The indexes of the parameters in expressions that compute with an ID, such as `MAX(id) > ?`. */
export function computedIn(sql: string, count: number, columns: SqlColumns): Set<number> {
  if (!MAY_COMPUTE.test(sql)) return new Set();
  const expressions = idExpressionsIn(readStatement(sql, columns), count, columns);
  return new Set(expressions.flatMap(({ indexes }) => indexes));
}

function retypeInLists(
  sql: string,
  statement: () => Statement,
  values: unknown[],
  { all, ids }: SqlColumns,
  inLists: Set<string>,
): void {
  const decided = new Map<string, boolean | undefined>();

  function retyped(value: unknown, { qualifier, column = '' }: Name, place?: string): unknown {
    if (!(place === 'row' ? ids.has(column) : place === 'list' && inLists.has(column)))
      return value;
    const key = `${place} ${qualifier}.${column}`;
    if (!decided.has(key)) {
      const named = all.filter(({ name, type }) => name === column && type);
      const { tables } = statement();
      // A view of a decimal is a decimal. In a row, a table that we do not know keeps what it is given.
      const meant =
        [qualifier ? tablesCalled(qualifier, tables) : [], tables]
          .map((some) => columnsIn(some, named))
          .find((found) => found.length > 0) ?? (place === 'list' ? named : undefined);
      decided.set(key, meant && areNumeric(meant));
    }
    return asKind(value, decided.get(key));
  }

  for (const { index, place, row, ...name } of comparisonsIn(sql)) {
    const value = values[index];
    // mysql2 writes a list of lists as rows.
    if (row && Array.isArray(value) && value.every(Array.isArray)) {
      values[index] = value.map((each) => each.map((it, i) => retyped(it, row[i] ?? {}, 'row')));
    } else if (index in values) {
      values[index] = retyped(value, name, place);
    }
  }
}

function retypeInExpressions(statement: Statement, values: unknown[], columns: SqlColumns): void {
  const expressions = idExpressionsIn(statement, values.length, columns);
  if (expressions.length === 0) return;
  const { isTraceable, tables, tokens } = statement;
  // A subquery hands on the type of a column, unless it makes text of it.
  const keepsTypes = isTraceable && !tokens.some((it) => /^(char|concat)$/.test(it));
  const anywhere = keepsTypes ? columnsIn(tables, columns.all) : [];

  /** `undefined` if the column may be one that we do not know. */
  function isNumber({ qualifier, column, scope }: ScopedName): boolean | undefined {
    const isNamed = ({ name }: SqlColumn): boolean => name === column;
    const named = columns.all.filter(isNamed);
    for (let inner: Scope | undefined = scope; inner; inner = inner.parent) {
      const sources = qualifier ? tablesCalled(qualifier, inner.tables) : inner.tables;
      const meant = columnsIn(sources, named);
      if (meant.length > 0) return kindOf(meant);
      if (sources.some(({ name }) => !name || !columns.tables.has(name))) {
        return kindOf(anywhere.filter(isNamed));
      }
    }
    return undefined;
  }

  for (const { names, indexes } of expressions) {
    const given = indexes.flatMap((index) => values[index] ?? []);
    // Other text can make the whole expression text, as in COALESCE(id, '').
    if (!given.some(isLong) || !given.every(isNumberLike)) continue;
    const [kind, ...others] = new Set(names.map(isNumber));
    if (others.length === 0)
      for (const index of indexes) values[index] = asKind(values[index], kind);
  }
}

function tablesCalled(qualifier: string, tables: Table[]): Table[] {
  return tables.filter(({ aliases }) => aliases.includes(qualifier));
}

function columnsIn(tables: Table[], columns: readonly SqlColumn[]): SqlColumn[] {
  const names = new Set(tables.map(({ name }) => name));
  return columns.filter(({ table }) => names.has(table));
}

/** Whether they are all numbers or all text. A view's column has no known type, and is neither. */
function kindOf(columns: SqlColumn[]): boolean | undefined {
  if (columns.length === 0) return undefined;
  if (columns.every(isNumeric)) return true;
  return columns.every(({ type }) => type === 'text') ? false : undefined;
}

function asKind(value: unknown, isNumber: boolean | undefined): unknown {
  if (isNumber === undefined) return value;
  return isNumber ? asBigInt(value) : asText(value);
}

function areNumeric(columns: SqlColumn[]): boolean {
  if (columns.every(isNumeric) || !columns.some(isNumeric)) return isNumeric(columns[0]);
  throw new SnowflakeConfigError(
    `This query was not sent, because its column ${columns[0].name} may be a number or text, and the wrong choice would confuse neighbouring IDs. Give its table an alias and write that before the column, or give the columns of that name one type.`,
  );
}

function isLong(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(isLong);
  return typeof value === 'bigint' || (isDigits(value) && value.length > SAFE_DIGITS);
}

function isNumberLike(value: unknown): boolean {
  return typeof value === 'string' ? isDecimal(value) : typeof value !== 'object';
}

function asBigInt(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asBigInt);
  return isDigits(value) ? BigInt(value) : value;
}

export function asText(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asText);
  return typeof value === 'bigint' ? String(value) : value;
}
