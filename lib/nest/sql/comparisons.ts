// Finds which column each parameter of a statement meets, for SQL that no ORM has typed.
import { mayBeRounded } from '../id-values.js';

const WORDS = /'[^']*'|`[^`]*`|\?\??|[\p{L}\d_$]+/gu;
const WORDS_AND_MARKS = new RegExp(`${WORDS.source}|[(),]`, 'gu');
/** It follows a parameter that comes before its column, as in `$1 = "o"."id"`. */
const COLUMN_AFTER = /\s*(?:[=<>!]+|(?:not\s+)?in\s*\()\s*(?:[\w"`]+\.)*["`]?(\w+)/y;
/** The words that may stand between a column, or a list of columns, and its values. */
const JOINERS = /^(not|in|between|any|row)$/;
/** After these words, a parameter has nothing to do with the last column. */
const RESETS = /^(select|then|else|when|array)$/;

/**
 * The first parameter that may have been rounded, and that meets one of `idColumns`. If the SQL does not show
 * what a number meets, one of the size of an ID counts for the first of them that the SQL names.
 */
export function roundedIdIn(
  sql: string,
  values: readonly unknown[],
  idColumns: ReadonlySet<string>,
): { column: string; value: unknown } | undefined {
  if (!values.some(mayBeRounded)) return undefined;
  const named = tokensOf(sql).find((token) => idColumns.has(token));
  const fitsAnId = (value: unknown): boolean =>
    (value as number) > 0 && (value as number) < 2 ** 63;
  for (const { index, column } of comparisonsIn(sql)) {
    const large = [values[index]].flat(Infinity).filter(mayBeRounded);
    const [name, value] = column ? [column, large[0]] : [named, large.find(fitsAnId)];
    if (name && value && idColumns.has(name)) return { column: name, value };
  }
  return undefined;
}

/** The words and parameters of `sql`, in lower case. */
export function tokensOf(sql: string): string[] {
  return (sql.toLowerCase().match(WORDS) ?? []).map(unquoted);
}

function unquoted(token: string): string {
  return token[0] === '`' ? token.slice(1, -1) : token;
}

/** A parameter, and the column that it meets. */
interface Comparison {
  readonly index: number;
  /** Absent if the SQL does not show it, as in `COALESCE($1, 0)`. */
  readonly column: Name;
  /** Whether it stands in the `VALUES` of an insert. */
  readonly isInserted?: boolean;
}

type Name = string | undefined;

/** A pair of parentheses, with the last name in each of its items so far. */
interface Group {
  readonly after: string;
  readonly names: Name[];
}

export function* comparisonsIn(sql: string): Generator<Comparison> {
  const text = sql.toLowerCase();
  // Beside numbered parameters, a question mark is one of PostgreSQL's operators.
  const isNumbered = tokensOf(sql).includes('$1');
  const groups: Group[] = [];
  let last: Name;
  let previous = '';
  let questionMarks = 0;
  /** A list of columns, and the depth of the rows of values that follow it. */
  let header: { names: Name[]; depth: number; rowDepth: number; isInserted?: boolean } | undefined;

  function comparisonAt(index: number, end: number): Comparison {
    const row = header && groups[header.rowDepth];
    if (header && row)
      return { index, column: header.names[row.names.length - 1], isInserted: header.isInserted };
    const group = groups.at(-1);
    if (group?.after === 'field') return { index, column: group.names[0] };
    COLUMN_AFTER.lastIndex = end;
    return { index, column: COLUMN_AFTER.exec(text)?.[1] ?? last };
  }

  function addName(word: string, at: number, mustBeName: boolean): void {
    if (header && (groups.length <= header.depth || word === 'select')) header = undefined;
    const isType = previous === 'as' || word === 'as' || text[at - 1] === ':';
    if (word === 'and' || isType) return;
    const isFunction = text[at + word.length] === '(';
    last = isFunction || (!mustBeName && RESETS.test(word)) ? undefined : unquoted(word);
    groups.at(-1)?.names.splice(-1, 1, last);
  }

  for (const { 0: token, index: at } of text.matchAll(WORDS_AND_MARKS)) {
    // A word after a quote or a dot is a name, even if it is spelt like a keyword.
    const mustBeName = text[at - 1] === '"' || text[at - 1] === '.';
    if (token === '?' && isNumbered) continue;
    // mysql2 puts a name in the place of this parameter.
    if (token === '??') questionMarks++;
    if (token === '?' || /^\$\d+$/.test(token)) {
      const index = token === '?' ? questionMarks++ : Number(token.slice(1)) - 1;
      yield comparisonAt(index, at + token.length);
    } else if (token === '(') {
      groups.push({ after: previous, names: [undefined] });
    } else if (token === ',') {
      groups.at(-1)?.names.push(undefined);
    } else if (token === ')') {
      const names = groups.pop()?.names ?? [];
      const depth = groups.length;
      if (!header || depth < header.depth) header = { names, depth, rowDepth: depth };
    } else if (!mustBeName && (token === 'values' || (token === 'value' && previous === ')'))) {
      if (header?.depth === groups.length) header.isInserted = true;
      last = undefined;
    } else if (mustBeName || !JOINERS.test(token)) {
      if (!/^['\d]/.test(token)) addName(token, at, mustBeName);
    } else if (token === 'in' || token === 'between') {
      if (header?.depth === groups.length) header.rowDepth = header.depth + 1;
    }
    previous = token;
  }
}
