// A database writes a 64-bit integer into JSON as a number, and the driver's `JSON.parse` rounds it.
import { InvalidSnowflakeError } from '../errors.js';
import { freeFormNames } from './marked-names.js';
import { mayBeRounded } from './sql-comparisons.js';

/** The functions of PostgreSQL, MySQL and SQLite that turn columns into JSON. */
const MAKES_JSON =
  /\b(?:(?:row_|array_)?to_jsonb?|jsonb?_(?:agg|(?:build_|group_)?(?:array|object)(?:_?agg)?))\s*\(/i;

export function makesJson(sql: string): boolean {
  return MAKES_JSON.test(sql);
}

/**
 * Refuses the result of SQL that makes JSON, if it holds a rounded ID. `idColumns` are in lower case.
 *
 * @throws InvalidSnowflakeError
 */
export function refuseRoundedJson(
  sql: string,
  result: unknown,
  idColumns: ReadonlySet<string>,
): void {
  const keys = keysOfLargeNumbers(result);
  if (keys.length === 0) return;
  const column = [...keys, ...jsonArgumentsIn(sql)].find((name) => idColumns.has(name));
  if (!column) return;
  throw new InvalidSnowflakeError(
    `The query has run, but its JSON holds the column ${column} as a number, so the ID was rounded. Cast each ID to text before it goes into JSON, as in id::text or CAST(id AS CHAR).`,
  );
}

/** It leaves out what a JSON column holds, because a user may have written that. */
function keysOfLargeNumbers(result: unknown): string[] {
  const keys: string[] = [];
  const pending: [key: string, value: unknown][] = [['', result]];
  for (const [key, value] of pending) {
    if (typeof value === 'number' && mayBeRounded(value)) keys.push(key.toLowerCase());
    if (typeof value !== 'object' || !value || ArrayBuffer.isView(value)) continue;
    if (Array.isArray(value)) for (const item of value) pending.push([key, item]);
    else for (const entry of Object.entries(value)) if (!isFreeForm(entry)) pending.push(entry);
  }
  return keys;
}

/** SQL may spell the property `userData` as `user_data`, or put a table's alias before it. */
function isFreeForm([key, value]: [string, unknown]): boolean {
  if (typeof value !== 'object' || !value) return false;
  const plain = (name: string): string => name.toLowerCase().replaceAll('_', '');
  const endings = [key, key.slice(key.indexOf('_') + 1)].map(plain);
  return [...freeFormNames].some((name) => endings.includes(plain(name)));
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
