import { TextDecoder } from 'node:util';

/** Only this much of a line is kept, and so memory is constant whatever comes in. */
const MAX_KEPT = 65_536;
/** A line this long is taken to have no end. */
const MAX_SKIPPED = 64_000_000;

export interface Line {
  readonly number: number;
  /** `undefined` if the line was too long to keep. */
  readonly text: string | undefined;
}

/**
 * The lines of `input`, in one batch for each chunk. They may end in LF, CRLF or CR.
 *
 * @throws Error at a line that does not end.
 */
export async function* linesOf(input: AsyncIterable<Buffer>): AsyncGenerator<Line[]> {
  let number = 1;
  let kept = '';
  let length = 0;
  let afterCr = false;
  const append = (piece: string): void => {
    length += piece.length;
    if (length <= MAX_KEPT) kept += piece;
  };
  const finish = (): Line => {
    const line = { number: number++, text: length <= MAX_KEPT ? kept : undefined };
    [kept, length] = ['', 0];
    return line;
  };
  for await (const text of textOf(input)) {
    if (text === '') continue;
    const pieces = (afterCr ? text.replace(/^\n/, '') : text).split(/\r\n?|\n/);
    afterCr = text.endsWith('\r');
    const rest = pieces.pop()!;
    yield pieces.map((piece) => {
      append(piece);
      return finish();
    });
    append(rest);
    if (length > MAX_SKIPPED) {
      throw new Error(
        `line ${number}: it has no end after ${length} characters, so reading stopped. Give one ID per line.`,
      );
    }
  }
  if (length > 0) yield [finish()];
}

async function* textOf(input: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let head = Buffer.alloc(0);
  let decoder: TextDecoder | undefined;
  for await (const chunk of input) {
    const bytes = decoder ? chunk : (head = Buffer.concat([head, chunk]));
    if (head.length < 2) continue;
    decoder ??= new TextDecoder(charsetOf(head));
    yield decoder.decode(bytes, { stream: true });
  }
  yield decoder ? decoder.decode() : head.toString();
}

/** UTF-16 shows in its byte order mark, or in the zero half of an ASCII character. */
function charsetOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || (first > 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second > 0)) return 'utf-16be';
  return 'utf-8';
}
