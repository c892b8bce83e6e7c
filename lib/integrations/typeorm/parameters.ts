// No transformer sees the parameters of SQL that is written as text, such as `where('o.id = :id')`.
// TypeORM writes such text too, for relations and trees.
import { checkedId } from './id-columns.js';

const TOKENS = /'[^']*'|\?|[\p{L}\d_$]+/gu;
const BETWEEN_COLUMN_AND_VALUE = new Set(['in', 'not', 'between', 'and', 'any']);

/**
 * Where `sql` compares one of `columns` with a parameter, this refuses a rounded number, and turns a
 * bigint into text. It goes by the column's name, in lower case, whichever table has it.
 *
 * @throws InvalidSnowflakeError
 */
export function checkParameters(sql: string, values: unknown[], columns: Set<string>): void {
  if (!values.some(isRisky)) return;
  let column = '';
  let questionMarks = 0;
  for (const [token] of sql.toLowerCase().matchAll(TOKENS)) {
    if (token === '?' || /^\$\d+$/.test(token)) {
      const i = token === '?' ? questionMarks++ : Number(token.slice(1)) - 1;
      if (columns.has(column) && isRisky(values[i])) values[i] = asText(values[i]);
    } else if (!/^['\d]/.test(token) && !BETWEEN_COLUMN_AND_VALUE.has(token)) {
      column = token;
    }
  }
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
