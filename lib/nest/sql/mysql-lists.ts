// In some places, MySQL and MariaDB compare a number with text in floating point, and so take neighbouring
// IDs for one. That happens in `FIELD()` and in `(a, b) IN (…)`, and for a decimal in `IN` and `BETWEEN`.
import { SnowflakeConfigError } from '../../errors.js';
import type { SqlColumn, SqlColumns } from './columns.js';
import { comparisonsIn, tokensOf } from './comparisons.js';

/** A floating-point number holds this many digits exactly. */
const SAFE_DIGITS = 15;
const HAS_ROWS = /field\s*\(|\)\s*(?:not\s+)?in\s*\(|\)\s*[<>=]+\s*\(/i;

const isNumeric = ({ type }: SqlColumn): boolean => type === 'integer' || type === 'decimal';

/**
 * Returns a function that turns the IDs for a numeric column into bigints in those places. A text column
 * has the same fault with numbers, so where both kinds have one name, the table decides. The function
 * throws a SnowflakeConfigError if the SQL does not show which of the two it means.
 */
export function idUnquoter({ all }: SqlColumns): (sql: string, values: unknown[]) => void {
  const numeric = all.filter((column) => column.holdsIds && isNumeric(column));
  const inRows = new Set(numeric.map(({ name }) => name));
  const inLists = new Set(numeric.filter(({ type }) => type === 'decimal').map(({ name }) => name));

  return (sql, values) => {
    if ((inLists.size === 0 && !HAS_ROWS.test(sql)) || !values.some(isLong)) return;
    const decided = new Map<string, boolean>();
    for (const { index, qualifier, column = '', place } of comparisonsIn(sql)) {
      if (!(place === 'row' ? inRows.has(column) : place === 'list' && inLists.has(column)))
        continue;
      const key = `${qualifier}.${column}`;
      if (!decided.has(key)) {
        const named = all.filter(({ name }) => name === column);
        const tokens = tokensOf(sql);
        // A view or a table with no model may have text there.
        const isKnown = place === 'list' || named.some(({ table }) => tokens.includes(table));
        decided.set(key, isKnown && meansNumeric(named, qualifier, tokens));
      }
      if (decided.get(key)) values[index] = asBigInt(values[index]);
    }
  };
}

function meansNumeric(named: SqlColumn[], alias: string | undefined, tokens: string[]): boolean {
  const meant = [
    named.filter(({ table }) => alias && hasAlias(tokens, table, alias)),
    named.filter(({ table }) => tokens.includes(table)),
    named,
  ].find((each) => each.length > 0)!;
  if (meant.every(isNumeric) || !meant.some(isNumeric)) return isNumeric(meant[0]);
  throw new SnowflakeConfigError(
    `This query was not sent, because its column ${named[0].name} may be a number or text, and the wrong choice would confuse neighbouring IDs. Give its table an alias and write that before the column, or give the columns of that name one type.`,
  );
}

function hasAlias(tokens: string[], table: string, alias: string): boolean {
  const names = (i: number): boolean => tokens[i + (tokens[i + 1] === 'as' ? 2 : 1)] === alias;
  return table === alias || tokens.some((token, i) => token === table && names(i));
}

function isLong(value: unknown): boolean {
  return Array.isArray(value) ? value.some(isLong) : isDigits(value) && value.length > SAFE_DIGITS;
}

function isDigits(value: unknown): value is string {
  return typeof value === 'string' && /^\d+$/.test(value);
}

function asBigInt(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asBigInt);
  return isDigits(value) ? BigInt(value) : value;
}
