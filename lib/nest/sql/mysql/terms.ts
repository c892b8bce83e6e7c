// What is known about the result of an expression, and which type each parameter needs because of it.
import { SnowflakeConfigError } from '../../../errors.js';

export type Type = 'number' | 'text';

export interface Term {
  /** Absent for `NULL`, and where the parameters alone decide it. */
  readonly type?: Type | 'unknown';
  /** The parameters that become a part of the result. Each is a whole number, in digits or as a bigint. */
  readonly parameters: readonly number[];
  readonly isId?: boolean;
  /** Present if the expression is only a stored column. */
  readonly column?: 'plain' | 'decimal';
  /** Present if it is only a value. The server can convert a string to the type of a column. */
  readonly constant?: 'string' | 'bigint' | 'other';
  /** For `(a, b)`, and for a subquery with several columns. */
  readonly row?: readonly Term[];
}

export const UNKNOWN: Term = { type: 'unknown', parameters: [] };
export const NUMBER: Term = { type: 'number', parameters: [] };
export const TEXT: Term = { type: 'text', parameters: [] };

/** The result may be any of `terms`, as in `COALESCE()` or `UNION`. If one is text, MySQL makes them all text. */
export function anyOf(terms: readonly Term[]): Term {
  return {
    type: (['text', 'unknown', 'number'] as const).find((it) => terms.some((t) => t.type === it)),
    parameters: [...new Set(terms.flatMap(({ parameters }) => parameters))],
    isId: terms.some(({ isId }) => isId),
  };
}

/** Collects the comparisons of one statement, and what each of them asks of its parameters. */
export class Needs {
  private readonly asNumbers = new Set<number>();
  private readonly asText = new Set<number>();
  /** A column that is not marked may hold IDs too. So a long value is a number there, unless it also meets text. */
  private readonly besideNumbers = new Set<number>();
  private readonly besideText = new Set<number>();
  /** Parameters that meet only each other, as the first two do in `? BETWEEN ? AND id`. */
  private readonly links: (readonly number[])[] = [];

  constructor(private readonly isLong: readonly boolean[]) {}

  /** `isDirect` means that one is a plain column, and that the server converts the other to its type. */
  compare(a: Term, b: Term, isDirect = false): void {
    if (a.row || b.row) return a.row?.forEach((it, i) => this.compare(it, b.row?.[i] ?? UNKNOWN));
    const { type, isId, parameters } = anyOf([a, b]);
    const addTo = (set: Set<number>): void => parameters.forEach((index) => set.add(index));
    if (!type) {
      this.links.push(parameters);
    } else if (type !== 'number') {
      if (isId && (type === 'text' || isDirect)) addTo(this.asText);
      if ([a, b].some((it) => it.type === 'text' && !it.constant)) addTo(this.besideText);
    } else if (isId && !isDirect) {
      addTo(this.asNumbers);
    } else if (!isDirect && parameters.some((index) => this.isLong[index])) {
      addTo(this.besideNumbers);
    }
  }

  needText(parameters: readonly number[]): void {
    for (const index of parameters) this.asText.add(index);
  }

  needNumbers(parameters: readonly number[]): void {
    for (const index of parameters) this.asNumbers.add(index);
  }

  /** @throws SnowflakeConfigError if neither type is exact for a long parameter. */
  decide(): (Type | undefined)[] {
    const { asNumbers, asText, besideNumbers, besideText, links } = this;
    for (const link of links)
      if (link.some((index) => asNumbers.has(index))) this.needNumbers(link);
    return this.isLong.map((isLong, index) => {
      if (asNumbers.has(index) && besideText.has(index) && isLong) {
        throw new SnowflakeConfigError(
          'This query was not sent, because it compares one parameter with both an ID and text, and MySQL would then confuse neighbouring IDs. Pass the value once for each, as in id = ? OR name = ?.',
        );
      }
      if (!besideText.has(index) && (asNumbers.has(index) || besideNumbers.has(index)))
        return 'number';
      return asText.has(index) || (isLong && besideText.has(index)) ? 'text' : undefined;
    });
  }
}
