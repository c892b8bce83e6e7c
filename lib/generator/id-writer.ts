import type { Shape } from '../layout/shape.js';

const ZERO = 48;

/**
 * The fast way to write one node's IDs; `String(shape.pack(...))` is the plain way, and the two
 * must agree. Turning a BigInt into text is most of the cost of an ID. Each ID is only a little
 * above the one before, so this keeps the last one's digits and adds the difference to them.
 */
export class IdWriter {
  private readonly origin: bigint;
  private readonly tickStep: number;
  private readonly sequenceStep: number;
  private readonly bigTickStep: bigint;
  private readonly bigSequenceStep: bigint;

  /** The character codes of the last text written, and the parts that it stands for. */
  private digits: number[] = [];
  private textTick = NaN;
  private textSequence = 0;

  /** The first ID of the last tick that was asked for as a bigint. */
  private firstOfTick = 0n;
  private bigTick = NaN;

  constructor(shape: Shape, node: number) {
    this.origin = shape.pack(0, node, 0);
    this.tickStep = 2 ** (shape.timestamp?.shift ?? 0);
    this.sequenceStep = 2 ** shape.sequence.shift;
    this.bigTickStep = BigInt(this.tickStep);
    this.bigSequenceStep = BigInt(this.sequenceStep);
  }

  text(tick: number, sequence: number): string {
    const { digits } = this;
    const follows = tick === this.textTick && sequence === this.textSequence + 1;
    if (follows && this.sequenceStep === 1 && digits[digits.length - 1] < ZERO + 9) {
      this.textSequence = sequence;
      digits[digits.length - 1]++;
      return flat(digits);
    }
    return this.textAfterCarry(tick, sequence);
  }

  bigInt(tick: number, sequence: number): bigint {
    if (tick !== this.bigTick) {
      this.bigTick = tick;
      this.firstOfTick = this.origin + BigInt(tick) * this.bigTickStep;
    }
    return this.firstOfTick + BigInt(sequence) * this.bigSequenceStep;
  }

  /** For when more than the last digit changes. */
  private textAfterCarry(tick: number, sequence: number): string {
    const difference =
      (tick - this.textTick) * this.tickStep + (sequence - this.textSequence) * this.sequenceStep;
    this.textTick = tick;
    this.textSequence = sequence;
    if (difference >= 0 && difference < 2 ** 52 && this.add(difference)) return flat(this.digits);

    const text = String(this.bigInt(tick, sequence));
    this.digits.length = 0;
    for (let i = 0; i < text.length; i++) this.digits.push(text.charCodeAt(i));
    return text;
  }

  /** Adds as one does on paper, from the right. False if the sum needs another digit. */
  private add(amount: number): boolean {
    const { digits } = this;
    let carry = amount;
    for (let i = digits.length - 1; i >= 0; i--) {
      const sum = digits[i] - ZERO + carry;
      if (sum < 10) {
        digits[i] = ZERO + (sum | 0);
        return true;
      }
      carry = Math.floor(sum / 10);
      digits[i] = ZERO + ((sum - carry * 10) | 0);
    }
    return false;
  }
}

/** One flat string. Most IDs have 19 digits, and spelling those out is much faster than spreading. */
function flat(d: number[]): string {
  if (d.length !== 19) return String.fromCharCode(...d);
  // prettier-ignore
  return String.fromCharCode(
    d[0], d[1], d[2], d[3], d[4], d[5], d[6], d[7], d[8], d[9],
    d[10], d[11], d[12], d[13], d[14], d[15], d[16], d[17], d[18],
  );
}
