import type { DecodedSnowflake } from './decode.js';
import type { IdStructure } from './id-structure.js';
import { MAX_TIME } from './instant.js';

const ZERO = 48;
/** 10 ** 18, in wrapping 32-bit arithmetic. */
const QUINTILLION = Math.imul(1e9, 1e9);

/** The value of the nine characters before `end`, or of as many as there are; -1 unless all are digits. */
function nineDigits(text: string, end: number): number {
  let value = 0;
  for (let i = end > 9 ? end - 9 : 0; i < end; i++) {
    const digit = text.charCodeAt(i) - ZERO;
    if (digit >>> 0 > 9) return -1;
    value = (Math.imul(value, 10) + digit) | 0;
  }
  return value;
}

/** Each call gives what the plain one in decode.ts gives, or `undefined` to leave the answer to it. */
export interface FastDecoder {
  timestampOf(this: void, value: unknown): number | undefined;
  decode(this: void, value: unknown): DecodedSnowflake | undefined;
}

/**
 * A decoder without BigInt for the common case: valid decimal text of a layout that has at most 64
 * bits, the timestamp on top, and all other fields in the low 30.
 */
export function fastDecoder(structure: IdStructure): FastDecoder {
  const { timestamp: top, epoch, tickMs } = structure;
  if (top !== structure.fields[0] || top.shift > 30 || top.bits > 52 || structure.bits > 64) {
    return { timestampOf: () => undefined, decode: () => undefined };
  }
  const tickShift = top.shift;
  const ticksPerHigh = 2 ** (32 - tickShift);
  const lastTick = Math.min(2 ** top.bits - 1, structure.tickAt(MAX_TIME));
  const sequenceShift = structure.sequence.shift;
  const sequenceMask = (1 << structure.sequence.bits) - 1;
  const constantMask = structure.constants.reduce(
    (mask, { bits, shift }) => mask | (((1 << bits) - 1) << shift),
    0,
  );
  const constantBits = Number(structure.pack(0, 0, 0));
  const named = structure.fields
    .filter((field) => field !== top && field !== structure.sequence)
    .map(({ name, bits, shift, value }) => ({
      name,
      bits,
      shift,
      mask: (1 << bits) - 1,
      isNode: value === undefined,
    }));

  /** The low 32 bits of the ID that `timestampOf` read last. */
  let low = 0;

  function timestampOf(text: unknown): number | undefined {
    if (typeof text !== 'string' || text.length === 0 || text.length > 20) return undefined;
    const units = nineDigits(text, text.length);
    const billions = nineDigits(text, text.length - 9);
    const quintillions = nineDigits(text, text.length - 18);
    if ((units | billions | quintillions) < 0 || text.charCodeAt(0) === ZERO) return undefined;

    // The low half is the sum of the three in wrapping 32-bit arithmetic. The same sum in a double
    // is off by some thousands at most, far too little to disturb the high half once it is rounded.
    low = (Math.imul(quintillions, QUINTILLION) + Math.imul(billions, 1e9) + units) | 0;
    const whole = quintillions * 1e18 + billions * 1e9 + units;
    const high = Math.floor((whole - (low >>> 0)) * 2 ** -32 + 0.5);
    const tick = high * ticksPerHigh + (low >>> tickShift);
    if (tick > lastTick || (low & constantMask) !== constantBits) return undefined;
    return epoch + tick * tickMs;
  }

  function decode(text: unknown): DecodedSnowflake | undefined {
    const timestamp = timestampOf(text);
    if (timestamp === undefined) return undefined;
    const fields: Record<string, number> = {};
    let node = 0;
    for (let i = 0; i < named.length; i++) {
      const { name, bits, shift, mask, isNode } = named[i];
      const value = (low >> shift) & mask;
      if (isNode) node = (node << bits) | value;
      // The branches do the same, but V8 is five times faster at a store that always has one key.
      if (i === 0) fields[name] = value;
      else if (i === 1) fields[name] = value;
      else fields[name] = value;
    }
    const sequence = (low >> sequenceShift) & sequenceMask;
    return { id: text as string, timestamp, date: new Date(timestamp), node, sequence, fields };
  }

  return { timestampOf, decode };
}
