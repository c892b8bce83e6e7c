import { InvalidSnowflakeError, SnowflakeError } from '../../errors.js';
import type { Encoding } from '../../layout/encodings.js';
import { invalidId } from '../../layout/id.js';
import type { AnyLayout } from '../../layout/layout.js';
import { layouts } from '../../layout/presets.js';
import { show } from '../../show.js';
import { tidy } from '../../typed-text.js';
import { mayHoldPassword } from '../../passwords.js';
import { publicIdHint } from '../commands/public-id.js';

/** What surrounds the values when psql, mysql, PowerShell, Excel, JSON or Markdown writes a list. */
const FRAME = /^(?:[+:]?-[-+|: ]+|\(\d+ rows?\)|\[\]?|\]|"?sep=.?"?|```[a-z]*)$/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
const URN = /^(.{1,64})\.\d{8,10}\.[\da-z]+$/i;
const LINK = /^<?(?:https?:\/\/[\w.:-]+|[\w.-]+\.com)(\/[^\s?#>,;|]*)(?:[?#][^\s,;|]*)?>?$/i;

const EXPORT = 'Export it again, with the column as text';
/** Reasons why a text is not an ID. The message gives the first that matches. */
const CAUSES: [RegExp, string][] = [
  [
    /^\d\.\d{15,}e\+?\d+$|^\d+[.,]0+$/i,
    `it was kept as a floating-point number, which may have rounded it. ${EXPORT}`,
  ],
  [
    /^\d+(?:[.,]\d+e[+-]?|e\+)\d+$/i,
    `a spreadsheet has rounded it, and its last digits are lost. ${EXPORT}`,
  ],
  [
    /^\d{1,3}([,.' \u00a0\u202f])\d{3}(?:\1\d{3})+$/,
    `its digits are grouped, so a spreadsheet may have rounded it. ${EXPORT}`,
  ],
  [LINK, 'it is a link with no ID in its path'],
  [
    /^(?:\[\s*[{"']|\[\s*\d+\s*[,\]]|\{)/,
    'it looks like JSON. Give valid JSON, and nothing else, on standard input, or use --find for any text',
  ],
  [
    /[,;|\t]|\d{6} +\d{6}/,
    'it has several values. Use --column NAME for a table with a header, or --find for any text',
  ],
  [/\.(?:txt|csv|tsv|json|log)$/i, 'it looks like a file. To read one, use "decode < FILE"'],
  [/\S\s+\S|[:=@_/"]\d{15}/, 'it has other text. Use --find to decode the IDs in any text'],
];

/** The value on a line, without the quotes, spaces and separators around it. Empty if it has none. */
export function valueIn(line: string): string {
  if (/^\d+$/.test(line)) return line;
  const isPadding = (at: number): boolean =>
    /[\s,;|\u200b-\u200f\u202a-\u202e\u2060]/.test(line[at]);
  let [start, end] = [0, line.length];
  while (start < end && isPadding(start)) start++;
  // An empty cell may be quoted.
  while (start < end && (isPadding(end - 1) || /[,;\t]""$/.test(line.slice(end - 3, end)))) {
    end -= isPadding(end - 1) ? 1 : 2;
  }
  const cell = line.slice(start, end).replace(/^[“‘](.*)[”’]$/, '$1');
  // ="123" and '123 are how a spreadsheet is told to keep every digit.
  return FRAME.test(cell) ? '' : tidy(cell).replace(/^="+(\w+)"+$|^'(\w+)$/, '$1$2');
}

/**
 * The ID in `text`, in decimal. Without an `encoding`, text is decimal unless its form says
 * otherwise, as that of a uuid, a urn, 0x-hex or a link does. Other encodings overlap, and are not
 * guessed.
 *
 * @throws SnowflakeError
 */
export function readIdText(text: string, layout: AnyLayout, encoding?: Encoding): string {
  if (!encoding && layout.isValid(text)) return text;
  const used = encoding ?? obviousEncoding(text);
  try {
    if (!used) return layout.decode(lastIdInLink(text) ?? text).id;
    return layout.parse(used === 'hex' ? text.replace(/^0x/i, '') : text, used);
  } catch (error) {
    if (!(error instanceof SnowflakeError)) throw error;
    throw explain(error, text, layout, used);
  }
}

/** Skips short numbers, as in `/photo/1`. Only after `/status/` is one an ID, that of an early tweet. */
function lastIdInLink(text: string): string | undefined {
  const path = LINK.exec(text)?.[1];
  return path?.match(/(?<=\/)\d{15,}(?![^/])|(?<=\/status(?:es)?\/)\d+(?![^/])/g)?.at(-1);
}

export function obviousEncoding(text: string): Encoding | undefined {
  if (UUID.test(text)) return 'uuid';
  if (URN.test(text)) return 'urn';
  return /^0x[\da-f]+$/i.test(text) ? 'hex' : undefined;
}

/** The library's error, with advice for a person at a command line. */
function explain(error: Error, text: string, layout: AnyLayout, used?: Encoding): Error {
  if (mayHoldPassword(text)) {
    return new InvalidSnowflakeError(
      'It is not an ID, and is not shown as it may hold a password.',
    );
  }
  const hint = publicIdHint(text);
  if (hint) return new InvalidSnowflakeError(hint);
  const [, cause] = CAUSES.find(([form]) => form.test(text)) ?? [];
  if (cause) return invalidId(text, cause);
  if (used === 'uuid' && layout.bits !== 128) {
    return invalidId(text, `a uuid has 128 bits, but layout "${layout.name}" has ${layout.bits}`);
  }
  const advice = used === 'urn' ? adviseOnName(text, layout) : adviseOnEncoding(text, layout);
  return advice ? new InvalidSnowflakeError(`${error.message} ${advice}`) : error;
}

function adviseOnName(text: string, layout: AnyLayout): string | undefined {
  const name = URN.exec(text)?.[1];
  if (name === undefined || name === layout.name) return undefined;
  return Object.hasOwn(layouts, name)
    ? `Add --layout ${name}.`
    : `Give its layout with --layout, --epoch and --name ${show(name)}.`;
}

function adviseOnEncoding(text: string, layout: AnyLayout): string | undefined {
  const fitting = (['base32', 'base62', 'hex'] as const).filter(
    (encoding) => paddingOf(text, layout, encoding) <= 1,
  );
  if (fitting.length === 0) return undefined;
  return `If it is encoded, use ${fitting.map((name) => `--encoding ${name}`).join(' or ')}.`;
}

/** How many digits `text` is short of the encoding's fixed width. `Infinity` if it is not an ID. */
export function paddingOf(text: string, layout: AnyLayout, encoding: Encoding): number {
  try {
    return layout.format(layout.parse(text, encoding), encoding).length - text.length;
  } catch {
    return Infinity;
  }
}
