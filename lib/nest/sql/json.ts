// A database writes a 64-bit integer into JSON as a number, and the driver's `JSON.parse` rounds it.
import { InvalidSnowflakeError } from '../../errors.js';
import type { SqlColumns } from './columns.js';
import { mayBeRounded, tokensOf } from './comparisons.js';

/** The functions of PostgreSQL, MySQL and SQLite that turn columns into JSON. */
const MAKES_JSON =
  /\b(?:(?:row_|array_)?to_jsonb?|jsonb?_(?:agg|(?:build_|group_)?(?:array|object)(?:_?agg)?))\s*\(/i;

export function makesJson(sql: string): boolean {
  return /json/i.test(sql) && MAKES_JSON.test(sql);
}

/** @throws InvalidSnowflakeError if the rows that `sql` gave hold JSON with a rounded ID. */
export function refuseRoundedJson(sql: string, rows: unknown, columns: SqlColumns): void {
  const { all, ids } = columns;
  const tokens = tokensOf(sql);
  // A user may have written any number into a JSON column, so what comes from one is left out.
  const stored = all.filter(({ type }) => type === 'json').map(({ name }) => name);
  const renamed = tokens.flatMap((token, i) =>
    stored.includes(token) ? tokens.slice(Math.max(0, i - 2), i).filter(isLiteral) : [],
  );
  const numbers = largeNumbersIn(rows, [...stored, ...renamed]);
  if (numbers.length === 0) return;

  const suspects = [...numbers.map(({ key }) => key), ...jsonArgumentsIn(sql)];
  const others = all.filter(({ holdsIds }) => !holdsIds).map(({ name }) => name);
  const isUnexplained = numbers.some(({ key, isInJson }) => isInJson && !isOneOf(key, others));
  // Such a number may be an ID under another name, as after `id AS key` or `max(id)`.
  if (isUnexplained && !tokens.some((token) => stored.includes(token))) suspects.push(...tokens);
  const column = suspects.find((name) => ids.has(name));
  if (!column) return;
  throw new InvalidSnowflakeError(
    `The query has run, but its JSON holds the column ${column} as a number, so the ID was rounded. Cast each ID to text before it goes into JSON, as in id::text or CAST(id AS CHAR).`,
  );
}

const isLiteral = (token: string): boolean => token[0] === "'";

interface Place {
  readonly key: string;
  /** Whether the value is inside a column's value, and is not that value itself. */
  readonly isInJson: boolean;
}

function largeNumbersIn(rows: unknown, skipped: string[]): Place[] {
  const found: Place[] = [];
  const pending = [rows].flat(2).map((value) => ({ key: '', value, depth: 0 }));
  for (const { key, value, depth } of pending) {
    if (typeof value === 'number' && mayBeRounded(value)) {
      found.push({ key: key.toLowerCase(), isInJson: depth > 1 });
    }
    if (typeof value !== 'object' || !value || ArrayBuffer.isView(value)) continue;
    if (isOneOf(key, skipped)) continue;
    for (const [name, item] of Object.entries(value)) {
      pending.push({ key: Array.isArray(value) ? key : name, value: item, depth: depth + 1 });
    }
  }
  return found;
}

/** SQL may spell `user_data` as `userData`, and an ORM puts the table's alias before it. */
function isOneOf(key: string, names: string[]): boolean {
  if (names.length === 0) return false;
  const plain = (name: string): string => name.toLowerCase().replace(/[_']/g, '');
  const spellings = [key, key.slice(key.indexOf('_') + 1)].map(plain);
  return names.some((name) => spellings.includes(plain(name)));
}

/** The columns that go straight into JSON, as `id` does in `json_agg(o.id)` but not with `::text`. */
function jsonArgumentsIn(sql: string): string[] {
  const tokens = sql.toLowerCase().match(/'[^']*'|[\p{L}\d_$]+|::|[(),]/gu) ?? [];
  const isJson: boolean[] = [];
  return tokens.filter((token, i) => {
    if (token === '(') isJson.push(makesJson(`${tokens[i - 1]}(`));
    else if (token === ')') isJson.pop();
    else if (token === 'order' && tokens[i + 1] === 'by') isJson.splice(-1, 1, false);
    return isJson.at(-1) && [',', ')', 'order'].includes(tokens[i + 1]);
  });
}
