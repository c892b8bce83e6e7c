// SQL for a serial key gives the key no value. That fails for an ID column, except with INSERT IGNORE:
// MySQL then stores the first row with the ID 0, and drops each later one as its duplicate.
import { SnowflakeConfigError } from '../errors.js';
import { tokensOf } from './sql-comparisons.js';

const INSERT_IGNORE =
  /^(?:\s|\/\*.*?\*\/|--.*?\n)*insert\s+(?:\w+\s+)?ignore\s+(?:into\s+)?([^\s(]+)\s*(?:\((?!\s*select)([^)]*)\)|set\s(.*))?\s*(values?\s*\(\s*(?:null|default)\b)?/is;

/** By a table's name, its columns that get new IDs. All names are in lower case. */
export type FilledColumns = Map<string, { name: string; isFirst: boolean }[]>;

/** @throws SnowflakeConfigError if `sql` is an INSERT IGNORE that leaves such a column empty. */
export function refuseIgnoredIds(sql: string, tables: FilledColumns): void {
  const match = INSERT_IGNORE.exec(sql);
  if (!match) return;
  const [, target, list, assignments, startsEmpty] = match;
  const table = tokensOf(target).at(-1)!;
  const listed = (list ?? assignments) === undefined ? undefined : tokensOf(list ?? assignments);
  const empty = tables.get(table)?.find(({ name, isFirst }) => {
    if (!listed) return startsEmpty && isFirst;
    return !listed.includes(name) || (startsEmpty && listed[0] === name);
  });
  if (!empty) return;
  throw new SnowflakeConfigError(
    `Nothing was written, because this INSERT IGNORE gives ${table}.${empty.name} no value. MySQL would store 0 there, and drop the other rows. List that column, and give it an ID from snowflake.nextId().`,
  );
}
