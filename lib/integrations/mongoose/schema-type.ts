// How an ID is held: as a `bigint` inside a document, which the driver stores as a 64-bit integer,
// and as a string wherever the application sees it.
import { Document, Error as MongooseError, Schema, type SchemaType } from 'mongoose';
import { isRecord } from '../../problems.js';
import { bigIntType, castPopulated, isPopulated, itemTypeOf } from './internals.js';
import { asItem, viewOfIds } from './lists.js';
import { noteOldValue, ownOldValue } from './old-references.js';
import { serialize } from './serialize.js';
import { asInteger, isExact, refuseUndefined, textOfIds, TYPE_NAME } from './stored-ids.js';
import type { Method } from './wrap.js';

/**
 * Stricter than Mongoose's `BigInt`, which accepts `'0x10'`, `''` and a rounded number. Unlike that
 * type, it also accepts a populated document.
 */
class SnowflakeType extends bigIntType() {
  static override schemaName = TYPE_NAME as 'BigInt';

  override cast(value: unknown, owner?: Document, isLoading?: boolean): unknown {
    if (value === null || value === undefined) return value;
    // A populated list makes a document of each ID that it is given. If that ID is invalid, the
    // document has a new one instead, which refers to nothing.
    if (value instanceof Document && !value.$isValid('_id')) {
      const reason = new Error('The document that it refers to has an invalid _id.');
      throw new MongooseError.CastError(TYPE_NAME, value, this.path, reason, this);
    }
    // An ObjectId has `_bsontype`, and any kind of Long has `unsigned`. Neither is a document.
    if (isRecord(value) && !('_bsontype' in value) && !('unsigned' in value)) {
      if (isPopulated(this, value, owner, isLoading)) {
        return castPopulated(this, value, owner, isLoading);
      }
      if (!isLoading) value = value._id ?? value;
    }
    if (!isLoading)
      return ownOldValue(owner, value, this.path) ?? asItem(asInteger(value, this.path, this));
    try {
      const isStoredInteger = typeof value === 'number' && isExact(value);
      return asInteger(isStoredInteger ? String(value) : value, this.path, this);
    } catch (error) {
      // With a rounded key, as hydrate() can be given, save() would write to another document.
      if (typeof value === 'number' && this.path === '_id') {
        owner?.invalidate(this.path, error as Error);
      }
      // Mongoose would drop a stored value that it cannot cast, such as an old ObjectId.
      noteOldValue(owner, value, this.path);
      return value;
    }
  }
}

/** Makes a path of Mongoose's own `BigInt` type keep a stored value that it cannot cast. */
export function keepStoredValues(path: SchemaType): void {
  if (path.instance !== 'BigInt' || path instanceof SnowflakeType) return;
  const cast = path.cast.bind(path);
  path.cast = (value: unknown, owner?: Document, isLoading?: boolean) => {
    try {
      return cast(value, owner, isLoading);
    } catch (error) {
      if (isLoading) return value;
      throw error;
    }
  };
}

/** Mongoose runs no getter for a validator, which would compare a bigint with strings. */
export function validateText(path: SchemaType): void {
  for (const rule of path.validators) {
    const validator = rule.validator as Method;
    if (rule.type === 'required' || typeof validator !== 'function' || takeText.has(validator))
      continue;
    rule.validator = function (this: unknown, ids: unknown, ...rest: unknown[]) {
      return validator.call(this, textOfIds(ids), ...rest) as boolean;
    };
    takeText.add(rule.validator);
  }
}

const takeText = new WeakSet<object>();

/** The definition of a path that holds one ID, or a list of them. */
export function idDefinition(name: string, list: boolean, reference: object): object {
  Object.assign(Schema.Types, { [TYPE_NAME]: SnowflakeType });
  const id = { type: TYPE_NAME, get: textOfIds, ...reference };
  // Mongoose would store `null` for each item of `list.map((reference) => reference._id)`.
  function set(this: unknown, item: unknown): unknown {
    // A query also calls this if the whole list is `undefined`.
    return this instanceof Document ? refuseUndefined(item, name) : item;
  }
  return { ...(list ? { type: [{ ...id, set }], get: viewOfIds } : id), transform: serialize };
}

/** The type of the IDs in this path, if `@SnowflakeProp()` made it. */
export function idTypeOf(path: SchemaType): SchemaType | undefined {
  const type = path.instance === 'Array' ? itemTypeOf(path) : path;
  return type instanceof SnowflakeType ? type : undefined;
}
