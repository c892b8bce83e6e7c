import type { Encoding } from '../../layout/encodings.js';
import type { AnyLayout } from '../../layout/layout.js';
import { paddingOf } from './id-text.js';

/** Words, with two digits at most. What is left of a damaged ID has more. */
const NAME = /^(?=.{1,64}$)[\p{L}_#?][\p{L}\p{M}\ufffd_ .:#?()-]*(?:\d\d?[\p{L}_ )]*)?$/u;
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
  if (!NAME.test(text) || MISSING_VALUE.test(text)) return undefined;
  const namesId = ID_WORD.test(text.replace(/([a-z])([A-Z])/g, '$1 $2'));
  if (!encoding) return namesId ? 'certain' : /\d/.test(text) ? undefined : 'likely';
  // Here an ID can be all letters, and "id" is itself a number in base32 and base62.
  const padding = paddingOf(text, layout, encoding);
  if (namesId && padding > 1 && !/\d/.test(text)) return 'certain';
  return padding === Infinity && /^\p{L}[\p{Ll}_ ]*$/u.test(text) ? 'likely' : undefined;
}
