// SQL for a serial key gives the key no value. That fails for an ID column, except with INSERT IGNORE:
// MySQL then stores the first row with the ID 0, and drops each later one as its duplicate.
import { SnowflakeConfigError } from '../../errors.js';
import type { SqlColumns } from './columns.js';
import { comparisonsIn, tokensOf } from './comparisons.js';

export interface Ignored {
  /** As the SQL writes it, without quotes. */
  readonly table: string;
  readonly columns: string[];
}

const COMMENTS = /('[^']*')|\/\*(?:[^*]|\*(?!\/))*\*\/|--\s[^\n]*/g;
const INSERT_IGNORE =
  /^\s*insert\s+(?:\w+\s+)?ignore\s+(?:into\s+)?([^\s(]+)\s*(?:\((?!\s*select)([^)]*)\)|set\s(.*))?\s*(values?\s*\(\s*(?:null|default|0)\b)?/is;

/** The columns that need a new ID, if `sql` is an INSERT IGNORE that gives them none. */
export function ignoredIdsIn(
  given: string,
  values: unknown[],
  { tables }: SqlColumns,
): Ignored | undefined {
  if (!/ignore\s/i.test(given)) return undefined;
  const sql = given.replace(COMMENTS, '$1 ');
  const match = INSERT_IGNORE.exec(sql);
  // With `??`, `?1` or `SET ?`, the text does not show what each column gets.
  if (!match || /\?[?\d]|\bset\s+\?/i.test(sql)) return undefined;
  const [, target, list, assignments, startsEmpty] = match;
  const table = tokensOf(target).at(-1)!;
  const columns = tables.get(table) ?? [];
  const text = list ?? assignments;
  const listed = text === undefined ? columns.map(({ name }) => name) : tokensOf(text);
  const empty = [...comparisonsIn(sql)]
    .filter(({ index, isInserted }) => isInserted && !values[index])
    .map(({ column }) => column);
  if (startsEmpty) empty.push(listed[0]);
  const missing = columns.filter(
    ({ name, isFilled }) => isFilled && (!listed.includes(name) || empty.includes(name)),
  );
  if (missing.length === 0) return undefined;
  return { table: target.replace(/[`"]/g, ''), columns: missing.map(({ name }) => name) };
}

export function ignoredIdError(table: string, column: string): SnowflakeConfigError {
  return new SnowflakeConfigError(
    `Nothing was written, because this INSERT IGNORE gives ${table}.${column} no value. MySQL would store 0 there, and drop the other rows. List that column, and give it an ID from snowflake.nextId().`,
  );
}

/** Whether each parameter is a whole value in an insert's rows. Such a statement can be long, and need not be read. */
export function isPlainInsert(sql: string): boolean {
  const head = /^\s*(?:insert|replace)\b[^?$]*?\bvalues\b/i.exec(sql)?.[0];
  if (!head) return false;
  const end = Math.max(sql.lastIndexOf('?'), sql.lastIndexOf('$'));
  const rows = sql.slice(head.length, end).replace(/default|null|now/gi, '');
  return !/[^?$,()\s\d]/.test(rows);
}
