import { MAX_TIME } from './instant.js';
import type { DecodedSnowflake } from './layout.js';
import { countValues, type PlacedField, type Shape } from './shape.js';

const ZERO = 48;
/** 10 ** 18, in wrapping 32-bit arithmetic. */
const QUINTILLION = Math.imul(1e9, 1e9);

/** Cuts one field out of an ID that is held as two 32-bit halves. */
class Cut {
  readonly name: string;
  readonly constant: number | undefined;
  /** What one step of this field adds to the packed node. */
  readonly nodeWeight: number;
  private readonly shift: number;
  private readonly highMask: number;
  private readonly lowMask: number;
  private readonly scale: number;

  constructor(field: PlacedField, { nodeFields }: Shape) {
    const mask = ((1n << BigInt(field.bits)) - 1n) << BigInt(field.shift);
    const below = nodeFields.filter(({ shift }) => shift < field.shift);
    this.name = field.name;
    this.constant = field.value;
    this.nodeWeight = nodeFields.includes(field) ? countValues(below) : 0;
    this.shift = field.shift;
    this.highMask = Number(mask >> 32n) | 0;
    this.lowMask = Number(BigInt.asIntN(32, mask));
    this.scale = 2 ** -field.shift;
  }

  of(high: number, low: number): number {
    if (this.highMask === 0) return (low & this.lowMask) >>> this.shift;
    return (((high & this.highMask) >>> 0) * 2 ** 32 + ((low & this.lowMask) >>> 0)) * this.scale;
  }
}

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

/**
 * A decoder without BigInt for the common case: decimal text of the current version of a layout
 * with a timestamp and at most 64 bits. For all else, valid or not, it returns `undefined` and
 * leaves the answer to the plain `decode`.
 */
export function fastDecoder(shape: Shape): (text: unknown) => DecodedSnowflake | undefined {
  if (!shape.timestamp || shape.timestamp.bits > 53 || shape.bits > 64) return () => undefined;
  const { epoch, tickMs } = shape;
  const tick = new Cut(shape.timestamp, shape);
  const sequence = new Cut(shape.sequence, shape);
  const constants = shape.constants.map((field) => new Cut(field, shape));
  const [first, second, ...rest] = shape.fields
    .filter((field) => field !== shape.timestamp && field !== shape.sequence)
    .map((field) => new Cut(field, shape));
  const limit = 2 ** shape.bits;

  return (text) => {
    if (typeof text !== 'string' || text.length === 0 || text.length > 20) return undefined;
    const units = nineDigits(text, text.length);
    const billions = nineDigits(text, text.length - 9);
    const quintillions = nineDigits(text, text.length - 18);
    if ((units | billions | quintillions) < 0 || text.charCodeAt(0) === ZERO) return undefined;

    // The low half is the sum of the three in wrapping 32-bit arithmetic. The same sum in a double
    // is off by some thousands at most, far too little to disturb the high half once it is rounded.
    const low = (Math.imul(quintillions, QUINTILLION) + Math.imul(billions, 1e9) + units) >>> 0;
    const high = Math.floor((quintillions * 1e18 + billions * 1e9 + units - low) * 2 ** -32 + 0.5);
    if (high * 2 ** 32 >= limit || low >= limit) return undefined;

    for (let i = 0; i < constants.length; i++) {
      if (constants[i].of(high, low) !== constants[i].constant) return undefined;
    }
    // V8 is five times faster at a store that always has the same key, so two get a line each.
    const fields: Record<string, number> = {};
    let node = 0;
    if (first !== undefined) node += (fields[first.name] = first.of(high, low)) * first.nodeWeight;
    if (second !== undefined)
      node += (fields[second.name] = second.of(high, low)) * second.nodeWeight;
    for (let i = 0; i < rest.length; i++) {
      node += (fields[rest[i].name] = rest[i].of(high, low)) * rest[i].nodeWeight;
    }
    const timestamp = epoch + tick.of(high, low) * tickMs;
    if (timestamp > MAX_TIME) return undefined;
    const date = new Date(timestamp);
    return { id: text, timestamp, date, node, sequence: sequence.of(high, low), fields };
  };
}
