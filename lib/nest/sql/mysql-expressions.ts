// Finds the expressions of MySQL that compute with IDs, numbers and parameters, and with nothing else.
// There a parameter can only be a number, as in `id = COALESCE(?, id)` or `CASE id WHEN ? THEN`.
import type { SqlColumns } from './columns.js';
import { unquoted, type Name } from './comparisons.js';

const COMMENT = /--\s.*|#.*|\/\*[^]*?(?:\*\/|$)/;
const TEXT = /'[^'\\]*(?:\\[^][^'\\]*)*'?|"[^"\\]*(?:\\[^][^"\\]*)*"?/;
const TOKENS = new RegExp(
  `${COMMENT.source}|${TEXT.source}|\`[^\`]*\`|\\?+|[\\p{L}\\d_$@]+|\\S`,
  'gu',
);

/** The functions whose result has the type of their arguments. */
const FUNCTIONS = /^(coalesce|ifnull|if|min|max|nullif|least|greatest|abs|mod)$/;
/** What makes a value take part in a sum or a comparison. Without that, its type does no harm. */
const USES = /^([-+*/%=<>]|div|mod|in|between|nullif|least|greatest|abs)$/;
const ARITHMETIC = /^([-+*/%]|div|mod)$/;
const OPERATORS = /^([^\p{L}\d_$@`'"?]|div|mod|in|between|is|not|distinct)$/u;
const STARTS = /^(select|where|on|set|having|by|and|or|xor|;)$/;

/** A quick look, which rules out most statements. */
export const MAY_COMPUTE =
  /[-+*/%]|\(\s*select\b|\b(case|div|mod)\b|(coalesce|if|ifnull|min|max|least|greatest|abs)\s*\(/i;

export class Expression {
  readonly names: Name[] = [];
  /** Those of its parameters. */
  readonly indexes: number[] = [];
  isComputed = false;
  isUsed = false;
  /** Whether it has text, a column that is neither an ID nor a number, or a function that we do not know. */
  hasOthers = false;
}

/** An open parenthesis or `CASE`, with the expression that its result belongs to. */
interface Group {
  readonly opener: string;
  readonly outer: Expression;
  /** What each `WHEN` is compared with. */
  readonly subject?: Expression;
}

/** It finds none unless `sql` has `count` parameters, since it may then have misread the text. */
export function idExpressionsIn(sql: string, count: number, columns: SqlColumns): Expression[] {
  const tokens = (sql.toLowerCase().match(TOKENS) ?? []).filter((it) => !/^(--|#|\/\*)/.test(it));
  const found: Expression[] = [];
  const groups: Group[] = [];
  const aliases = new Map<string, Name[]>();
  let current = new Expression();
  let parameters = 0;
  let afterOperand = false;
  let betweens = 0;

  /** Whether `token` is a keyword or a mark. If so, this acts on it. */
  function follow(token: string, before: string, after: string): boolean {
    const group = groups.at(-1);
    if (token === '(') {
      groups.push({ opener: before, outer: current });
      if (before === 'if' || afterOperand) current = new Expression();
    } else if (token === 'case') {
      current.isComputed = true;
      const subject = after === 'when' ? undefined : new Expression();
      groups.push({ opener: token, outer: current, subject });
      if (subject) current = Object.assign(subject, { isComputed: true, isUsed: true });
    } else if (token === 'when') {
      current = group?.subject ?? new Expression();
    } else if (token === 'then' || token === 'else') {
      current = group?.outer ?? new Expression();
    } else if (token === ',') {
      const isShared = group && (FUNCTIONS.test(group.opener) || group.opener === 'in');
      current = isShared ? group.outer : new Expression();
    } else if (token === 'select' && before === '(') {
      current.isComputed = true;
    } else if (token === 'and' && betweens > 0) {
      betweens--;
    } else if (STARTS.test(token)) {
      current = new Expression();
    } else if (OPERATORS.test(token) || (FUNCTIONS.test(token) && after === '(')) {
      if (afterOperand && !OPERATORS.test(token)) current = new Expression();
      if (token === 'between') betweens++;
      current.isComputed ||= ARITHMETIC.test(token) || FUNCTIONS.test(token);
      current.isUsed ||= USES.test(token);
    } else {
      return false;
    }
    return true;
  }

  function addOperand(token: string, qualifier: string | undefined, after: string): void {
    const name = unquoted(token);
    if (token[0] === '?') {
      if (current.indexes.push(parameters++) === 1) found.push(current);
      current.hasOthers ||= token !== '?';
    } else if ((columns.ids.has(name) || columns.numbers.has(name)) && after !== '(') {
      current.names.push({ column: name, qualifier });
    } else if (aliases.has(name) && !qualifier) {
      current.names.push(...aliases.get(name)!);
      current.isComputed = true;
    } else {
      current.hasOthers ||= !/^(\d+|null)$/.test(token);
    }
  }

  /** `HAVING` may compare such a name. */
  function addAlias(name: string): void {
    const { hasOthers, indexes, names } = current;
    if (hasOthers || indexes.length > 0 || columns.all.some((it) => it.name === name)) return;
    aliases.set(name, names.slice());
  }

  tokens.forEach((token, i) => {
    const [before, after] = [tokens[i - 1] ?? '', tokens[i + 1] ?? ''];
    if (token === '.' || after === '.') return;
    const isQualified = before === '.';
    if (token === ')' || (token === 'end' && !isQualified && groups.at(-1)?.opener === 'case')) {
      current = groups.pop()?.outer ?? new Expression();
      afterOperand = true;
    } else if (!isQualified && follow(token, before, after)) {
      afterOperand = false;
    } else {
      if (token === 'as') addAlias(unquoted(after));
      // No operand follows another, so this is the keyword of the next clause, or what follows that.
      if (afterOperand) current = new Expression();
      addOperand(token, isQualified ? unquoted(tokens[i - 2] ?? '') : undefined, after);
      afterOperand = true;
    }
  });
  if (parameters !== count) return [];
  const isId = ({ column }: Name): boolean => columns.ids.has(column!);
  return found.filter((it) => it.isComputed && it.isUsed && !it.hasOthers && it.names.some(isId));
}
