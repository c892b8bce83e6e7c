// Finds which column each parameter of a statement is compared with, for SQL that no ORM has typed.
const TOKENS = /'[^']*'|`[^`]*`|\?|[\p{L}\d_$]+/gu;
/** It follows a parameter that comes before its column, as in `$1 = "o"."id"`. */
const COLUMN_AFTER = /\s*(?:[=<>!]+|(?:not\s+)?in\s*\()\s*(?:[\w"`]+\.)*["`]?(\w+)/y;
const BETWEEN_COLUMN_AND_VALUE = new Set(['not', 'and', 'any']);

/** Whether a parameter is, or lists, a number so large that it may have lost digits. */
export function mayBeRounded(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(mayBeRounded);
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

/** The first of `columns` that `sql` compares with such a number. Their names are in lower case. */
export function roundedColumnIn(
  sql: string,
  values: readonly unknown[],
  columns: ReadonlySet<string>,
): string | undefined {
  if (!values.some(mayBeRounded)) return undefined;
  return [...comparisonsIn(sql)].find(
    ({ index, column }) => columns.has(column) && mayBeRounded(values[index]),
  )?.column;
}

/** The words and parameters of `sql`, in lower case. */
export function tokensOf(sql: string): string[] {
  return (sql.toLowerCase().match(TOKENS) ?? []).map(unquoted);
}

function unquoted(token: string): string {
  return token[0] === '`' ? token.slice(1, -1) : token;
}

/** A parameter, and the column that it is compared with. */
interface Comparison {
  readonly index: number;
  readonly column: string;
  /** The table or alias before the column, or else `''`. */
  readonly qualifier: string;
  /** Whether the parameter is in the list of an `IN` or a `BETWEEN`. */
  readonly isList: boolean;
}

export function* comparisonsIn(sql: string): Generator<Comparison> {
  const text = sql.toLowerCase();
  let [qualifier, column] = ['', ''];
  let isList = false;
  let questionMarks = 0;
  for (const { 0: token, index: at } of text.matchAll(TOKENS)) {
    if (token === '?' || /^\$\d+$/.test(token)) {
      const index = token === '?' ? questionMarks++ : Number(token.slice(1)) - 1;
      COLUMN_AFTER.lastIndex = at + token.length;
      const after = COLUMN_AFTER.exec(text)?.[1];
      if (after) yield { index, qualifier: '', column: after, isList: false };
      else yield { index, qualifier, column, isList };
    } else if (token === 'in' || token === 'between') {
      isList = true;
    } else if (!/^['\d]/.test(token) && !BETWEEN_COLUMN_AND_VALUE.has(token)) {
      qualifier = text[at - 1] === '.' ? column : '';
      column = unquoted(token);
      isList = false;
    }
  }
}
