// In some places, MySQL and MariaDB compare a number with text in floating point, and so take neighbouring
// IDs for one. That happens in `FIELD()` and in `(a, b) IN (…)`, and for a decimal in `IN` and `BETWEEN`.
import { SnowflakeConfigError } from '../../errors.js';
import { isDigits } from '../id-values.js';
import type { SqlColumn, SqlColumns } from './columns.js';
import { comparisonsIn } from './comparisons.js';

/** A floating-point number holds this many digits exactly. */
const SAFE_DIGITS = 15;
const HAS_ROWS = /field\s*\(|\)\s*(?:not\s+)?in\s*\(|\)\s*[<>=]+\s*\(/i;
/** A table's name, and the word after it, which may be its alias. */
const TABLE =
  /(?:\b(?:from|join|update|into)\s|,)[\s(]*(?:[\w$-]+\.)?([\p{L}\d_$-]+)(?=(?:\s+as)?\s+([\p{L}\d_$]+)|)/gu;

const isNumeric = ({ type }: SqlColumn): boolean => type === 'integer' || type === 'decimal';

/**
 * Returns a function that gives each ID in those places the type of its column: a bigint for a numeric
 * one, and a string for text. Where both kinds have one name, the table decides. The function throws a
 * SnowflakeConfigError if the SQL does not show which of the two it means.
 */
export function idRetyper({ all, ids }: SqlColumns): (sql: string, values: unknown[]) => void {
  const decimals = all.filter(({ holdsIds, type }) => holdsIds && type === 'decimal');
  const inLists = new Set(decimals.map(({ name }) => name));

  return (sql, values) => {
    if ((inLists.size === 0 && !HAS_ROWS.test(sql)) || !values.some(isLong)) return;
    const decided = new Map<string, boolean | undefined>();
    for (const { index, qualifier, column = '', place } of comparisonsIn(sql)) {
      if (!(place === 'row' ? ids.has(column) : place === 'list' && inLists.has(column))) continue;
      const key = `${place} ${qualifier}.${column}`;
      if (!decided.has(key)) {
        const named = all.filter(({ name }) => name === column);
        // A view of a decimal is a decimal. In a row, a table that we do not know keeps what it is given.
        const meant = columnsMeant(named, qualifier, sql) ?? (place === 'list' ? named : undefined);
        decided.set(key, meant && areNumeric(meant));
      }
      const isNumber = decided.get(key);
      if (isNumber !== undefined) values[index] = (isNumber ? asBigInt : asText)(values[index]);
    }
  };
}

function columnsMeant(
  named: SqlColumn[],
  alias: string | undefined,
  sql: string,
): SqlColumn[] | undefined {
  const tables = [...sql.toLowerCase().replace(/[`"]/g, '').matchAll(TABLE)];
  const byAlias = tables.filter(([, table, as]) => alias && (alias === as || alias === table));
  return [byAlias, tables]
    .map((found) => named.filter(({ table }) => found.some(([, name]) => name === table)))
    .find((columns) => columns.length > 0);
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
