// Splits a statement of MySQL into tokens, and finds the tables that each of them can name.
import type { SqlColumns } from './columns.js';
import { unquoted } from './comparisons.js';

const COMMENT = /--\s.*|#.*|\/\*[^]*?(?:\*\/|$)/;
const TOKENS = new RegExp(
  `${COMMENT.source}|'[^']*'?|"[^"]*"?|\`[^\`]*\`|\\?+|[\\w$@\\x80-\\uffff]+|&&|\\S`,
  'g',
);
const ENDS_TABLES = /^(where|set|group|order|having|window|limit|duplicate)$/;

export interface Table {
  /** Absent for a subquery, also one that `WITH` has named. */
  readonly name?: string;
  /** What may stand before its columns: its name, and the next word, which is its alias if it has one. */
  readonly aliases: string[];
}

/** A `SELECT`, or the statement itself. */
export interface Scope {
  readonly tables: Table[];
  readonly parent?: Scope;
}

/** The text between a pair of parentheses, or outside all of them. */
interface Level {
  readonly base: Scope;
  scope: Scope;
  listsTables: boolean;
  isTable?: boolean;
}

export interface Statement {
  /** In lower case, and without comments. */
  readonly tokens: string[];
  /** The scope of each token. */
  readonly scopes: Scope[];
  readonly tables: Table[];
  /** Whether a name from a subquery or an alias can be traced to one column that we know. */
  readonly isTraceable: boolean;
}

export function readStatement(sql: string, columns: SqlColumns): Statement {
  const plain = sql.toLowerCase().replace(/\\./g, '__');
  const tokens = (plain.match(TOKENS) ?? []).filter((it) => !/^(--|#|\/\*)/.test(it));
  const root: Scope = { tables: [] };
  const levels: Level[] = [{ base: root, scope: root, listsTables: false }];
  const [tables, subqueries]: [Table[], Set<string>] = [[], new Set()];
  let expectsTable = false;

  /** The table's last token is at `end`. */
  function addTable({ scope }: Level, name: string | undefined, end: number): void {
    const alias = unquoted(tokens[tokens[end + 1] === 'as' ? end + 2 : end + 1] ?? '');
    const table = {
      name: name && !subqueries.has(name) ? name : undefined,
      aliases: [alias, name ?? ''],
    };
    scope.tables.push(table);
    tables.push(table);
  }

  const scopes = tokens.map((token, i) => {
    const level = levels.at(-1)!;
    const [before, after] = [tokens[i - 1], tokens[i + 1]];
    const isTable = expectsTable;
    if (token === '.' || after === '.' || (isTable && /^(ignore|lateral)$/.test(token))) {
      return level.scope;
    }
    expectsTable = false;
    if (token === '(') {
      levels.push({ base: level.scope, scope: level.scope, listsTables: false, isTable });
    } else if (token === ')') {
      if (levels.length > 1 && levels.pop()!.isTable) addTable(levels.at(-1)!, undefined, i);
    } else if (isTable) {
      addTable(level, unquoted(token), i);
    } else if (before === '.') {
      return level.scope;
    } else if (token === 'select') {
      Object.assign(level, { scope: { tables: [], parent: level.base }, listsTables: false });
    } else if (startsTables(token, before, levels.length === 1 || level.scope !== level.base)) {
      expectsTable = true;
      level.listsTables = token !== 'into';
    } else if (token === ',') {
      expectsTable = level.listsTables;
    } else if (ENDS_TABLES.test(token)) {
      level.listsTables = false;
    } else if (/^(with|recursive)$/.test(before) || (after === 'as' && tokens[i + 2] === '(')) {
      subqueries.add(unquoted(token));
    }
    return level.scope;
  });
  const areKnown = tables.every(({ name }) => name === undefined || columns.tables.has(name));
  return { tokens, scopes, tables, isTraceable: areKnown && !tokens.includes('union') };
}

/** `FROM` is also a part of some functions, such as `EXTRACT()`. */
function startsTables(token: string, before: string, isInQuery: boolean): boolean {
  if (token === 'update') return before !== 'for' && before !== 'key';
  return isInQuery && /^(from|join|straight_join|into)$/.test(token);
}
