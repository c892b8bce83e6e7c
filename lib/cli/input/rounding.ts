/** Who seems to have rounded some IDs. */
export type Rounder = 'a spreadsheet' | 'JavaScript';

/** Real IDs look rounded by chance once in 1,000 and once in 256 times, at these limits. */
const [MIN_ZEROS, MIN_BITS] = [3, 8];

/** Gathers the signs that IDs were rounded. One ID that cannot have been rounded clears them for good. */
export class Rounding {
  /** A spreadsheet turns every digit after the 15th into 0. */
  private zeros = 0;
  /** JavaScript keeps 53 bits, and prints the shortest digits that give those bits back. */
  private bits = 0;

  add(id: string): this {
    const lastDigits = id.slice(15);
    this.zeros += Number(lastDigits) === 0 ? lastDigits.length : -Infinity;
    if (this.bits >= 0) this.bits += bitsLostIn(id);
    return this;
  }

  get rounder(): Rounder | undefined {
    if (this.zeros >= MIN_ZEROS) return 'a spreadsheet';
    return this.bits >= MIN_BITS ? 'JavaScript' : undefined;
  }
}

function bitsLostIn(id: string): number {
  const number = Number(id);
  if (String(number) !== id) return -Infinity;
  // Most real IDs have the sequence 0, and so fit in a number. That is no sign either way.
  return BigInt(number) === BigInt(id) ? 0 : BigInt(id).toString(2).length - 53;
}
