// An ObjectId has an `_id`, which is itself, but a string has none. So `post.author._id` is `undefined`,
// which Mongoose sends as `null` or leaves out. This refuses it wherever it cannot stand for an optional value.
import { DIGITS, ID, isPlain, shapeAt, VALUE_OPERATORS, type Shape } from './shapes.js';
import { refuseUndefined } from './stored-ids.js';

/** A range is left out, since a first page often has no cursor. */
const MATCHES = /^\$(eq|ne|in|nin|all|not|elemMatch|and|or|nor|each)$/;

/** For one condition of a filter. */
export function checkCondition(shape: Shape, value: unknown, path: string, isWrite = false): void {
  if (!shape || shape === DIGITS || (path === '_id' && !isWrite && isOptionalKey(value))) return;
  if (shape === ID) refuseUndefined(value, path);
  if (Array.isArray(value)) for (const item of value) checkCondition(shape, item, path, true);
  if (!isPlain(value)) return;
  for (const [key, item] of Object.entries(value)) {
    if (MATCHES.test(key)) checkCondition(shape, item, path, true);
    else if (key[0] !== '$') checkCondition(shapeAt(shape, key), item, `${path}.${key}`);
  }
}

/** Mongoose promises `null` for `findById(undefined)`, and a search for duplicates may have no key to leave out. */
function isOptionalKey(condition: unknown): boolean {
  if (!isPlain(condition)) return condition === undefined;
  const { $in, $nin } = condition;
  const isAllMissing =
    Array.isArray($nin) && $nin.length > 0 && $nin.every((id) => id === undefined);
  return !isAllMissing && !(Array.isArray($in) && $in.includes(undefined));
}

export function checkUpdate(document: Shape, update: unknown): void {
  if (!isPlain(update)) return;
  for (const [key, operand] of Object.entries(update)) {
    const fields = VALUE_OPERATORS.includes(key) ? operand : { [key]: operand };
    for (const [path, value] of Object.entries(fields ?? {})) {
      const shape = shapeAt(document, path);
      const changesList = Array.isArray(value) || key === '$push' || key === '$addToSet';
      // The operand of $pull is a condition, whereas a new subdocument may leave out a reference.
      if (key === '$pull' || (shape === ID && changesList))
        checkCondition(shape, value, path, true);
    }
  }
}
