// Casts the IDs in a filter, for the places that Mongoose leaves out.
import { castExpression, type Scope } from './expressions.js';
import { checkCondition } from './missing-ids.js';
import {
  DIGITS,
  ID,
  isPlain,
  mapIds,
  mapValues,
  shapeAt,
  shapeWith,
  variantOf,
  type Shape,
} from './shapes.js';
import { asInteger, castIfId, integerIfId, keyOf } from './stored-ids.js';

export function castFilter(filter: unknown, given: Scope): unknown {
  if (Array.isArray(filter)) return filter.map((each) => castFilter(each, given));
  if (!isPlain(filter)) return filter;
  const document = variantOf(given.document, filter);
  const scope = document === given.document ? given : { ...given, document };
  return mapValues(filter, (value, key) => {
    if (key === '$expr') return castExpression(value, scope);
    if (key === '$and' || key === '$or' || key === '$nor') return castFilter(value, scope);
    const shape = shapeAt(scope.document, key);
    if (scope.matchesBothForms) {
      if (isIdInSome(document, key) && shape !== ID) return inBothForms(value, integerIfId);
      // A pipeline copies an ID into a Mixed value as an integer.
      if (shape === DIGITS) return inBothForms(value, integerIfLongId);
    }
    // With $type, the filter looks for text that was stored in place of an ID.
    if (scope.keepsOtherValues && isPlain(value) && value.$type === 'string') return value;
    if (!scope.keepsOtherValues) checkCondition(shape, value, key, scope.isWrite);
    return mapIds(shape, value, scope.keepsOtherValues ? castIfId : castCondition, key);
  });
}

function isIdInSome(document: Shape, path: string): boolean {
  const variants = document?.variants?.shapes.values();
  return !!variants && [...variants].some((variant) => shapeAt(variant, path) === ID);
}

/** Shorter digits could match an ordinary number. */
function integerIfLongId(value: unknown): unknown {
  return typeof value === 'string' && value.length > 16 ? integerIfId(value) : value;
}

/** For a path that holds an ID as text in some documents, and as an integer in others. */
function inBothForms(condition: unknown, toInteger: (value: unknown) => unknown): unknown {
  const both = (values: unknown[]): unknown[] => [
    ...new Set([...values, ...values.map(toInteger)]),
  ];
  if (!isPlain(condition))
    return both([condition]).length > 1 ? { $in: both([condition]) } : condition;
  const cast = { ...condition };
  for (const [one, list] of [
    ['$eq', '$in'],
    ['$ne', '$nin'],
  ]) {
    if (Array.isArray(cast[list])) cast[list] = both(cast[list]);
    else if (both([cast[one]]).length > 1) {
      cast[list] = both([cast[one]]);
      delete cast[one];
    }
  }
  return cast;
}

/** An ObjectId or a pattern stays, so that a pipeline can find old values that are not IDs. */
function castCondition(value: unknown, path: string): unknown {
  const key = keyOf(value);
  return typeof key === 'object' ? key : asInteger(key, path);
}

/** Each `$[name]` in an update, with the path of the list whose items it picks. */
export function arrayFilterPaths(update: unknown): [name: string, list: string][] {
  const fields = isPlain(update) ? [update, ...Object.values(update).filter(isPlain)] : [];
  return fields
    .flatMap((each) => Object.keys(each))
    .flatMap((path) => [...path.matchAll(/\.\$\[(\w+)\]/g)])
    .map(({ 1: name, input, index }) => [name, input.slice(0, index)]);
}

/** The shape that the `arrayFilters` of an update see. */
export function pickedItemsOf(update: unknown, document: Shape): Shape {
  return shapeWith(arrayFilterPaths(update).map(([name, list]) => [name, shapeAt(document, list)]));
}

/** Mongoose 8 does not cast these in a `bulkWrite`. */
export function castArrayFilters(filters: unknown, update: unknown, scope: Scope): unknown {
  return castFilter(filters, { ...scope, document: pickedItemsOf(update, scope.document) });
}
