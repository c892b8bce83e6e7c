// A database writes a 64-bit integer into JSON as a number, and the driver's `JSON.parse` rounds it. A large
// number alone proves nothing, because a user may have stored it. So the SQL must also show where it is from.
import { InvalidSnowflakeError } from '../../errors.js';
import { mayBeRounded } from '../id-values.js';
import type { SqlColumns } from './columns.js';

/** The functions of PostgreSQL, MySQL and SQLite that turn columns into JSON. */
const MAKES_JSON =
  /\b(?:(?:row_|array_)?to_jsonb?|jsonb?_(?:agg|(?:build_|group_)?(?:array|object)(?:_?agg)?))\s*\(/i;

export function makesJson(sql: string): boolean {
  return /json/i.test(sql) && MAKES_JSON.test(sql);
}

/** Returns a function that throws an InvalidSnowflakeError for rows of `sql` whose JSON has a rounded ID. */
export function jsonCheck(sql: string, columns: SqlColumns): (rows: unknown) => void {
  let check: ((rows: unknown) => void) | undefined;
  return (rows) => {
    // Most results have no large number, and then the SQL need not be read.
    if (hasLargeNumber(rows)) (check ??= fullCheck(sql, columns))(rows);
  };
}

export function hasLargeNumber(rows: unknown): boolean {
  return keysOfLargeNumbers(rows, () => false).length > 0;
}

function fullCheck(sql: string, { all, ids }: SqlColumns): (rows: unknown) => void {
  const tokens = sql.toLowerCase().match(/'[^']*'|[\p{L}\d_$]+|[(),]|[:=<>|+*/.-]+/gu) ?? [];
  const stored = all.filter(({ type }) => type === 'json').map(({ name }) => name);
  const isStoredJson = spellingOf(stored);
  const isOtherColumn = spellingOf(all.map(({ name }) => name).filter((name) => !ids.has(name)));
  const direct = bareValuesIn(tokens, false);
  // The columns of the tables that the statement names, unless it also uses such a name as an alias.
  const words = new Set(tokens);
  const names = new Set(all.filter(({ table }) => words.has(table)).map(({ name }) => name));
  for (const [i, token] of tokens.entries())
    if (/^(as|\))$/.test(token)) names.delete(tokens[i + 1]);
  // Any other name in the JSON may come from a subquery.
  const readsSubquery = direct.some((token) => /^[\p{L}_]/u.test(token) && !names.has(token));
  const selected = (readsSubquery ? bareValuesIn(tokens, true) : direct).find((it) => ids.has(it));
  // A whole row, as in json_agg(o), shows its IDs by their keys. But a user chooses the keys in a JSON column.
  const trustsKeys = !tokens.some((token) => stored.includes(token));

  return (rows) => {
    const keys = keysOfLargeNumbers(rows, isStoredJson);
    const column =
      (trustsKeys && keys.find((key) => ids.has(key))) ||
      (!keys.every((key) => !ids.has(key) && isOtherColumn(key)) && selected);
    if (!column) return;
    throw new InvalidSnowflakeError(
      `The query has run, but its JSON holds the column ${column} as a number, so the ID was rounded. Cast each ID to text before it goes into JSON, as in id::text or CAST(id AS CHAR).`,
    );
  };
}

function keysOfLargeNumbers(rows: unknown, isSkipped: (key: string) => boolean): string[] {
  const keys = new Set<string>();
  const pending: [key: string, value: object][] = [['', [rows]]];
  for (const [outer, value] of pending) {
    for (const name of Object.keys(value)) {
      const key = Array.isArray(value) ? outer : name;
      const item: unknown = Reflect.get(value, name);
      if (Number.isFinite(item) && mayBeRounded(item)) keys.add(key.toLowerCase());
      if (typeof item === 'object' && item && !ArrayBuffer.isView(item) && !isSkipped(key))
        pending.push([key, item]);
    }
  }
  return [...keys];
}

/** Tells whether a key is one of `names`. It may be in another case, or follow a table's alias. */
function spellingOf(names: string[]): (key: string) => boolean {
  const plain = new Set(names.map((name) => name.replaceAll('_', '')));
  return (key) => {
    const parts = key.toLowerCase().split('_');
    return parts.some((_, i) => plain.has(parts.slice(i).join('')));
  };
}

/** The names that a JSON function hands on without a cast or an operator. It can add those of subqueries. */
function bareValuesIn(tokens: string[], withSubqueries: boolean): string[] {
  // For each open parenthesis: whether we are among its values, or `null` if none of them leaves it.
  const handsOn: (boolean | null)[] = [false];
  const isOperator = (token = ''): boolean => /^[:=<>|+*/-]/.test(token);
  return tokens.filter((token, i) => {
    const [before, outer] = [tokens[i - 1], handsOn.at(-1)];
    if (token === '(') {
      const isClosed = outer === null || /^(in|any|exists|count|cast|concat)$/.test(before);
      handsOn.push(isClosed ? null : outer || makesJson(`${before}(`));
    } else if (token === ')') {
      handsOn.pop();
    } else if (/^(select|from|where|by)$/.test(token) && outer !== null && handsOn.length > 1) {
      handsOn[handsOn.length - 1] = token === 'select' && (withSubqueries || !!outer);
    }
    const lead = before === '.' ? tokens[i - 3] : before;
    return (
      handsOn.at(-1) && tokens[i + 1] !== '.' && !isOperator(lead) && !isOperator(tokens[i + 1])
    );
  });
}
