// Our reader knows MySQL's grammar. This file rewords the other dialects for it, far enough to show where
// each value comes from. The reworded text is never sent.
import { parse, type Node } from './syntax.js';

export type Dialect = 'mysql' | 'postgresql' | 'sqlite';

const QUOTES_AND_COMMENTS =
  /--.*|\/\*[^]*?\*\/|\be'(?:\\[^]|[^'\\]|'')*'|\$([a-z_]\w*|)\$[^]*?\$\1\$|(?:'[^']*')+|(?:"[^"]*")+|`[^`]*`/g;

const REWORDINGS: Record<Exclude<Dialect, 'mysql'>, [RegExp, string][]> = {
  postgresql: [
    // Casts are dropped. Only a bigint in a result is converted, so a cast to another type does no harm.
    [/::\s*\w+(?:\s+(?:precision|varying))?(?:\([\d\s,]*\))?(?:\[\])*/g, ' '],
    [/\bwith(?:out)?\s+(?:time\s+zone|ordinality|ties)\b|\bonly\b/g, ' '],
    // After AS, even a keyword is a name.
    [/\bas\s+(?!not\b)([a-z]\w*)\b(?!\s*[()])/g, 'as `$1`'],
    [/\b(?:offset|fetch)\b(?!`)/g, 'limit'],
    [/\b(?:mode|percentile_disc)\s*\([^()]*\)\s*within\s+group\s*\(\s*order\s+by\b/g, 'max('],
    [/\busing\b(?!\s*\()/g, ','],
    [/\barray\s*\[/g, 'array('],
    // `withoutFilters` then drops these.
    [/\[|\b(?:distinct\s+on|within\s+group)\s*\(/g, ' filter('],
    [/]/g, ')'],
    [/[#?]/g, '^'],
  ],
  sqlite: [
    [/\[([^[\]]*)]/g, '`$1`'],
    // The reader takes the result of COLLATE for text, which is what `||` gives.
    [/\|\|/g, ' collate '],
    // NOT and ISNULL give 0 or 1, so they must not pass for the column that they test.
    [/(?<=\bselect\s+|,\s*)not\b|\b(?:is|not)null\b/g, '1 and'],
    [/\b(insert|update)\s+or\s+\w+/g, '$1'],
    [/\bis\s+(?:not\s+)?(?=[?$])/g, '='],
    [/\biif\b/g, 'if'],
  ],
};

const SHARED_REWORDINGS: [RegExp, string][] = [
  [/\bis\s+(?:not\s+)?distinct\s+from\b/g, '='],
  [/\bmaterialized\s*(?=\()|\bfull\s+(?=outer|join)/g, ' '],
];

/** Reads a statement without its values. Each parameter has the index of its value. */
export function parseIn(dialect: Dialect, sql: string): Node[] {
  let questionMarks = 0;
  const indexOf = (token: string): number | undefined => {
    if (token[0] === '?') return questionMarks++;
    return /^\$\d+$/.test(token) ? Number(token.slice(1)) - 1 : undefined;
  };
  if (dialect === 'mysql') return parse(sql, [], indexOf)!;
  return withoutFilters(parse(reworded(dialect, sql), [], indexOf)!);
}

function reworded(dialect: keyof typeof REWORDINGS, sql: string): string {
  const quoted: string[] = [];
  // What stands in quotes is set aside, so that no rewording changes it.
  const bare = sql.toLowerCase().replace(QUOTES_AND_COMMENTS, (token) => {
    if (/^(--|\/\*)/.test(token)) return ' ';
    const mark = /["`]/.test(token[0]) ? '`' : "'";
    return `__quoted${quoted.push(mark + token.slice(1, -1).replace(/['`\\]/g, '_') + mark) - 1}__`;
  });
  return [...REWORDINGS[dialect], ...SHARED_REWORDINGS]
    .reduce(
      (text, [from, to]) => text.replace(from, to),
      dialect === 'sqlite' ? numbered(bare) : bare,
    )
    .replace(/__quoted(\d+)__/g, (_, index: string) => quoted[Number(index)]);
}

/** SQLite gives each new parameter the next number, unless it is written as `?3`. */
function numbered(sql: string): string {
  const named = new Map<string, number>();
  let last = 0;
  return sql.replace(/\?\d*|(?<!\w)[:@$]\w+/g, (token) => {
    const number =
      token[0] === '?' ? Number(token.slice(1)) || last + 1 : (named.get(token) ?? last + 1);
    named.set(token, number);
    last = Math.max(last, number);
    return `$${number}`;
  });
}

/** A filter decides which values are in a result, and not where they come from. */
function withoutFilters(nodes: Node[]): Node[] {
  const isFilter = (i: number): boolean =>
    nodes[i]?.word === 'filter' && nodes[i + 1]?.word === '(';
  return nodes
    .filter((_, i) => !isFilter(i) && !isFilter(i - 1))
    .map((node) => (node.children ? { ...node, children: withoutFilters(node.children) } : node));
}
