// No transformer sees the parameters of SQL that is written as text, such as `where('o.id = :id')`.
// TypeORM writes such text too, for relations and trees.
import { SnowflakeConfigError } from '../../errors.js';
import { comparisonsIn, mayBeRounded, tokensOf } from '../../nest/sql-comparisons.js';
import { checkedId } from './id-columns.js';

/** A floating-point number holds this many digits exactly. */
const SAFE_DIGITS = 15;

/**
 * Where `sql` compares one of `columns` with a parameter, this refuses a rounded number, and turns a
 * bigint into text. It goes by the column's name, in lower case, whichever table has it.
 *
 * @throws InvalidSnowflakeError
 */
export function checkParameters(sql: string, values: unknown[], columns: Set<string>): void {
  if (!values.some(isRisky)) return;
  for (const { index, column } of comparisonsIn(sql)) {
    if (columns.has(column) && isRisky(values[index])) values[index] = asText(values[index]);
  }
}

/** By a column's name, the tables that have such a column. All names are in lower case. */
export type DecimalTables = Map<string, { table: string; isNumeric: boolean }[]>;

/**
 * In `IN` and `BETWEEN`, MariaDB compares a decimal with text in floating point, so it takes
 * neighbouring IDs for one. This sends the IDs for a decimal as numbers. A text column has the same
 * fault with numbers, so where both have one name, the table decides.
 *
 * @throws SnowflakeConfigError if `sql` does not show which of the two it means.
 */
export function unquoteDecimals(sql: string, values: unknown[], columns: DecimalTables): void {
  if (columns.size === 0 || !values.some(isLong)) return;
  const tokens = tokensOf(sql);
  const decided = new Map<string, boolean>();
  for (const { index, qualifier, column, isList } of comparisonsIn(sql)) {
    const tables = columns.get(column);
    if (!isList || !tables) continue;
    const name = `${qualifier}.${column}`;
    if (!decided.has(name)) {
      const meant = [
        tables.filter(({ table }) => qualifier && hasAlias(tokens, table, qualifier)),
        tables.filter(({ table }) => tokens.includes(table)),
        tables,
      ].find((each) => each.length > 0)!;
      if (meant.some(({ isNumeric }) => isNumeric !== meant[0].isNumeric)) {
        throw new SnowflakeConfigError(
          `This query was not sent, because its column ${column} may be a decimal or text, and the wrong choice would confuse neighbouring IDs. Give its table an alias and write that before the column, or give the columns of that name one type.`,
        );
      }
      decided.set(name, meant[0].isNumeric);
    }
    if (decided.get(name)) values[index] = asBigInt(values[index]);
  }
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

function isRisky(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(isRisky);
  return typeof value === 'bigint' || mayBeRounded(value);
}

function asText(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asText);
  if (typeof value === 'bigint') return String(value);
  return isRisky(value) ? checkedId(value) : value;
}
