// Reads a statement as a tree of words and parentheses. It does not check the grammar, which the server does.

export interface Node {
  /** In lower case. A name keeps its quotes and dots, so that it never passes for a keyword. */
  readonly word: string;
  /** For a name, such as `shop.Order`: its parts in lower case, without quotes. */
  readonly parts?: string[];
  /** For `(` and `case`. */
  readonly children?: Node[];
  /** For `?`: its place among the values, once their lists are flattened. */
  readonly index?: number;
}

/** The server runs what stands in a comment that starts with `!`, so only its two ends are skipped. */
const COMMENT = /--\s.*|#.*|\/\*!\d*|\*\/(?!\*)|\/\*[^]*?(?:\*\/|$)/;
// With ANSI_QUOTES, double quotes hold a name.
const PART = /`[^`]*`|"[A-Za-z_]\w*"|[\w$@\x80-\uffff]+/g;
const NAME = `(?:${PART.source})(?:\\s*\\.\\s*(?:${PART.source}|\\*))*`;
const TOKENS = new RegExp(
  `(${COMMENT.source})|(${NAME})|'[^']*'?|"[^"]*"?|\\?+|->>?|<<|>>|[<>=!:]+|&&|\\|\\||\\S`,
  'g',
);
/** These words change no type. */
const SKIPPED =
  /^(not|all|distinct|distinctrow|recursive|lateral|ignore|(low|high)_priority|sql_(\w*cache|calc_found_rows|\w+_result))$/;
const SKIPPED_BEFORE_LIST = /^(any|some|row)$/;
const OPERATOR =
  /^([^\p{L}\d_$@`'"?(]+|and|or|xor|div|mod|in|between|is|r?like|regexp|over|binary|collate|when|then|else)$/u;

/**
 * `undefined` if it is not clear which value each parameter gets. A token for which `asParameter` gives
 * an index is read as a parameter.
 */
export function parse(
  sql: string,
  values: readonly unknown[],
  asParameter?: (token: string, offset: number) => number | undefined,
): Node[] | undefined {
  const open = [{ word: '(', children: [] as Node[], betweens: 0 }];
  const counts = { parameters: 0, values: 0 };
  let isUpsert = false;

  // The driver writes a list with commas, and a list inside it as a row.
  function addValue(nodes: Node[], word: string, value: unknown): void {
    if (!Array.isArray(value)) return void nodes.push({ word, index: counts.values++ });
    for (const [i, item] of value.entries()) {
      const row: Node[] | undefined = Array.isArray(item) ? [] : undefined;
      if (i > 0) nodes.push({ word: ',' });
      if (row) nodes.push({ word: '(', children: row });
      addValue(row ?? nodes, word, item);
    }
  }

  for (const match of sql.replace(/\\./g, '__').matchAll(TOKENS)) {
    const [text, comment, name] = match;
    const word = text.toLowerCase();
    isUpsert ||= word === 'key' && open[0].children.at(-1)?.word === 'duplicate';
    if (word === 'straight_join' && open.at(-1)!.children.at(-1)?.word === 'select') continue;
    // In an upsert, VALUES(id) has the type of its column.
    if (comment || SKIPPED.test(word) || (isUpsert && word === 'values')) continue;
    const group = open.at(-1)!;
    const nodes = group.children;
    const index = asParameter?.(text, match.index);
    if (index !== undefined) {
      nodes.push({ word: '?', index });
    } else if (word === '(' || word === 'case') {
      if (SKIPPED_BEFORE_LIST.test(nodes.at(-1)?.word ?? '')) nodes.pop();
      open.push({ word, children: [], betweens: 0 });
      nodes.push(open.at(-1)!);
    } else if (
      word === ')' ||
      (word === 'end' && group.word === 'case' && isOperand(nodes.at(-1)))
    ) {
      if (open.length > 1) open.pop();
    } else if (word[0] === '?' || /^\$\d+$/.test(word)) {
      // Prisma numbers the parameters of a template.
      addValue(nodes, word[0] === '$' ? '?' : word, values[counts.parameters++]);
    } else if (nodes.at(-1)?.word === 'for' && /^(join|order|group)$/.test(word)) {
      nodes.pop(); // It belongs to an index hint.
    } else if (word === 'between' || (word === 'and' && group.betweens > 0)) {
      group.betweens += word === 'between' ? 1 : -1;
      nodes.push({ word: 'between' });
    } else {
      const parts = name?.match(PART)?.map((part) => part.replace(/[`"]/g, '').toLowerCase());
      nodes.push({ word, parts });
    }
  }
  // The driver ignores a value too many, but may also fill a question mark inside quotes.
  const isSure =
    counts.parameters === values.length || counts.parameters === sql.split('?').length - 1;
  return isSure && counts.parameters <= values.length ? open[0].children : undefined;
}

export function isOperand(node: Node | undefined): boolean {
  return node !== undefined && !OPERATOR.test(node.word);
}

/** The last part of a name, or the text of an alias in quotes, in lower case. */
export function nameOf({ word, parts }: Node): string {
  return parts?.at(-1) ?? word.slice(1, -1);
}

/** The nodes that follow a separator, which is `word`. The first section has no word. */
export interface Section {
  readonly word: string;
  readonly nodes: Node[];
}

export function split(nodes: readonly Node[], separator: RegExp): Section[] {
  const sections: Section[] = [{ word: '', nodes: [] }];
  for (const node of nodes) {
    if (separator.test(node.word)) sections.push({ word: node.word, nodes: [] });
    else sections.at(-1)!.nodes.push(node);
  }
  return sections;
}

export function itemsOf(nodes: readonly Node[]): Node[][] {
  return split(nodes, /^,$/).map((item) => item.nodes);
}
