import { mayHoldPassword } from '../../passwords.js';
import { show } from '../../show.js';

/** The name of a column. It has at most two digits, so that a damaged ID does not pass for one. */
export const NAME = /^(?=.{1,64}$)[\p{L}_#?][\p{L}\p{M}\ufffd_ .:#?()-]*(?:\d\d?[\p{L}_ )]*)?$/u;
const ID_WORD = /(?:^|[^a-z])(?:ids?|key|pk|snowflakes?|urn|uuid)(?:$|[^a-z])/i;

/**
 * How well the name of a column or field matches `--column`, or else suggests IDs: 2 for exactly,
 * 1 for loosely, and 0 for not at all.
 */
export function rankOf(name: string, column: string | undefined): number {
  if (column) return Number(name === column) + Number(name.toLowerCase() === column.toLowerCase());
  if (/^_?id$/i.test(name)) return 2;
  return Number(NAME.test(name) && ID_WORD.test(name.replace(/([a-z])([A-Z])/g, '$1 $2')));
}

export function ambiguousNames(line: number, names: string[]): Error {
  return new Error(
    `line ${line}: the IDs could be in any of ${list(names)}. Choose one with --column NAME, or use --find for all.`,
  );
}

export function list(names: string[]): string {
  return names.map((name) => show(mayHoldPassword(name) ? '***' : name)).join(', ');
}
