// Works out the type of an expression, and notes each comparison in it.
import { makesJson } from '../json.js';
import type { Comparisons } from './needs.js';
import { itemsOf, split, type Node } from './syntax.js';
import { anyOf, COMPUTED, MADE_JSON, NUMBER, TEXT, UNKNOWN, type Term } from './terms.js';

/** What an expression can name. */
export interface Context {
  readonly needs: Comparisons;
  parameter(index: number): Term;
  column(name: Node): Term;
  /** The columns of a subquery. */
  query(nodes: Node[]): Term[];
  /** The context for the argument of a function such as `MAX()`. */
  inAggregate(): Context;
}

/** What stands on one side of these words has no bearing on the type of the other. */
const SEPARATES = /^(,|:=|and|or|xor|&&|\|\||is|r?like|regexp|by|separator|on|as|asc|desc)$/;
const COMPARES = /^(=|<>|!=|[<>]=?|<=>|in|between)$/;
const COMPUTES = /^([-+*/%&|^]|<<|>>|div|mod)$/;
const QUERY = /^(select|with|values)$/;
const MAKES_TEXT =
  /^(concat|concat_ws|[lr]?trim|lower|upper|lpad|replace|substr|substring|substring_index|json_unquote)$/;
/** Their result is neither an ID nor a number, so it may be compared with any value. */
const MAKES_OTHER =
  /^(left|right|mid|rpad|[lu]case|reverse|insert|elt|format|group_concat|(un)?hex|conv|md5|sha\d?|to_base64|(regexp|json)_\w+)$/;
/** Their result is a number that is no ID. */
const MAKES_NUMBER =
  /^(count|avg|row_number|(dense_)?rank|ntile|(next|curr|last)val|last_insert_(row)?id|cardinality)$/;
const NUMERIC_CAST = /^(signed|unsigned|decimal|int|integer|int8|bigint)$/;

export function termOf(nodes: Node[], context: Context): Term {
  if (nodes.length === 1) return operandOf(nodes, context);
  const parts = split(nodes, SEPARATES);
  if (parts.length > 1) {
    for (const part of parts) termOf(part.nodes, context);
    return UNKNOWN;
  }
  const [left, ...right] = split(nodes, COMPARES);
  if (right.length > 0) {
    const subject = termOf(left.nodes, context);
    const others = right.flatMap(({ word, nodes: side }) =>
      word === 'in' ? listOf(side[0]?.children ?? [], context) : termOf(side, context),
    );
    compare(subject, right[0].word, others, context.needs);
    return NUMBER;
  }
  const operands = split(nodes, COMPUTES);
  if (operands.length === 1) return operandOf(nodes, context);
  const terms = operands.map((operand) => termOf(operand.nodes, context));
  const isSum = operands.every(({ word }) => /^[-+]?$/.test(word));
  // MOD(a, b) reads as an operator before a row.
  return computed(
    terms.flatMap((term) => term.row ?? term),
    isSum,
    context.needs,
  );
}

function compare(subject: Term, operator: string, others: Term[], needs: Comparisons): void {
  const isOrder = /^([<>]=?|between)$/.test(operator);
  if (operator !== 'in' && operator !== 'between') {
    const sides = [subject, others[0]];
    const isConverted = sides.some((it) => it.column) && sides.some((it) => it.constant);
    return needs.compare(subject, others[0], { isConverted, isOrder, isTest: true });
  }
  // The server converts a list only if it has nothing but strings, and never for a decimal column.
  const fits = ({ constant }: Term): boolean =>
    constant === 'other' ? subject.type === 'text' : constant !== undefined;
  const isConverted = subject.column === 'plain' && others.every(fits);
  if (isConverted && subject.type === 'number') {
    const parameters = others.flatMap((it) => it.parameters);
    if (subject.takesText || others.some((it) => it.constant === 'string'))
      needs.note('text', parameters);
    return;
  }
  // A column that takes a bigint as text must not get it as a number just because the list has a NULL.
  const isDisputed = subject.isDisputed || (subject.takesText && others.every((it) => it.constant));
  // BETWEEN compares all three in one type.
  for (const other of operator === 'in' ? others : [anyOf(others)]) {
    needs.compare({ ...subject, isDisputed }, other, { isConverted, isOrder, isTest: true });
  }
}

/** In arithmetic, MySQL turns all text into floating point. A sum with an ID still counts as an ID. */
function computed(terms: Term[], isSum: boolean, needs: Comparisons): Term {
  const { isId } = anyOf(terms.filter(({ type }) => type === 'number'));
  const { parameters } = anyOf(terms.filter(({ type }) => type !== 'text'));
  if (isId) needs.note('id as number', parameters);
  else if (terms.some((it) => it.hasNameOfId || it.isId)) needs.compare({ parameters }, NUMBER);
  return { ...NUMBER, origin: COMPUTED, ...(isId ? { isId: isSum } : { parameters }) };
}

export function isQuery(nodes: readonly Node[]): boolean {
  const [first, second] = nodes;
  if (first?.word !== '(') return QUERY.test(first?.word);
  return second
    ? /^(union|except|intersect|order|limit)$/.test(second.word)
    : isQuery(first.children!);
}

/** The items between a pair of parentheses. A subquery is one item. */
function listOf(nodes: Node[], context: Context): Term[] {
  if (isQuery(nodes)) return [rowOf(context.query(nodes))];
  return itemsOf(nodes).map((item) => termOf(item, context));
}

function rowOf(row: Term[]): Term {
  return row.length === 1 ? row[0] : { ...UNKNOWN, row };
}

function operandOf(nodes: Node[], context: Context): Term {
  if (nodes.length === 0) return { parameters: [] }; // It stands before a sign.
  const [first, second, third] = nodes;
  const { word, children, parts, index } = first;
  if (parts && second?.word === '(' && (!third || third.word === 'over')) {
    if (nodes[3]?.children) termOf(nodes[3].children, context);
    return resultOf(word, second.children!, context);
  }
  if (second) {
    for (const node of nodes) operandOf([node], context);
    return word === 'binary' || /^(->>|collate)$/.test(second.word) ? TEXT : UNKNOWN;
  }
  if (word === '(') return rowOf(listOf(children!, context));
  if (children) return caseOf(children, context);
  if (word === '?') return context.parameter(index!);
  if (word === 'null') return { parameters: [], constant: 'other' };
  if (/^([\d.]+|true|false)$/.test(word)) return { ...NUMBER, constant: 'other' };
  const term = parts ? context.column(first) : UNKNOWN;
  // Double quotes hold a string, unless they name a column.
  const isString = /^['"]/.test(word) && term.type === 'unknown' && !term.isId;
  return isString ? { ...TEXT, constant: 'string' } : term;
}

function caseOf(nodes: Node[], context: Context): Term {
  const [first, ...sections] = split(nodes, /^(when|then|else)$/);
  const subject = first.nodes.length > 0 ? termOf(first.nodes, context) : undefined;
  const results: Term[] = [];
  for (const { word, nodes: section } of sections) {
    const term = termOf(section, context);
    if (word !== 'when') results.push(term);
    else if (subject) context.needs.compare(subject, term, { isTest: true });
  }
  return anyOf(results);
}

function resultOf(name: string, list: Node[], outer: Context): Term {
  const context = /^(min|max|sum|any_value)$/.test(name) ? outer.inAggregate() : outer;
  const { needs } = context;
  if (name === 'cast' || name === 'convert') {
    const [value, type] = split(list, /^(as|,|using)$/);
    const { isId, origin } = termOf(value.nodes, context);
    const target = type?.nodes[0]?.word ?? '';
    if (NUMERIC_CAST.test(target)) return { ...NUMBER, isId, origin };
    return target === 'char' ? { ...TEXT, isId } : UNKNOWN;
  }
  if (name === 'array_agg') return anyOf([termOf(split(list, /^order$/)[0].nodes, context)]);
  const terms = listOf(list, context);
  const [first, second = UNKNOWN, third] = terms;
  switch (name) {
    case 'min':
    case 'max':
      // With several arguments, they are SQLite's LEAST() and GREATEST().
      if (terms.length > 1) needs.compare(first, anyOf(terms.slice(1)));
      return anyOf(terms);
    case 'coalesce':
    case 'ifnull':
    case 'any_value':
    case 'first_value':
    case 'last_value':
    case 'array':
    case 'array_append':
    case 'array_cat':
    case 'array_remove':
    case 'unnest':
      return anyOf(terms);
    case 'nth_value':
      return anyOf([first]);
    case 'if':
      return anyOf(terms.slice(1));
    case 'lag':
    case 'lead':
      return anyOf(third ? [first, third] : [first]);
    case 'nullif':
      needs.compare(first, second);
      return anyOf([first]);
    case 'least':
    case 'greatest':
    case 'field':
      needs.compare(first, anyOf(terms.slice(1)));
      return name === 'field' ? NUMBER : anyOf(terms);
    case 'abs':
    case 'sum':
    case 'floor':
    case 'ceil':
    case 'round':
      return computed([first], true, needs);
    default:
      // JSON would keep a number as a number, and its reader would round it.
      if (name.startsWith('json_')) needs.note('other', anyOf(terms).parameters);
      if (makesJson(`${name}(`)) return { ...UNKNOWN, origin: MADE_JSON };
      if (MAKES_TEXT.test(name)) return { ...TEXT, isId: anyOf(terms).isId };
      if (MAKES_OTHER.test(name)) return UNKNOWN;
      // Any other function, such as a stored one, may return the ID in a type that we do not know.
      return {
        ...UNKNOWN,
        isId: anyOf(terms).isId,
        origin: MAKES_NUMBER.test(name) ? COMPUTED : undefined,
      };
  }
}
