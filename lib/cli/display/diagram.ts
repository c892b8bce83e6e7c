import type { PlacedField, IdStructure } from '../../layout/id-structure.js';

/** Cyan, yellow, magenta, green: neighbours never match. */
const COLOURS = [36, 33, 35, 32];

/**
 * Makes a function that draws a layout's bits, one character each, over the fields' names. A name
 * too long for its field drops below the names to its right:
 *
 *     0010101011001 01011 11010 000000000000
 *     timestamp     |     |     sequence
 *                   |     worker
 *                   datacenter
 */
export function diagramOf(
  { fields }: IdStructure,
  hasColour: boolean,
): (bitsOf: (field: PlacedField) => string) => string[] {
  const paint = (text: string, i: number): string =>
    hasColour ? `\x1b[${COLOURS[i % COLOURS.length]}m${text}\x1b[39m` : text;
  const starts = fields.map((_, i) => fields.slice(0, i).reduce((at, f) => at + f.bits + 1, 0));
  const depths = fields.map(() => 0);
  for (let i = fields.length - 2; i >= 0; i--) {
    const covered = depths.filter(
      (_, j) => j > i && starts[j] <= starts[i] + fields[i].name.length,
    );
    depths[i] = Math.max(-1, ...covered) + 1;
  }
  const labels = Array.from({ length: Math.max(...depths) + 1 }, (_, row) => {
    let line = '';
    let width = 0;
    for (const [i, { name }] of fields.entries()) {
      if (depths[i] < row) continue;
      const text = depths[i] === row ? name : '|';
      line += ' '.repeat(starts[i] - width) + paint(text, i);
      width = starts[i] + text.length;
    }
    return line;
  });
  return (bitsOf) => [fields.map((field, i) => paint(bitsOf(field), i)).join(' '), ...labels];
}

export function binary(value: bigint, bits: number): string {
  return BigInt.asUintN(bits, value).toString(2).padStart(bits, '0');
}
