// An ObjectId has an `_id`, which is itself, but a string has none. So `post.author._id` is `undefined`,
// which Mongoose sends as `null` or leaves out. This refuses it in conditions and in lists.
import { DIGITS, ID, isPlain, shapeAt, VALUE_OPERATORS, type Shape } from './shapes.js';
import { refuseUndefined } from './stored-ids.js';

/** A range is left out, since a first page often has no cursor. */
const MATCHES = /^\$(eq|ne|in|nin|all|not|elemMatch|and|or|nor)$/;
const ITEM_OF_LIST = /\.(\d+|\$|\$\[\w*\])$/;

/** For one condition of a filter. */
export function checkCondition(shape: Shape, value: unknown, path: string, isWrite = false): void {
  if (path !== '_id' || isWrite || !isOptionalKey(value)) checkMatch(shape, value, path);
}

/** Mongoose promises `null` for `findById(undefined)`, and a search for duplicates may have no key to leave out. */
function isOptionalKey(condition: unknown): boolean {
  if (!isPlain(condition)) return condition === undefined;
  const { $in, $nin } = condition;
  const isAllMissing =
    Array.isArray($nin) && $nin.length > 0 && $nin.every((id) => id === undefined);
  return !isAllMissing && !(Array.isArray($in) && $in.includes(undefined));
}

function checkMatch(shape: Shape, value: unknown, path: string): void {
  if (!shape || shape === DIGITS) return;
  if (shape === ID) refuseUndefined(value, path);
  if (isPlain(value)) {
    for (const [key, item] of Object.entries(value)) {
      if (MATCHES.test(key)) checkMatch(shape, item, path);
      else if (key[0] !== '$') checkMatch(shapeAt(shape, key), item, `${path}.${key}`);
    }
  } else if (Array.isArray(value)) {
    // In `$in: [null, undefined]`, both mean that there is no ID.
    if (!value.includes(null)) for (const item of value) checkMatch(shape, item, path);
  }
}

/** For an update, or the replacement of a document. */
export function checkUpdate(document: Shape, update: unknown): void {
  if (!isPlain(update)) return;
  for (const [key, operand] of Object.entries(update)) {
    const fields = VALUE_OPERATORS.includes(key) ? operand : { [key]: operand };
    for (const [path, value] of Object.entries(fields ?? {})) {
      const shape = shapeAt(document, path);
      const isItem = key === '$push' || key === '$addToSet' || ITEM_OF_LIST.test(path);
      if (key === '$pull') checkMatch(shape, value, path);
      else checkLists(shape, isItem ? [value] : value, path);
    }
  }
}

function checkLists(shape: Shape, value: unknown, path: string): void {
  if (!shape || shape === DIGITS) return;
  if (Array.isArray(value)) {
    value.forEach((it) => checkLists(shape, shape === ID ? refuseUndefined(it, path) : it, path));
  } else if (isPlain(value)) {
    for (const [key, item] of Object.entries(value)) {
      if (key === '$each') checkLists(shape, item, path);
      else checkLists(shapeAt(shape, key), item, `${path}.${key}`);
    }
  }
}
