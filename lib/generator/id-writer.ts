import type { IdStructure } from '../layout/id-structure.js';

const ZERO = 48;

/** `count` IDs in one tick, from sequence `first` on. */
export interface Run {
  tick: number;
  first: number;
  count: number;
}

/**
 * The fast way to write one node's IDs; `String(structure.pack(...))` is the plain way, and the two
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

  constructor(
    structure: IdStructure,
    readonly node: number,
  ) {
    this.origin = structure.pack(0, node, 0);
    this.tickStep = 2 ** (structure.timestamp?.shift ?? 0);
    this.sequenceStep = 2 ** structure.sequence.shift;
    this.bigTickStep = BigInt(this.tickStep);
    this.bigSequenceStep = BigInt(this.sequenceStep);
  }

  text(tick: number, sequence: number): string {
    const { digits } = this;
    const last = digits.length - 1;
    const isNext = tick === this.textTick && sequence === this.textSequence + 1;
    // Nine times in ten, only the last digit changes.
    if (isNext && this.sequenceStep === 1 && digits[last] !== ZERO + 9) {
      this.textSequence = sequence;
      digits[last]++;
      return flat(digits);
    }
    return this.textByAdding(tick, sequence);
  }

  private textByAdding(tick: number, sequence: number): string {
    const difference =
      (tick - this.textTick) * this.tickStep + (sequence - this.textSequence) * this.sequenceStep;
    this.textTick = tick;
    this.textSequence = sequence;
    const added = difference === 1 ? this.addOne() : this.add(difference);
    return added ? flat(this.digits) : this.startAfresh(tick, sequence);
  }

  /** Writes the run's IDs into `ids`, from `index` on. */
  texts({ tick, first, count }: Run, ids: string[], index: number): void {
    const stepsByOne = this.sequenceStep === 1;
    ids[index] = this.text(tick, first);
    for (let i = 1; i < count; i++) {
      if (!stepsByOne) ids[index + i] = this.text(tick, first + i);
      else ids[index + i] = this.addOne() ? flat(this.digits) : this.startAfresh(tick, first + i);
    }
    this.textSequence = first + count - 1;
  }

  bigInt(tick: number, sequence: number): bigint {
    if (tick !== this.bigTick) {
      this.bigTick = tick;
      this.firstOfTick = this.origin + BigInt(tick) * this.bigTickStep;
    }
    return this.firstOfTick + BigInt(sequence) * this.bigSequenceStep;
  }

  private startAfresh(tick: number, sequence: number): string {
    const text = String(this.bigInt(tick, sequence));
    this.digits.length = 0;
    for (let i = 0; i < text.length; i++) this.digits.push(text.charCodeAt(i));
    return text;
  }

  /** `add(1)`, the usual case, without a division. */
  private addOne(): boolean {
    const { digits } = this;
    let i = digits.length - 1;
    while (i >= 0 && digits[i] === ZERO + 9) digits[i--] = ZERO;
    if (i >= 0) digits[i]++;
    return i >= 0;
  }

  /** Adds as one does on paper, from the right. False if it cannot, or the sum needs another digit. */
  private add(amount: number): boolean {
    // Within 31 bits, the divisions are quick.
    if (!(amount >= 0 && amount < 2 ** 30)) return false;
    const { digits } = this;
    let carry = amount | 0;
    for (let i = digits.length - 1; i >= 0; i--) {
      const sum = digits[i] - ZERO + carry;
      carry = (sum / 10) | 0;
      digits[i] = ZERO + sum - carry * 10;
      if (carry === 0) return true;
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
