// No transformer sees the parameters of SQL that is written as text, such as `where('o.id = :id')`.
// TypeORM writes such text too, for relations and trees.
import { checkedId } from './id-columns.js';

const TOKENS = /'[^']*'|\?|[\p{L}\d_$]+/gu;
const BETWEEN_COLUMN_AND_VALUE = new Set(['not', 'and', 'any']);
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

/**
 * In `IN` and `BETWEEN`, MariaDB compares a decimal with text in floating point, so it takes
 * neighbouring IDs for one. This sends the IDs for one of `columns` as numbers.
 */
export function unquoteDecimals(sql: string, values: unknown[], columns: Set<string>): void {
  if (columns.size === 0 || !values.flat().some((it) => isDigits(it) && it.length > SAFE_DIGITS))
    return;
  for (const { index, column, isList } of comparisonsIn(sql)) {
    if (isList && columns.has(column)) values[index] = asBigInt(values[index]);
  }
}

/** Each parameter of `sql`, the name that it follows, and whether that is through `IN` or `BETWEEN`. */
function* comparisonsIn(
  sql: string,
): Generator<{ index: number; column: string; isList: boolean }> {
  let column = '';
  let isList = false;
  let questionMarks = 0;
  for (const [token] of sql.toLowerCase().matchAll(TOKENS)) {
    if (token === '?' || /^\$\d+$/.test(token)) {
      yield { index: token === '?' ? questionMarks++ : Number(token.slice(1)) - 1, column, isList };
    } else if (token === 'in' || token === 'between') {
      isList = true;
    } else if (!/^['\d]/.test(token) && !BETWEEN_COLUMN_AND_VALUE.has(token)) {
      column = token;
      isList = false;
    }
  }
}

function isDigits(value: unknown): value is string {
  return typeof value === 'string' && /^\d+$/.test(value);
}

function asBigInt(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asBigInt);
  return isDigits(value) ? BigInt(value) : value;
}

function isRisky(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === 'bigint' || (Array.isArray(value) && value.some(isRisky));
}

function asText(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asText);
  if (typeof value === 'bigint') return String(value);
  return isRisky(value) ? checkedId(value) : value;
}
