// Finds the expressions of MySQL that compute with IDs, numbers and parameters, and with nothing else.
// There a parameter can only be a number, as in `id = COALESCE(?, id)` or `CASE id WHEN ? THEN`.
import type { SqlColumns } from './columns.js';
import { unquoted, type Name } from './comparisons.js';
import type { Scope, Statement } from './mysql-tables.js';

/** The functions whose result has the type of their arguments. */
const FUNCTIONS = /^(coalesce|ifnull|if|min|max|nullif|least|greatest|abs|mod)$/;
/** What makes a value take part in a sum or a comparison. Without that, its type does no harm. */
const USES = /^([-+*/%=<>]|div|mod|in|between|nullif|least|greatest|abs)$/;
const ARITHMETIC = /^([-+*/%]|div|mod)$/;
const OPERATORS = /^([^\p{L}\d_$@`'"?]|div|mod|in|between|is|not|distinct)$/u;
const STARTS = /^(select|where|on|set|having|by|and|or|xor|&&|;)$/;

/** A quick look, which rules out most statements. */
export const MAY_COMPUTE =
  /[-+*/%]|\(\s*select\b|\bin\s*\(\s*[`a-z]|\b(case|div|mod)\b|(coalesce|if|ifnull|min|max|least|greatest|abs)\s*\(/i;

export type ScopedName = Name & { readonly scope: Scope };

class Expression {
  readonly names: ScopedName[] = [];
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
  /** What each `WHEN` is compared with, or the first column of each `SELECT` in a `UNION`. */
  subject?: Expression;
}

/** It finds none unless the statement has `count` parameters, since it may then have misread the text. */
export function idExpressionsIn(
  { tokens, scopes, isTraceable }: Statement,
  count: number,
  columns: SqlColumns,
): Expression[] {
  const found: Expression[] = [];
  const groups: Group[] = [];
  const aliases = new Map<string, ScopedName[]>();
  const otherAliases = new Set<string>();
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
      const isShared =
        group && !group.subject && (FUNCTIONS.test(group.opener) || group.opener === 'in');
      current = isShared ? group.outer : new Expression();
    } else if (token === 'select' && before === '(') {
      current.isComputed = true;
      group!.subject = current;
    } else if (token === 'select' && group?.subject) {
      current = Object.assign(group.subject, { isUsed: true });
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

  function addOperand(token: string, i: number): void {
    const name = unquoted(token);
    const qualifier = tokens[i - 1] === '.' ? unquoted(tokens[i - 2] ?? '') : undefined;
    // Prisma numbers the parameters of a template.
    if (/^(\?|\$\d+$)/.test(token)) {
      if (current.indexes.push(parameters++) === 1) found.push(current);
      current.hasOthers ||= token !== '?' && token !== `$${parameters}`;
    } else if (otherAliases.has(name)) {
      current.hasOthers = true;
    } else if ((columns.ids.has(name) || columns.numbers.has(name)) && tokens[i + 1] !== '(') {
      current.names.push({ column: name, qualifier, scope: scopes[i] });
      // In `? IN (a, b)`, no one column decides the type.
      current.isComputed ||= aliases.has(name) || groups.at(-1)?.opener === 'in';
    } else if (isTraceable && aliases.has(name) && !columns.names.has(name)) {
      current.names.push(...aliases.get(name)!);
      current.isComputed = true;
    } else {
      // NULLIF(?, '') has the type of its parameter.
      const isBlank = token === "''" && tokens[i - 1] === ',' && groups.at(-1)?.opener === 'nullif';
      current.hasOthers ||= !isBlank && !/^(\d+|null|true|false)$/.test(token);
    }
  }

  /** `HAVING` or an outer query may compare such a name. */
  function addAlias(i: number, { hasOthers, indexes, isComputed, names }: Expression): void {
    const hasAs = tokens[i] === 'as';
    const alias = unquoted(tokens[hasAs ? i + 1 : i] ?? '');
    if (hasAs && hasOthers) otherAliases.add(alias);
    if (!isComputed || hasOthers || indexes.length > 0 || names.length === 0) return;
    aliases.set(alias, isTraceable ? [...new Set(names)] : []);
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
      // No operand follows another. So this is an alias, the keyword of a clause, or what follows those.
      const last = afterOperand ? current : undefined;
      if (last) current = new Expression();
      addOperand(token, i);
      if (last) addAlias(i, last);
      // A branch in parentheses of its own is not followed, and may be text.
      const outer = groups.at(-1)?.outer;
      if (outer && token === 'union' && [after, tokens[i + 2]].includes('('))
        outer.hasOthers = true;
      afterOperand = true;
    }
  });
  if (parameters !== count) return [];
  const isId = ({ column }: Name): boolean => columns.ids.has(column!);
  return found.filter((it) => it.isComputed && it.isUsed && !it.hasOthers && it.names.some(isId));
}
