import { MAX_TIME } from './instant.js';
import type { DecodedSnowflake } from './layout.js';
import type { PlacedField, Shape } from './shape.js';

const TWO_32 = 2 ** 32;
const ZERO = 48;

/** Cuts one field out of an ID that is held as two 32-bit halves. */
class Cut {
  readonly name: string;
  readonly constant: number;
  readonly span: number;
  private readonly highMask: number;
  private readonly lowMask: number;
  private readonly scale: number;

  constructor({ name, bits, shift, value }: PlacedField) {
    const mask = ((1n << BigInt(bits)) - 1n) << BigInt(shift);
    this.name = name;
    this.constant = value ?? -1;
    this.span = 2 ** bits;
    this.highMask = Number(mask >> 32n) | 0;
    this.lowMask = Number(BigInt.asIntN(32, mask));
    this.scale = 2 ** -shift;
  }

  of(high: number, low: number): number {
    return (((high & this.highMask) >>> 0) * TWO_32 + ((low & this.lowMask) >>> 0)) * this.scale;
  }
}

/**
 * A decoder without BigInt for the common case: decimal text of the current version of a layout
 * with a timestamp and at most 64 bits. For all else, valid or not, it returns `undefined` and
 * leaves the answer to the plain `decode`.
 */
export function fastDecoder(shape: Shape): (text: unknown) => DecodedSnowflake | undefined {
  if (!shape.timestamp || shape.timestamp.bits > 53 || shape.bits > 64) return () => undefined;
  const { epoch, tickMs } = shape;
  const tick = new Cut(shape.timestamp);
  const sequence = new Cut(shape.sequence);
  const named = shape.fields
    .filter((field) => field !== shape.timestamp && field !== shape.sequence)
    .map((field) => new Cut(field));
  const limit = 2 ** shape.bits;

  return (text) => {
    if (typeof text !== 'string' || text.length === 0 || text.length > 20) return undefined;
    if (text.charCodeAt(0) === ZERO) return undefined;

    // The ID is billions * 1e9 + units, and each of the two is exact in a double.
    let billions = 0;
    let units = 0;
    for (let i = 0, split = text.length - 9; i < text.length; i++) {
      const digit = text.charCodeAt(i) - ZERO;
      if (digit < 0 || digit > 9) return undefined;
      if (i < split) billions = billions * 10 + digit;
      else units = (units * 10 + digit) | 0;
    }
    // The low half is that sum in wrapping 32-bit arithmetic. The same sum in a double is off by
    // a few thousand at most, far too little to disturb the high half once that is rounded.
    const low = (Math.imul(billions, 1e9) + units) >>> 0;
    const high = Math.round((billions * 1e9 + units - low) / TWO_32);
    if (high * TWO_32 >= limit || low >= limit) return undefined;

    const fields: Record<string, number> = {};
    let node = 0;
    for (let i = 0; i < named.length; i++) {
      const cut = named[i];
      const value = cut.of(high, low);
      if (cut.constant < 0) node = node * cut.span + value;
      else if (cut.constant !== value) return undefined;
      fields[cut.name] = value;
    }
    const timestamp = epoch + tick.of(high, low) * tickMs;
    if (timestamp > MAX_TIME) return undefined;
    const date = new Date(timestamp);
    return { id: text, timestamp, date, node, sequence: sequence.of(high, low), fields };
  };
}
