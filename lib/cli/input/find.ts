import type { IdStructure } from '../../layout/id-structure.js';

/** Escapes in URLs, JSON and coloured logs, which end in a letter or digit but are no part of a word. */
const ESCAPE = /%[\da-f]{2}|\\u[\da-f]{4}|\\[nrt]|\[[\d;]{0,20}m/.source;
/** Digits that are no part of a word, a hash or a fraction. `123n` is how Node logs a bigint. */
const NUMBER = new RegExp(
  String.raw`(?:${ESCAPE}|(?<![\da-z]|\b\d{1,14}\.))(\d{1,39})n?(?=[^\da-z])`,
  'gi',
);
/** More than a match and what it looks back at. */
const OVERLAP = 100;

/** Finds the long numbers in a text, whatever the chunks that it comes in. */
export class Finder {
  /** 17, which is more than Unix microseconds have, unless today's IDs are about that short. */
  readonly minDigits: number;
  private tail = '';

  constructor({ timestamp, bits, epoch, tickMs }: IdStructure) {
    const ticks = Math.max(1, (Date.now() - epoch) / tickMs);
    const newest = timestamp ? ticks * 2 ** timestamp.shift : 2 ** bits;
    this.minDigits = Math.min(17, Math.floor(Math.log10(newest)));
  }

  /** Those that `chunk` completes. */
  numbersIn(chunk: string): string[] {
    const [text, start] = [this.tail + chunk, this.tail.length];
    this.tail = text.slice(-OVERLAP);
    return [...text.matchAll(NUMBER)]
      .filter((found) => found.index + found[0].length >= start)
      .map((found) => found[1])
      .filter((digits) => digits.length >= this.minDigits);
  }
}
