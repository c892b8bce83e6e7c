// One ID in its two forms: the 64-bit integer that MongoDB stores, and the string that code sees.
import { Document, Error as MongooseError, mongo, type SchemaType } from 'mongoose';
import { readId } from '../../layout/id.js';

export const TYPE_NAME = 'Snowflake';

/** MongoDB's 64-bit integers are signed, which leaves 63 bits for an ID. */
export const STORED_BITS = 63;

/** @throws CastError that names `path`, if `value` is not exactly one ID. */
export function asInteger(value: unknown, path: string, type?: SchemaType): bigint {
  try {
    return readId(value, STORED_BITS);
  } catch (error) {
    const refusal = new MongooseError.CastError(TYPE_NAME, value, path, error as Error, type);
    const message = `Cast to ${TYPE_NAME} failed at path "${path}". ${(error as Error).message}`;
    // A query would rewrite the message, with only the name of the cause.
    throw Object.defineProperty(refusal, 'message', { get: () => message, set() {} });
  }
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
  return mongo.Long.isLong(value) ? textOfLong(value) : value;
}

const BILLION = 1e9;

/** As `long.toString()`, which divides step by step, but with one division. */
function textOfLong(long: mongo.Long): string {
  const { high, low } = long;
  if (high <= 0) return long.toString();
  // This is rounded, and may be off by one. The remainder is exact, since it fits in 32 bits.
  let billions = Math.floor((high * 2 ** 32 + (low >>> 0)) / BILLION);
  let rest = (low - Math.imul(billions, BILLION)) | 0;
  const carry = Math.floor(rest / BILLION);
  billions += carry;
  rest -= carry * BILLION;
  return String(billions) + String(BILLION + rest).slice(1);
}

/** As `asText`, for one ID or a list. Even a getter can be given a list, as by `get('lines.product')`. */
export function textOfIds(value: unknown): unknown {
  return Array.isArray(value) ? [...value].map(textOfIds) : asText(value);
}
