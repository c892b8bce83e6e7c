// How an ID is held: as a `bigint` inside a document, which the driver stores as a 64-bit integer,
// and as a string wherever the application sees it.
import { Document, Error as MongooseError, mongo, Schema, SchemaType } from 'mongoose';
import { readId } from '../../layout/id.js';
import { isRecord } from '../../problems.js';

const TYPE_NAME = 'Snowflake';

/** MongoDB's integers are signed. */
export const STORED_BITS = 63;

/** What Mongoose's own types call to let a populated document stand in for its ID. */
interface References {
  _isRef(type: SchemaType, value: unknown, owner?: Document, init?: boolean): boolean;
  _castRef(value: unknown, owner?: Document, init?: boolean): unknown;
}

/** Mongoose's `BigInt` would take `'0x10'`, `''` and a rounded number, and no populated document. */
class SnowflakeType extends Schema.Types.BigInt {
  static override schemaName = TYPE_NAME as 'BigInt';

  override cast(value: unknown, owner?: Document, init?: boolean): unknown {
    if (value === null || value === undefined) return value;
    if (isRecord(value) && !('_bsontype' in value) && !('unsigned' in value)) {
      if ((SchemaType as unknown as References)._isRef(this, value, owner, init)) {
        return (this as unknown as References)._castRef(value, owner, init);
      }
      value = value._id ?? value;
    }
    try {
      // The driver reads a stored integer of up to 2^53, inclusive, as a number.
      return readId(init ? asText(value) : value, STORED_BITS);
    } catch (error) {
      throw new MongooseError.CastError(TYPE_NAME, value, this.path, error as Error, this);
    }
  }
}

/** The definition of a path that holds one ID, or a list of them. */
export function idDefinition(list: boolean, reference: object): object {
  Object.assign(Schema.Types, { [TYPE_NAME]: SnowflakeType });
  const id = { type: TYPE_NAME, get: asText, ...reference };
  return { ...(list ? { type: [id] } : id), transform: serialize };
}

/** The type of the IDs in this path, if `@SnowflakeProp()` made it. */
export function idTypeOf(path: SchemaType): SchemaType | undefined {
  const type = path.instance === 'Array' ? path.getEmbeddedSchemaType() : path;
  return type instanceof SnowflakeType ? type : undefined;
}

/** A stored ID as a string, in whichever form the driver gave it. Anything else stays as it is. */
export function asText(value: unknown): unknown {
  const isInteger = typeof value === 'bigint' || typeof value === 'number';
  return isInteger || mongo.Long.isLong(value) ? String(value) : value;
}

/**
 * A path's `transform` is given a populated document as it is, with no word of whether `toJSON` or
 * `toObject` was called, or with what. Mongoose has just converted it, so that result is kept.
 */
const converted = new WeakMap<Document, unknown>();

export function keepConversions(prototype: Document): void {
  for (const method of ['toJSON', 'toObject'] as const) {
    const convert = prototype[method] as (this: Document, options?: object) => unknown;
    Object.assign(prototype, {
      [method](this: Document, options?: object): unknown {
        const result = convert.call(this, options);
        if (isRecord(options)) converted.set(this, result);
        return result;
      },
    });
  }
}

function serialize(value: unknown): unknown {
  if (Array.isArray(value)) return Array.from(value, serialize);
  return asText(value instanceof Document ? (converted.get(value) ?? value) : value);
}

/** `lines.id(id)` compares `id`, once it is cast, with the `get('_id')` of each subdocument. */
export function allowLookupById(list: SchemaType): void {
  const key: SchemaType | undefined = list.schema?.path('_id');
  if (!(list instanceof Schema.Types.DocumentArray) || !(key instanceof SnowflakeType)) return;
  const { prototype } = list.Constructor as unknown as typeof Document;
  prototype.get = function (this: Document, ...args: [string, unknown?, unknown?]): unknown {
    if (args.length === 1 && args[0] === '_id') args.push(undefined, { getters: false });
    return Document.prototype.get.apply(this, args);
  };
}
