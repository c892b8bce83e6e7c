// In some places, MySQL and MariaDB compare a number with text in floating point, and so take neighbouring
// IDs for one. That happens in `FIELD()`, in `(a, b) IN (…)`, in most expressions that compute a value, and
// for a decimal in `IN` and `BETWEEN`.
import { SnowflakeConfigError } from '../../errors.js';
import { isDigits } from '../id-values.js';
import { isNumeric, type SqlColumn, type SqlColumns } from './columns.js';
import { comparisonsIn, type Name } from './comparisons.js';
import { idExpressionsIn, MAY_COMPUTE } from './mysql-expressions.js';

/** A floating-point number holds this many digits exactly. */
const SAFE_DIGITS = 15;
const HAS_ROWS = /field\s*\(|\)\s*(?:not\s+)?in\s*\(|\)\s*[<>=]+\s*\(/i;
/** A table's name, and the word after it, which may be its alias. */
const TABLE =
  /(?:\b(?:from|join|update|into)\s|,)[\s(]*(?:[\w$-]+\.)?([\p{L}\d_$-]+)(?=(?:\s+as)?\s+([\p{L}\d_$]+)|)/gu;

/**
 * Returns a function that gives each ID in those places the type of its column: a bigint for a numeric
 * one, and a string for text. Where both kinds have one name, the table decides. The function throws a
 * SnowflakeConfigError if the SQL does not show which of the two it means.
 */
export function idRetyper(columns: SqlColumns): (sql: string, values: unknown[]) => void {
  const decimals = columns.all.filter(({ holdsIds, type }) => holdsIds && type === 'decimal');
  const inLists = new Set(decimals.map(({ name }) => name));

  return (sql, values) => {
    if (!values.some(isLong)) return;
    if (inLists.size > 0 || HAS_ROWS.test(sql)) retypeInLists(sql, values, columns, inLists);
    if (MAY_COMPUTE.test(sql)) retypeInExpressions(sql, values, columns);
  };
}

function retypeInLists(
  sql: string,
  values: unknown[],
  { all, ids }: SqlColumns,
  inLists: Set<string>,
): void {
  const decided = new Map<string, boolean | undefined>();
  for (const { index, qualifier, column = '', place } of comparisonsIn(sql)) {
    if (!(place === 'row' ? ids.has(column) : place === 'list' && inLists.has(column))) continue;
    const key = `${place} ${qualifier}.${column}`;
    if (!decided.has(key)) {
      const named = all.filter(({ name }) => name === column);
      const tables = tablesIn(sql);
      // A view of a decimal is a decimal. In a row, a table that we do not know keeps what it is given.
      const meant =
        [tablesCalled(qualifier, tables), tables]
          .map((some) => columnsIn(some, named))
          .find((found) => found.length > 0) ?? (place === 'list' ? named : undefined);
      decided.set(key, meant && areNumeric(meant));
    }
    const isNumber = decided.get(key);
    if (isNumber !== undefined) values[index] = (isNumber ? asBigInt : asText)(values[index]);
  }
}

function retypeInExpressions(sql: string, values: unknown[], columns: SqlColumns): void {
  const expressions = idExpressionsIn(sql, values.length, columns);
  if (expressions.length === 0) return;
  const tables = tablesIn(sql);
  const decided = new Map<string, boolean | undefined>();

  /** `undefined` if the column may be in a table that we do not know. */
  function isNumber({ qualifier, column }: Name): boolean | undefined {
    const key = `${qualifier}.${column}`;
    if (decided.has(key)) return decided.get(key);
    const sources = qualifier ? tablesCalled(qualifier, tables) : tables;
    const named = columns.all.filter(({ name }) => name === column);
    const meant = columnsIn(sources, named);
    const areKnown = sources.every(
      ({ name, isSure }) => !isSure || columns.all.some(({ table }) => table === name),
    );
    return decided.set(key, areKnown && meant.length > 0 ? areNumeric(meant) : undefined).get(key);
  }

  for (const { names, indexes } of expressions) {
    const given = indexes.flatMap((index) => values[index] ?? []);
    // Other text can make the whole expression text, as in COALESCE(id, '').
    if (!given.some(isLong) || given.some((it) => typeof it === 'string' && !isDigits(it)))
      continue;
    const [kind, ...others] = new Set(names.map(isNumber));
    if (kind === undefined || others.length > 0) continue;
    for (const index of indexes) values[index] = (kind ? asBigInt : asText)(values[index]);
  }
}

interface Table {
  readonly name: string;
  readonly alias: string | undefined;
  /** After a comma, the name may be that of a column. */
  readonly isSure: boolean;
}

function tablesIn(sql: string): Table[] {
  const matches = sql.toLowerCase().replace(/[`"]/g, '').matchAll(TABLE);
  return [...matches].map(([text, name, alias]) => ({ name, alias, isSure: text[0] !== ',' }));
}

function tablesCalled(qualifier: string | undefined, tables: Table[]): Table[] {
  return tables.filter(({ name, alias }) => qualifier && [name, alias].includes(qualifier));
}

function columnsIn(tables: Table[], columns: SqlColumn[]): SqlColumn[] {
  return columns.filter(({ table }) => tables.some(({ name }) => name === table));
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

function asBigInt(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asBigInt);
  return isDigits(value) ? BigInt(value) : value;
}

export function asText(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asText);
  return typeof value === 'bigint' ? String(value) : value;
}
