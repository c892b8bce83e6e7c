import { Tokenizer, TokenParser, TokenType, type ParsedTokenInfo } from '@streamparser/json';
import { MAX_ENDLESS } from './lines.js';

const MAX_DEPTH = 100;
const { LEFT_BRACE, LEFT_BRACKET, RIGHT_BRACE, RIGHT_BRACKET, COLON, COMMA } = TokenType;

/** A string, number, boolean or null, as text. */
export interface JsonValue {
  /** The keys that lead to it, as in `author.id`. Arrays add nothing. */
  readonly name: string;
  readonly text: string;
  readonly line: number;
}

/** A record is an item of an outermost array, or an outermost object. */
export interface RecordReader {
  add(value: JsonValue): void;
  endRecord(line: number, kind: 'object' | 'array' | 'value'): void;
  /** The rest of this line is lost, and the next line starts a new record. */
  skipLine(line: number): void;
}

class ExactTokenizer extends Tokenizer {
  protected override parseNumber(digits: string): number {
    return digits as unknown as number;
  }
}

class NotJson extends Error {}

/** Streams the values of JSON or JSON Lines, with every digit, and keeps none of them. */
export class JsonValues {
  private tokenizer = this.newTokenizer();
  /** For each open object its present key, and `undefined` for each open array. */
  private keys: (string | undefined)[] = [];
  private previous: TokenType | undefined;
  /** A value counts only once a comma or a bracket follows it, since a file may end inside a number. */
  private pending: JsonValue | undefined;
  private line = 1;
  private recordLine = 1;
  private sinceToken = 0;
  /** Whether the input is JSON Lines. The first line that has any JSON decides. */
  private isLines: boolean | undefined;
  private isSkipping = false;

  constructor(private readonly reader: RecordReader) {}

  write(chunk: string): void {
    for (const piece of chunk.split(/(?<=\n)/)) {
      const endsLine = piece.endsWith('\n');
      try {
        // Each of several joined files may start with a BOM.
        if (!this.isSkipping) this.tokenizer.write(piece.replace(/^\ufeff/, ''));
        if (endsLine && this.previous !== undefined) this.isLines ??= this.keys.length === 0;
        if (endsLine && this.isLines && this.keys.length > 0) throw new NotJson();
      } catch (error) {
        if (!(error instanceof NotJson)) throw error;
        this.skipLine();
      }
      this.sinceToken += piece.length;
      if (this.sinceToken > MAX_ENDLESS) throw this.stopped('a value has no end');
      if (endsLine) [this.line, this.isSkipping] = [this.line + 1, false];
    }
  }

  end(): void {
    if (this.keys.length === 0) return;
    throw new Error(`line ${this.line - 1}: the JSON is cut short, so IDs may be missing.`);
  }

  private skipLine(): void {
    if (!this.isLines) throw this.stopped('it is not valid JSON, or is cut short');
    this.reader.skipLine(this.line);
    [this.keys, this.previous, this.pending, this.isSkipping] = [[], undefined, undefined, true];
    this.tokenizer = this.newTokenizer();
  }

  private stopped(cause: string): Error {
    return new Error(`line ${this.line}: ${cause}, so reading stopped. Use --find for such text.`);
  }

  private newTokenizer(): Tokenizer {
    const tokenizer = new ExactTokenizer();
    // The parser only checks the grammar. With no paths, it keeps no values.
    const grammar = new TokenParser({ paths: [], keepStack: false, separator: '' });
    let failure: Error | undefined;
    grammar.onError = () => {
      throw new NotJson();
    };
    // The tokenizer also sends here what `onToken` throws.
    tokenizer.onError = () => {
      throw failure ?? new NotJson();
    };
    tokenizer.onToken = (info) => {
      try {
        // A comma waits for the next token, so that one before a closing bracket does no harm.
        const isClosing = info.token === RIGHT_BRACE || info.token === RIGHT_BRACKET;
        if (this.previous === COMMA && !isClosing) grammar.write({ token: COMMA, value: ',' });
        if (info.token !== COMMA) grammar.write(info);
        this.take(info);
      } catch (error) {
        throw (failure = error as Error);
      }
    };
    return tokenizer;
  }

  private take({ token, value }: ParsedTokenInfo): void {
    const { keys, previous, pending, reader, line } = this;
    [this.previous, this.pending, this.sinceToken] = [token, undefined, 0];
    if (pending) reader.add(pending);
    if (pending && this.isBetweenRecords()) reader.endRecord(pending.line, 'value');
    if (token === COMMA || token === COLON) return;
    if (token === LEFT_BRACE || token === LEFT_BRACKET) {
      if (this.isBetweenRecords()) this.recordLine = line;
      if (keys.push(token === LEFT_BRACE ? '' : undefined) > MAX_DEPTH) {
        throw this.stopped(`the JSON is more than ${MAX_DEPTH} levels deep`);
      }
    } else if (token === RIGHT_BRACE || token === RIGHT_BRACKET) {
      keys.pop();
      if (token === RIGHT_BRACE && this.isBetweenRecords()) {
        reader.endRecord(this.recordLine, 'object');
      } else if (keys.length > 0 && this.isBetweenRecords()) {
        reader.endRecord(this.recordLine, 'array');
      }
    } else if (keys.length === 0) {
      throw new NotJson();
    } else if (keys.at(-1) !== undefined && previous !== COLON) {
      keys[keys.length - 1] = value as string;
    } else {
      this.pending = { name: this.name(), text: `${value as string}`, line };
    }
  }

  private isBetweenRecords(): boolean {
    return this.keys.length === 0 || (this.keys.length === 1 && this.keys[0] === undefined);
  }

  /** mongoexport wraps a 64-bit integer as `{ "$numberLong": "1" }`. */
  private name(): string {
    return this.keys.filter((key) => key !== undefined && key !== '$numberLong').join('.');
  }
}
