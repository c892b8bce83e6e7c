// Follows IDs through an aggregation expression, and casts the constants that meet one.
import { SnowflakeConfigError } from '../../errors.js';
import { isDigits } from '../../nest/id-values.js';
import type { Data } from './internals.js';
import {
  anyOf,
  DIGITS,
  ID,
  isPlain,
  mapIds,
  mapValues,
  shapeAt,
  shapeWith,
  type Shape,
} from './shapes.js';
import { asInteger, castId, castIfId } from './stored-ids.js';

export interface Scope {
  readonly document: Shape;
  /** `constant` is set if the variable is text or a list of texts, which may yet meet an ID. */
  readonly variables: ReadonlyMap<string, { shape: Shape; constant?: unknown }>;
  /** For the driver's own calls, which may use a value that is no ID where the schema has one. */
  readonly keepsOtherValues?: boolean;
  /** Set for a filter that goes straight to the server, and that the application never sees again. */
  readonly matchesBothForms?: boolean;
  /** Set for the filter of a call that changes or deletes documents. */
  readonly isWrite?: boolean;
}

/** The operators that compare their operands with each other. */
const COMPARES = /^\$(eq|ne|gte?|lte?|cmp|in|setEquals|setIsSubset|indexOfArray)$/;

/** For each operator that hands on its operands, the ones that can become its result. */
const RESULTS = new Map<string, 'all' | string[]>(
  (
    [
      ['all', 'ifNull first last min max push addToSet mergeObjects toLong'],
      ['all', 'concatArrays reverseArray setUnion setIntersection setDifference'],
      [['0'], 'arrayElemAt slice'],
      [['1', '2', 'then', 'else'], 'cond'],
      [['branches', 'default'], 'switch'],
      [['input'], 'filter sortArray firstN lastN minN maxN'],
      [['output', 'default'], 'top bottom topN bottomN shift'],
      [['in', 'initialValue'], 'map reduce let'],
    ] as ['all' | string[], string][]
  ).flatMap(([operands, names]) => names.split(' ').map((name) => [`$${name}`, operands] as const)),
);

export const isPath = (value: unknown): value is string =>
  typeof value === 'string' && value[0] === '$';

function operatorOf(expression: Data): string | undefined {
  const [name] = Object.keys(expression);
  return isPath(name) ? name : undefined;
}

/** Maps each operand of an operator. `isResult` tells whether it can become the operator's result. */
function mapOperands(
  operator: string,
  operands: unknown,
  map: (operand: unknown, isResult: boolean, name: string) => unknown,
): unknown {
  const results = RESULTS.get(operator) ?? [];
  const visit = (operand: unknown, name: string): unknown => {
    if (operator === '$switch' && name === 'branches' && Array.isArray(operand)) {
      return operand.map((branch) => mapOperands('$cond', branch, map));
    }
    return map(operand, results === 'all' || results.includes(name), name);
  };
  if (Array.isArray(operands)) return operands.map((operand, i) => visit(operand, `${i}`));
  const areNamed = results !== 'all' && isPlain(operands) && !operatorOf(operands);
  return areNamed ? mapValues(operands, visit) : visit(operands, '0');
}

/** `scope`, with the variables of a `let` or a `$let` added. */
export function withVariables(scope: Scope, definitions: unknown): Scope {
  const variables = new Map(scope.variables);
  for (const [name, value] of Object.entries(isPlain(definitions) ? definitions : {})) {
    const isConstant = [value].flat().every((item) => typeof item !== 'object' && !isPath(item));
    variables.set(name, { shape: resultOf(value, scope), ...(isConstant && { constant: value }) });
  }
  return { ...scope, variables };
}

/** The scope of the operand `name`. Some operators define variables for their `in` or `cond`. */
function scopeOf(operator: string, operands: unknown, name: string, scope: Scope): Scope {
  if (!isPlain(operands) || (name !== 'in' && name !== 'cond')) return scope;
  if (operator === '$let') return withVariables(scope, operands.vars);
  const variables = new Map(scope.variables);
  const item = typeof operands.as === 'string' ? operands.as : 'this';
  variables.set(item, { shape: resultOf(operands.input, scope) });
  if (operator === '$reduce') {
    variables.set('value', { shape: resultOf(operands.initialValue, scope) });
  }
  return { ...scope, variables };
}

/** Where the result of an expression holds IDs. */
export function resultOf(expression: unknown, scope: Scope): Shape {
  if (isPath(expression)) {
    if (expression[1] !== '$') return shapeAt(scope.document, expression.slice(1));
    const [name, ...steps] = expression.slice(2).split('.');
    const isDocument = name === 'ROOT' || name === 'CURRENT';
    return steps.reduce(shapeAt, isDocument ? scope.document : scope.variables.get(name)?.shape);
  }
  if (Array.isArray(expression)) return anyOf(expression.map((item) => resultOf(item, scope)));
  if (!isPlain(expression)) return isDigits(expression) ? DIGITS : undefined;
  const operator = operatorOf(expression);
  if (!operator) {
    const fields = Object.entries(expression);
    return shapeWith(fields.map(([name, value]) => [name, resultOf(value, scope)]));
  }
  const operands = expression[operator];
  if (operator === '$literal') return [operands].flat().some(isDigits) ? DIGITS : undefined;
  if (operator === '$toLong') return resultOf(operands, scope) === ID ? ID : undefined;
  if (operator === '$getField') {
    const { field, input = '$$CURRENT' } = isPlain(operands) ? operands : { field: operands };
    return typeof field === 'string' ? shapeAt(resultOf(input, scope), field) : undefined;
  }
  const results: Shape[] = [];
  mapOperands(operator, operands, (operand, isResult, name) => {
    if (isResult) results.push(resultOf(operand, scopeOf(operator, operands, name, scope)));
  });
  return anyOf(results);
}

/** What is known of the place that an expression's result goes to. */
export interface Target {
  readonly shape: Shape;
  readonly path: string;
  /** Whether the result is stored there. If so, only an ID will do in the place of an ID. */
  readonly isStored?: boolean;
}

/** A copy of the expression, with an integer for each constant that meets an ID. */
export function castExpression(expression: unknown, scope: Scope, target?: Target): unknown {
  if (Array.isArray(expression)) return expression.map((e) => castExpression(e, scope, target));
  if (isPath(expression)) {
    const constant = expression[1] === '$' && scope.variables.get(expression.slice(2))?.constant;
    if (constant && target?.shape === ID) return castConstant(constant, scope, target);
    return castOnServer(expression, scope, target);
  }
  if (!isPlain(expression)) return castConstant(expression, scope, target);
  const operator = operatorOf(expression);
  if (!operator) {
    // An object is never an ID, so let the cast say that.
    if (target?.shape === ID && target.isStored) return asInteger(expression._id, target.path);
    return mapValues(expression, (value, path) =>
      castExpression(value, scope, { ...target, shape: shapeAt(target?.shape, path), path }),
    );
  }
  const operands = expression[operator];
  if (operator === '$literal') return { $literal: castConstant(operands, scope, target) };
  if (!scope.keepsOtherValues) refuseDate(operator, operands, scope);
  const compares = COMPARES.test(operator);
  const shape = compares ? resultOf(operands, scope) : resultOf(expression, scope);
  const shared = !compares && target?.shape ? target : { shape, path: operator };
  const cast = mapOperands(operator, operands, (operand, isResult, name) => {
    // The operands of $indexOfArray after the second are positions.
    const meetsIds = compares ? operator !== '$indexOfArray' || Number(name) < 2 : isResult;
    const inner = scopeOf(operator, operands, name, scope);
    return castExpression(operand, inner, meetsIds ? shared : undefined);
  });
  const result = { ...expression, [operator]: cast };
  const meansText = scope.keepsOtherValues && operator === '$toString';
  return RESULTS.has(operator) || meansText ? result : castOnServer(result, scope, target);
}

/** MongoDB reads the time of an ObjectId, but would take an ID for a count of milliseconds. */
function refuseDate(operator: string, operands: unknown, scope: Scope): void {
  const converts =
    operator === '$convert' && isPlain(operands) && [9, 'date'].includes(operands.to as string);
  if (!converts && operator !== '$toDate') return;
  if (resultOf(converts ? operands.input : operands, scope) !== ID) return;
  throw new SnowflakeConfigError(
    `The pipeline was not run, because ${operator} would make a wrong date of an ID. Store the date in a property of its own, or decode() the ID in your code.`,
  );
}

function castConstant(value: unknown, scope: Scope, target?: Target): unknown {
  const cast = (id: unknown, path: string): unknown => {
    if (scope.keepsOtherValues) return castIfId(id, path);
    if (target?.isStored) return castId(id, path);
    // Other constants have their uses beside an ID, as in { $ifNull: ['$owner', 'nobody'] }.
    const isRounded = typeof id === 'number' && id > Number.MAX_SAFE_INTEGER;
    return isDigits(id) || isRounded ? asInteger(id, path) : id;
  };
  return mapIds(target?.shape, value, cast, target?.path);
}

/** Only the server knows the value of this expression, so it must turn text into an ID itself. */
function castOnServer(expression: unknown, scope: Scope, target?: Target): unknown {
  if (target?.shape !== ID) return expression;
  const shape = resultOf(expression, scope);
  if (shape !== DIGITS && (shape || !target.isStored)) return expression;
  const cast = (input: string): Data => {
    const $convert = { input, to: 'long', ...(!target.isStored && { onError: input }) };
    return { $cond: [{ $eq: [{ $type: input }, 'string'] }, { $convert }, input] };
  };
  const eachItem = { $map: { input: '$$id', in: cast('$$this') } };
  const body = { $cond: [{ $isArray: '$$id' }, eachItem, cast('$$id')] };
  return { $let: { vars: { id: expression }, in: body } };
}
