import type { Encoding } from '../../layout/encodings.js';
import type { AnyLayout } from '../../layout/layout.js';
import { paddingOf, valueIn } from './id-text.js';

/** Words, with two digits at most. What is left of a damaged ID has more. */
const NAME = /^(?=.{1,64}$)[\p{L}_#?][\p{L}\p{M}\ufffd_ .:#?()-]*(?:\d\d?[\p{L}_ )]*)?$/u;
const COMMENT = /^# \p{L}+:? [^@=]*$/u;
const MISSING_VALUE = /^(?:null|nil|none|nan|na|undefined|true|false|#+|#name\?)$/i;
const ID_WORD = /(?:^|[^a-z])(?:ids?|key|pk|snowflakes?|urn|uuid)(?:$|[^a-z])/i;

/**
 * Whether the first value of a list is a column's name: `'certain'` for one such as `order_id`,
 * `'likely'` for other words, and `undefined` for what is, or once was, an ID.
 */
export function headerIn(
  text: string,
  layout: AnyLayout,
  encoding: Encoding | undefined,
): 'certain' | 'likely' | undefined {
  if (COMMENT.test(text)) return 'likely';
  if (!NAME.test(text) || MISSING_VALUE.test(text)) return undefined;
  if (!encoding) return namesId(text) ? 'certain' : /\d/.test(text) ? undefined : 'likely';
  // Here an ID can be all letters, and "id" is itself a number in base32 and base62.
  const padding = paddingOf(text, layout, encoding);
  if (namesId(text) && padding > 1 && !/\d/.test(text)) return 'certain';
  return padding === Infinity && /^\p{L}[\p{Ll}_ ]*$/u.test(text) ? 'likely' : undefined;
}

/** The column of a table that holds its IDs. */
export interface Column {
  readonly name: string;
  /** `undefined` if the row is not as wide as the header, as then another cell could be taken. */
  cellIn(row: string): string | undefined;
}

/** If `header` names several columns: the one called `id`, or else the only one such as `order_id`. */
export function columnIn(header: string): Column | undefined {
  const separator = /[,;\t|]/.exec(header)?.[0];
  if (!separator) return undefined;
  const cells = cellsOf(header, separator).map(valueIn);
  const names = cells.filter((name) => name !== '');
  if (names.length < 2 || !names.every((name) => NAME.test(name))) return undefined;
  const plain = names.filter((name) => /^_?id$/i.test(name));
  const [name, rival] = plain.length > 0 ? plain : names.filter(namesId);
  if (name === undefined || rival !== undefined) return undefined;
  const [index, width] = [cells.indexOf(name), cells.lastIndexOf(names.at(-1)!) + 1];
  return {
    name,
    cellIn(row) {
      const found = cellsOf(row, separator);
      const fits = found.length >= width && found.slice(width).every((cell) => !valueIn(cell));
      return fits ? valueIn(found[index]) : undefined;
    },
  };
}

function cellsOf(row: string, separator: string): string[] {
  const cells = [''];
  let isQuoted = false;
  for (const char of row) {
    if (char === '"') isQuoted = !isQuoted;
    if (char === separator && !isQuoted) cells.push('');
    else cells[cells.length - 1] += char;
  }
  return cells;
}

function namesId(name: string): boolean {
  return ID_WORD.test(name.replace(/([a-z])([A-Z])/g, '$1 $2'));
}
