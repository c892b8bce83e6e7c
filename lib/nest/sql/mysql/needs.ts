// Collects what each parameter of a statement meets, and decides its type from that.
import { SnowflakeConfigError } from '../../../errors.js';
import { anyOf, UNKNOWN, type Term } from './terms.js';

export type Type = 'number' | 'text';

/** `other` is a column or a function that is no number, and whose comparison says nothing about IDs. */
type Met = 'id as number' | 'number' | 'text' | 'other';

interface Comparison {
  /** One side is a plain column, and the server converts the other to its type. */
  readonly isConverted?: boolean;
  /** True for `>` and the like. There a bigint stays a number beside ordinary text, so that 9 comes before 10. */
  readonly isOrder?: boolean;
}

export class Needs {
  private readonly met: Record<Met, Set<number>> = {
    'id as number': new Set(),
    number: new Set(),
    text: new Set(),
    other: new Set(),
  };
  /** Parameters that meet only each other, as both do in `? IN (id, ?)`. */
  private readonly links: (readonly number[])[] = [];

  constructor(private readonly isLong: readonly boolean[]) {}

  note(met: Met, parameters: readonly number[]): void {
    for (const index of parameters) this.met[met].add(index);
  }

  compare(a: Term, b: Term, { isConverted, isOrder }: Comparison = {}): void {
    if (a.row || b.row) {
      a.row?.forEach((item, i) => this.compare(item, b.row?.[i] ?? UNKNOWN, { isOrder }));
      return;
    }
    const { type, isId, parameters } = anyOf([a, b]);
    const hasLong = parameters.some((index) => this.isLong[index]);
    if (isConverted && (a.takesText || b.takesText)) {
      this.note('text', parameters);
    } else if (!type) {
      this.links.push(parameters);
    } else if (type === 'number') {
      // A column that is not marked may hold IDs too.
      if (!isConverted && (isId || hasLong))
        this.note(isId ? 'id as number' : 'number', parameters);
    } else if ([a, b].some((it) => it.type === type && !it.constant)) {
      const needsText = type === 'text' && (isId || (hasLong && !isOrder));
      this.note(needsText ? 'text' : 'other', parameters);
    }
  }

  /** @throws SnowflakeConfigError if neither type is exact for a long parameter. */
  decide(): (Type | undefined)[] {
    const { 'id as number': ids, number, text, other } = this.met;
    for (const link of this.links) {
      if (link.some((index) => ids.has(index))) this.note('id as number', link);
    }
    return this.isLong.map((isLong, index) => {
      if (!text.has(index) && !other.has(index)) {
        return ids.has(index) || number.has(index) ? 'number' : undefined;
      }
      if (!ids.has(index) || !isLong) return text.has(index) ? 'text' : undefined;
      throw new SnowflakeConfigError(
        'This query was not sent, because one of its parameters is used both as an ID and as another kind of value. MySQL would then confuse neighbouring IDs. Pass the value once for each use, as in id = ? OR name = ?.',
      );
    });
  }
}
