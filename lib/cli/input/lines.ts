import { TextDecoder } from 'node:util';

/** A longer line or row is cut here, so that memory stays constant for any input. */
export const MAX_ROW = 65_536;
/** A line or a JSON value this long is taken to have no end. */
export const MAX_ENDLESS = 64_000_000;

/** A log's `[2026-01-01]` or `[INFO]` is no JSON. */
const JSON_START = /^\s*(?:\[\s*)*(?:\{\s*["}]|\[\s*(?:["\]]|(?:[\d.e+]+|null)\s*[,\]]))/;
const MAY_START_JSON = /^\s*(?:[[{][\s[{]*(?:[\w.+]+\s*)?)?$/;

export interface Line {
  readonly number: number;
  readonly text: string;
}

/** The lines of `text`, in one batch for each chunk. */
export async function* linesOf(text: AsyncIterable<string>): AsyncGenerator<Line[]> {
  let [number, rest, skipped] = [1, '', 0];
  for await (const chunk of text) {
    const texts = (rest + chunk).split('\n');
    rest = texts.pop()!.slice(0, MAX_ROW + 1);
    yield texts.map((text) => ({ number: number++, text }));
    skipped = texts.length > 0 ? 0 : skipped + chunk.length;
    if (skipped > MAX_ENDLESS) {
      throw new Error(
        `line ${number}: it has no end, so reading stopped. Use --find for such text.`,
      );
    }
  }
}

/** Reads just enough of `chunks` to tell whether they are JSON. `text` has all of them. */
export async function peek(
  chunks: AsyncGenerator<string>,
): Promise<{ isJson: boolean; text: AsyncIterable<string> }> {
  let head = '';
  while (head.length < MAX_ROW && MAY_START_JSON.test(head)) {
    const next = await chunks.next();
    if (next.done) break;
    head += next.value;
  }
  async function* text(): AsyncGenerator<string> {
    yield head;
    yield* chunks;
  }
  return { isJson: JSON_START.test(head), text: text() };
}

/** The text of `input` as it comes, with LF for CRLF and CR, and then a line end. */
export async function* textOf(input: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let afterCr = false;
  for await (const chunk of decoded(input)) {
    yield (afterCr ? chunk.replace(/^\n/, '') : chunk).replace(/\r\n?/g, '\n');
    afterCr = chunk.endsWith('\r');
  }
}

async function* decoded(input: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let head = Buffer.alloc(0);
  let decoder: TextDecoder | undefined;
  for await (const chunk of input) {
    const bytes = decoder ? chunk : (head = Buffer.concat([head, chunk]));
    if (head.length < 2) continue;
    const text = (decoder ??= new TextDecoder(charsetOf(head))).decode(bytes, { stream: true });
    if (text) yield text;
  }
  yield `${decoder ? decoder.decode() : head.toString()}\n`;
}

/** Node and csv-parse do not detect UTF-16 that is big-endian or has no BOM. The manual promises both. */
function charsetOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || (first > 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second > 0)) return 'utf-16be';
  return 'utf-8';
}
