// A Mixed value holds an ID as text. So before a pipeline stores its documents, the server converts each ID
// that has been copied there. Earlier stages still see integers, which they can compare and join.
import { onEachItem } from './expressions.js';
import { DIGITS, ID, shapeAt, type Shape } from './shapes.js';

/** The fields of `document` that must change before they are stored, each with its expression. */
export function textForMixed(
  destination: Shape,
  document: Shape,
  prefix = '$',
  outer: Shape[] = [],
): [name: string, expression: unknown][] {
  // A schema can contain itself.
  if (!destination || !document || destination === document || outer.includes(document)) return [];
  return [...document.fields].flatMap(([name, shape]): [string, unknown][] => {
    const stored = shapeAt(destination, name);
    const fieldsOf = (input: string): [string, unknown][] =>
      textForMixed(stored, shape, `${input}.`, [...outer, document]);
    if (name === '$*' || (shape === ID ? stored !== DIGITS : fieldsOf('').length === 0)) return [];
    const convert = (input: string): Record<string, unknown> => {
      const [type, converted] =
        shape === ID
          ? ['long', { $toString: input }]
          : ['object', { $mergeObjects: [input, Object.fromEntries(fieldsOf(input))] }];
      return { $cond: [{ $eq: [{ $type: input }, type] }, converted, input] };
    };
    return [[name, onEachItem(prefix + name, convert)]];
  });
}
