import { InvalidSnowflakeError } from '../errors.js';
import { show } from '../show.js';

/** A 64-bit integer as protobuf.js and gRPC deliver it. */
interface Long {
  readonly low: number;
  readonly high: number;
  readonly unsigned: boolean;
}

/** An ID as it may come in: a canonical decimal string, a `bigint`, a safe integer or a `Long`. */
export type SnowflakeInput = string | bigint | number | Long;

const MAX_DIGITS = String(2n ** 128n).length;

/** For each width, the first number that does not fit. */
const limits: bigint[] = [];

export function invalidId(value: unknown, cause: string): InvalidSnowflakeError {
  const shown = show(isLong(value) ? fromLong(value) : value);
  return new InvalidSnowflakeError(`${shown} is not a valid ID: ${cause}.`);
}

/**
 * The number that `value` stands for. It must fit in `bits`.
 *
 * @throws InvalidSnowflakeError
 */
export function readId(value: unknown, bits = 128): bigint {
  const id = numberOrFault(value);
  if (typeof id === 'string') throw invalidId(value, id);
  if (id < 0n) throw invalidId(value, 'it is negative');
  if (id >= (limits[bits] ??= 2n ** BigInt(bits))) {
    throw invalidId(value, `it is too large for ${bits} bits`);
  }
  return id;
}

/** The number that `value` stands for, or else the text that says what is wrong with it. */
function numberOrFault(value: unknown): bigint | string {
  if (typeof value === 'bigint') return value;
  if (typeof value === 'string') return faultInText(value) ?? BigInt(value);
  if (typeof value === 'number') {
    if (Number.isSafeInteger(value)) return BigInt(value);
    if (!Number.isInteger(value)) return 'it is not a whole number';
    return 'a number this large may already have been rounded by +id, Number() or JSON.parse(), so keep the ID a string';
  }
  if (isLong(value)) return fromLong(value);
  return 'it must be a string of decimal digits';
}

/** Whether `text` is digits with no leading zero. In an ORM's insert, this loop costs less than a pattern. */
export function isDecimal(text: string): boolean {
  for (let i = 0; i < text.length; i++) {
    const digit = text.charCodeAt(i) - 48;
    if (digit < 0 || digit > 9) return false;
  }
  return text.length === 1 || (text.length > 1 && text[0] !== '0');
}

function faultInText(text: string): string | undefined {
  if (text.length > MAX_DIGITS) return `it is too long, at ${text.length} characters`;
  if (isDecimal(text)) return undefined;
  if (text === '') return 'it is empty';
  if (/^\d+$/.test(text)) return 'it has a leading zero';
  if (/^-\d+$/.test(text)) return 'it is negative';
  if (/\s/.test(text)) return 'it contains white space';
  if (/^\d+(?:[.,]\d+)?e[+-]?\d+$/i.test(text)) {
    return 'it is in scientific notation, so a spreadsheet or the like has probably rounded it';
  }
  return 'it must have only the digits 0 to 9';
}

function fromLong({ low, high, unsigned }: Long): bigint {
  return (BigInt(unsigned ? high >>> 0 : high) << 32n) + BigInt(low >>> 0);
}

function isLong(value: unknown): value is Long {
  if (typeof value !== 'object' || value === null) return false;
  const { low, high, unsigned } = value as Record<string, unknown>;
  const isInt32 = (half: unknown): boolean => typeof half === 'number' && (half | 0) === half;
  return isInt32(low) && isInt32(high) && typeof unsigned === 'boolean';
}

/**
 * Orders two IDs by value, for `sort`. As text, `'10'` would come before `'9'`.
 *
 * @throws InvalidSnowflakeError if either is not an ID.
 * @example
 * ['10', '9'].sort(compareIds); // ['9', '10']
 */
export function compareIds(a: SnowflakeInput, b: SnowflakeInput): -1 | 0 | 1 {
  const [left, right] = [readId(a), readId(b)];
  return left < right ? -1 : left > right ? 1 : 0;
}
