// One ID in its two forms: the 64-bit integer that MongoDB stores, and the string that code sees.
import { Document, Error as MongooseError, mongo, type SchemaType } from 'mongoose';
import { isDecimal, readId } from '../../layout/id.js';
import { mayBeRounded } from '../../nest/id-values.js';
import { isRecord } from '../../problems.js';

const { Long } = mongo;

export const TYPE_NAME = 'Snowflake';

/** MongoDB's 64-bit integers are signed, which leaves 63 bits for an ID. */
export const STORED_BITS = 63;

export const isObjectId = (value: unknown): boolean =>
  isRecord(value) && value._bsontype === 'ObjectId';

/** @throws CastError that names `path`, if `value` is not exactly one ID. */
export function asInteger(value: unknown, path: string, type?: SchemaType): bigint {
  try {
    return readId(value, STORED_BITS);
  } catch (error) {
    const refusal = new MongooseError.CastError(TYPE_NAME, value, path, error as Error, type);
    throw withFixedMessage(refusal, adviceOn(value) ?? (error as Error).message);
  }
}

/** A query would rewrite the message, with only the name of the cause. */
export function withFixedMessage(refusal: MongooseError.CastError, cause: string): Error {
  const message = `Cast to ${TYPE_NAME} failed at path "${refusal.path}". ${cause}`;
  return Object.defineProperty(refusal, 'message', { get: () => message, set() {} });
}

function adviceOn(value: unknown): string | undefined {
  if (isObjectId(value))
    return `${String(value)} is an old ObjectId, which cannot be queried, populated or newly stored there. Give that document a new ID, or reach it through Model.collection.`;
  if (Array.isArray(value))
    return 'An array is not an ID. If the property is a list, give @SnowflakeProp() the option { array: true }.';
  if (value !== undefined) return undefined;
  return 'The ID is undefined. A reference that is not populated is a string, and has no _id. If the ID is optional, leave out that part of the call, or write null.';
}

/** @throws CastError that names `path`. */
export function refuseUndefined(value: unknown, path: string): unknown {
  return value === undefined ? asInteger(value, path) : value;
}

/** The integer for text that is exactly one ID. Anything else stays as it is. */
export function integerIfId(value: unknown): unknown {
  const isId = typeof value === 'string' && value.length <= 19 && isDecimal(value);
  return isId && BigInt(value) >> BigInt(STORED_BITS) === 0n ? BigInt(value) : value;
}

/** As `integerIfId`, but it refuses a number that may have been rounded. */
export function castIfId(value: unknown, path: string): unknown {
  return mayBeRounded(value) ? asInteger(value, path) : integerIfId(value);
}

/** A document may stand in the place of its ID. */
export function keyOf(value: unknown): unknown {
  return value instanceof Document ? value._id : value;
}

/** For a value that will be stored as an ID. */
export function castId(value: unknown, path: string): bigint {
  return asInteger(keyOf(value), path);
}

/** Whether a number from the driver is an exact integer. It gives numbers up to 2^53 inclusive. */
export function isExact(value: number): boolean {
  return Number.isInteger(value) && Math.abs(value) <= 2 ** 53;
}

/** A stored ID as a string, in whichever form the driver gave it. Anything else stays as it is. */
export function asText(value: unknown): unknown {
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'number') return isExact(value) ? String(value) : value;
  return Long.isLong(value) ? textOfLong(value) : value;
}

export const isLong = (value: unknown): value is mongo.Long => value?.constructor === Long;

const bytes = new DataView(new ArrayBuffer(8));
/** Neighbouring documents often share a reference, and comparing is much faster than converting. */
const last = { high: 0, low: 0, text: '0' };

/** As `long.toString()`, which is slow because it divides step by step. */
export function textOfLong(long: mongo.Long): string {
  const { high, low } = long;
  if (high < 0) return long.toString();
  if (high === last.high && low === last.low) return last.text;
  bytes.setInt32(0, (last.high = high));
  bytes.setInt32(4, (last.low = low));
  return (last.text = bytes.getBigInt64(0).toString());
}

/** As `asText`, for one ID or a list. Even a getter can be given a list, as by `get('lines.product')`. */
export function textOfIds(value: unknown): unknown {
  if (isLong(value)) return textOfLong(value);
  return Array.isArray(value) ? [...value].map(textOfIds) : asText(value);
}
