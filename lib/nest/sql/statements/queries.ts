// Finds the columns that each part of a statement can name, through its joins, subqueries and aliases.
import { isQuery, termOf, type Context } from './expressions.js';
import type { Comparisons } from './needs.js';
import { isOperand, itemsOf, nameOf, split, type Node } from './syntax.js';
import type { Tables } from './tables.js';
import { anyOf, UNKNOWN, type Column, type Relation, type Term } from './terms.js';

export interface Statement extends Pick<Context, 'needs' | 'parameter'> {
  readonly tables: Pick<Tables, 'table' | 'column'>;
}

const CLAUSES =
  /^(select|from|where|group|having|window|order|limit|for|lock|set|into|update|values|returning)$/;
const JOINS = /^(,|join|straight_join)$/;
const JOIN_KIND = /^(left|right|inner|outer|cross|natural)$/;
const HINT = /^(use|force|index|key|partition)$/;

/** One `SELECT`, or the statement itself. */
class Scope implements Context {
  readonly needs: Comparisons;
  readonly sources: (Relation & { alias: string })[] = [];
  /** What `WITH` has named. */
  readonly subqueries = new Map<string, Relation>();
  selected: readonly Column[] = [];
  /** `HAVING` looks among the selected columns first, and the other clauses look there last. */
  preferred: readonly Column[] = [];

  constructor(
    readonly statement: Statement,
    private readonly parent?: Scope,
  ) {
    this.needs = statement.needs;
  }

  parameter(index: number): Term {
    return this.statement.parameter(index);
  }

  query(nodes: Node[]): Term[] {
    const { columns, other } = relationOf(nodes, this);
    return other ? [UNKNOWN] : columns.map(({ term }) => anyOf([term]));
  }

  inAggregate(): Context {
    const scope = new Scope(this.statement, this);
    scope.sources.push(...this.sources);
    return scope;
  }

  column(node: Node): Term {
    const [name, qualifier] = [nameOf(node), node.parts!.at(-2)];
    const sources = this.sources.filter(({ alias }) => !qualifier || alias === qualifier);
    const among = (columns: readonly Column[]): Term | undefined =>
      columns.find((column) => column.name === name)?.term;
    return (
      (qualifier ? undefined : among(this.preferred)) ??
      sources.map(({ columns }) => among(columns)).find(Boolean) ??
      sources.find(({ other }) => other)?.other!(name) ??
      (qualifier ? undefined : among(this.selected)) ??
      this.parent?.column(node) ??
      this.statement.tables.column(name)
    );
  }

  /** The known columns of that name, in the tables of this scope. */
  stored(name: string): Column[] {
    return this.sources.flatMap(({ columns }) => columns.filter((it) => it.name === name));
  }

  table(name: Node): Relation {
    const named = name.parts?.length === 1 ? this.subqueries.get(nameOf(name)) : undefined;
    return named ?? (this.parent ?? this.statement.tables).table(name);
  }
}

/** Notes each comparison of `nodes` in `statement.needs`, and returns the columns of the result. */
export function readStatement(nodes: Node[], statement: Statement): Relation {
  let result: Relation = { columns: [] };
  for (const each of split(nodes, /^;$/).filter((it) => it.nodes.length > 0)) {
    const scope = new Scope(statement);
    const [verb, target] = each.nodes.slice(0, 3).filter(({ word }) => word !== 'into');
    if (verb?.word === 'insert' && target) addSources([target], scope);
    result = relationOf(each.nodes, scope);
  }
  return result;
}

/** `onFirst` gets the first branch of a `UNION`, which alone gives a recursive subquery its types. */
function relationOf(nodes: Node[], outer: Scope, onFirst?: (first: Relation) => void): Relation {
  const scope = new Scope(outer.statement, outer);
  const branches = split(afterWith(nodes, scope), /^(union|except|intersect)$/).map(
    (it) => it.nodes,
  );
  // After a UNION, ORDER BY names the columns of the whole result.
  const orderAt =
    branches.length > 1 ? branches.at(-1)!.findIndex((it) => it.word === 'order') : -1;
  const order = orderAt < 0 ? [] : branches.at(-1)!.splice(orderAt);
  const first = branchOf(branches[0], scope);
  onFirst?.(unionOf([first]));
  const union = unionOf([first, ...branches.slice(1).map((branch) => branchOf(branch, scope))]);
  scope.selected = union.columns;
  if (order.length > 0) branchOf(order, scope);
  return union;
}

function unionOf(branches: Relation[]): Relation {
  const termAt = (i: number, { columns, other }: Relation): Term =>
    (other && branches.length > 1 ? undefined : columns[i]?.term) ?? UNKNOWN;
  return {
    columns: branches[0].columns.map(({ name }, i) => ({
      name,
      term: resultColumnOf(branches.map((branch) => termAt(i, branch))),
    })),
    other: branches.length === 1 ? branches[0].other : branches[0].other && (() => UNKNOWN),
  };
}

/**
 * A column of a subquery counts as computed, so its IDs are sent in its type. If that type is not known,
 * and every branch selects a stored column, it counts as stored, and a string is exact. A union of
 * integers may be a decimal.
 */
function resultColumnOf(terms: Term[]): Term {
  const term = anyOf(terms);
  if (term.type !== 'unknown' || !terms.every(({ column }) => column)) return term;
  if (terms.length === 1) return terms[0];
  return { ...term, column: 'decimal', takesText: terms.some(({ takesText }) => takesText) };
}

/** Adds what `WITH` names to `scope`, and returns the rest. An insert's target may stand before it. */
function afterWith(nodes: Node[], scope: Scope): Node[] {
  const start = nodes.findIndex(({ word }) => word === 'with');
  if (start < 0 || nodes[start + 1]?.word === 'rollup') return nodes;
  // The last definition is the one that no comma follows.
  const end = nodes.findIndex(
    ({ word }, i) => i > start + 2 && nodes[i - 2].word === 'as' && word !== ',',
  );
  for (const definition of itemsOf(nodes.slice(start + 1, end))) {
    const [head, body] = split(definition, /^as$/);
    const [[name, names], query] = [head.nodes, body?.nodes[0]?.children];
    if (!name || !query) continue;
    const define = (relation: Relation): void =>
      void scope.subqueries.set(nameOf(name), renamed(relation, names?.children));
    define(relationOf(query, scope, define));
  }
  return nodes.slice(end);
}

function renamed(relation: Relation, names: Node[] | undefined): Relation {
  if (!names) return relation;
  const columns = itemsOf(names).map(([name = { word: '' }], i) => ({
    name: nameOf(name),
    term: (relation.other ? undefined : relation.columns[i]?.term) ?? UNKNOWN,
  }));
  return { columns };
}

function branchOf(nodes: Node[], outer: Scope): Relation {
  const scope = new Scope(outer.statement, outer);
  const [start, ...clauses] = split(nodes, CLAUSES);
  const bodyOf = (word: string): Node[] => clauses.find((it) => it.word === word)?.nodes ?? [];
  // UPDATE may also stand in `ON DUPLICATE KEY UPDATE` and in `FOR UPDATE`, but then no SET follows it.
  const update = clauses.findIndex(
    (it, i) => it.word === 'update' && clauses[i + 1]?.word === 'set',
  );
  const tables = update < 0 ? bodyOf('from') : clauses.splice(update, 1)[0].nodes;
  // In `DELETE FROM a USING a JOIN b`, the tables follow USING.
  const using = tables.findIndex((it, i) => it.word === 'using' && !tables[i + 1]?.children);
  addSources(tables.slice(using + 1), scope);
  if (update >= 0) addSources(bodyOf('from'), scope);
  const inner = nodes[0]?.word === '(' && nodes[0].children;
  if (!inner) termOf(start.nodes, scope);
  let relation = inner ? relationOf(inner, scope) : selectedBy(bodyOf('select'), scope);
  scope.selected = relation.columns;
  for (const { word, nodes: body } of clauses) {
    const grouped = word === 'having' && bodyOf('group').map(nameOf);
    const isHidden = (name: string): boolean =>
      !grouped || (grouped.includes(name) && scope.stored(name).length > 0);
    scope.preferred = scope.selected.filter(({ name }) => !isHidden(name));
    // A column takes digits and numbers alike, so an assignment is no comparison.
    const isAssignment = word === 'set' || word === 'update';
    if (word === 'values') relation = rowsOf(body, scope);
    else if (word === 'returning') relation = returnedBy(body, bodyOf('into'), scope);
    else if (isAssignment) for (const item of itemsOf(body)) termOf(item.slice(2), scope);
    else if (word !== 'select' && word !== 'from') termOf(body, scope);
  }
  return relation;
}

/** An insert returns the rows of its target, whatever other tables it reads. */
function returnedBy(nodes: Node[], target: Node[], outer: Scope): Relation {
  if (target.length === 0) return selectedBy(nodes, outer);
  const scope = new Scope(outer.statement, outer);
  addSources(target.slice(0, target[1]?.word === 'as' ? 3 : 1), scope);
  return selectedBy(nodes, scope);
}

function rowsOf(nodes: Node[], scope: Scope): Relation {
  const rows = itemsOf(nodes).map(([row]) => ({
    columns: itemsOf(row?.children ?? []).map((item, i) => ({
      name: `column_${i}`,
      term: termOf(item, scope),
    })),
  }));
  return unionOf(rows);
}

function selectedBy(nodes: Node[], scope: Scope): Relation {
  const columns: Column[] = [];
  let other: Relation['other'];
  for (const item of itemsOf(nodes)) {
    const [last, before] = [item.at(-1), item.at(-2)];
    if (last?.word.endsWith('*')) {
      const qualifier = last.parts && nameOf(last);
      const sources = scope.sources.filter(({ alias }) => !qualifier || alias === qualifier);
      columns.push(...sources.flatMap((source) => source.columns));
      other ??= sources.find((source) => source.other)?.other;
    } else if (last) {
      const hasAlias = isOperand(before) && isOperand(last) && !last.children;
      const end = hasAlias ? (before!.word === 'as' ? -2 : -1) : undefined;
      const name = hasAlias || item.length === 1 ? nameOf(last) : '';
      columns.push({ name, term: termOf(item.slice(0, end), scope) });
    }
  }
  return { columns, other };
}

function addSources(nodes: Node[], scope: Scope): void {
  for (const join of split(nodes, JOINS)) {
    const kept = join.nodes.filter(({ word }) => !JOIN_KIND.test(word));
    const [source, condition] = split(kept, /^(on|using)$/);
    const [table, ...rest] = source.nodes.filter(({ word }) => word !== 'as');
    if (!table) continue;
    if (table.children && !isQuery(table.children)) {
      addSources(table.children, scope);
    } else {
      // In `JSON_TABLE(…) j`, the alias follows the arguments.
      const [alias, names] = rest[0]?.children ? rest.slice(1) : rest;
      const hasAlias = alias && !HINT.test(alias.word);
      const relation = sourceOf(table, rest[0]?.children, nameOf(alias ?? table), scope);
      scope.sources.push({
        ...renamed(relation, hasAlias ? names?.children : undefined),
        alias: nameOf(hasAlias ? alias : table),
      });
    }
    if (condition?.word === 'on') termOf(condition.nodes, scope);
    else for (const node of condition?.nodes[0]?.children ?? []) joinOn(nameOf(node), scope);
  }
  if (!nodes.some(({ word }) => word === 'natural')) return;
  for (const { name } of scope.sources.flatMap(({ columns }) => columns)) joinOn(name, scope);
}

/** A subquery, a table, or a function with its `args`. `unnest()` names its columns after its `alias`. */
function sourceOf(node: Node, args: Node[] | undefined, alias: string, scope: Scope): Relation {
  if (node.children) return relationOf(node.children, scope);
  if (node.word !== 'unnest' || !args) return scope.table(node);
  return {
    columns: itemsOf(args).map((list) => ({ name: alias, term: anyOf([termOf(list, scope)]) })),
  };
}

function joinOn(name: string, scope: Scope): void {
  const [first, ...others] = scope.stored(name);
  for (const { term } of others) scope.needs.compare(first.term, term);
}
