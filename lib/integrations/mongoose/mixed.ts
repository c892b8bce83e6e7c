// A Mixed property has no schema, so nothing could turn a stored integer back into a string. An ID
// is therefore text there, also in a document or a list that is assigned to it.
import { Document } from 'mongoose';
import { freeFormNames } from '../../nest/marked-names.js';
import { allPathsIn } from './id-paths.js';
import { itemTypeOf, type AnyModel } from './internals.js';
import { isView } from './lists.js';
import { hasIds, isMixed, isPlain, mapValues, shapeOf, toText } from './shapes.js';
import { wrap } from './wrap.js';

const REFUSAL =
  'A document or a list was put inside this Mixed value, and its IDs could not be read back as strings. Put the result of its toObject() there, or assign the whole property.';

/** Tells the guard of public IDs where users may choose the keys. */
export function markFreeForm({ schema }: AnyModel): void {
  for (const path of allPathsIn(schema)) {
    if (isMixed(path) || path.instance === 'Map') freeFormNames.add(path.path.split('.').at(-1)!);
  }
}

export function keepIdsAsText(model: AnyModel): void {
  const types = allPathsIn(model.schema)
    .filter(isMixed)
    .flatMap((path) => (path.instance === 'Array' ? [path, itemTypeOf(path)!] : [path]));
  for (const type of types) {
    if (type.validators.some(({ validator }) => validator === hasNoIntegers)) continue;
    // No setter runs for a change inside the value.
    type.set(withText).validate(hasNoIntegers, REFUSAL);
  }
  if (types.length === 0) return;
  // No validator runs either, if only a path inside the value is marked.
  wrap<Document>(model.prototype, 'markModified', (mark, args, document) => {
    const path = String(args[0]);
    const isInside =
      path.includes('.') && isMixed(document.schema.path(path.replace(/\.[^.]*$/, '')));
    if (isInside && !hasNoIntegers(document.get(path))) {
      document.invalidate(path, REFUSAL);
    }
    return mark.apply(document, args);
  });
}

function hasNoIntegers(value: unknown): boolean {
  if (value instanceof Document) return !hasIds(shapeOf(value.schema));
  if (!Array.isArray(value) && !isPlain(value)) return true;
  return !isView(value) && Object.values(value).every(hasNoIntegers);
}

function withText(value: unknown): unknown {
  if (hasNoIntegers(value)) return value;
  if (value instanceof Document) return toText(shapeOf(value.schema), value.toBSON());
  return isPlain(value) ? mapValues(value, withText) : Array.from(value as unknown[], withText);
}
