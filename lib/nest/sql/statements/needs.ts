// Collects what each parameter of a statement meets, and decides its type from that.
import { SnowflakeConfigError } from '../../../errors.js';
import { anyOf, UNKNOWN, type Term } from './terms.js';

export type Type = 'number' | 'text';

/** `other` is a column or a function that is no number, and whose comparison says nothing about IDs. */
type Met = 'id as number' | 'id of unknown type' | 'disputed id' | 'number' | 'text' | 'other';

export interface Parameter {
  /** Whether floating point may round it. */
  readonly isLong: boolean;
  readonly isBigInt: boolean;
}

interface Comparison {
  /** One side is a plain column, and the server converts the other to its type. */
  readonly isConverted?: boolean;
  /** True for `>` and the like. There a bigint stays a number beside ordinary text, so that 9 comes before 10. */
  readonly isOrder?: boolean;
  /** True for `=` and the like, which give neither side as their result. */
  readonly isTest?: boolean;
}

/** While a statement is read, this collects what each parameter meets. */
export type Comparisons = Pick<Needs, 'note' | 'compare'>;

export class Needs {
  private readonly met: Record<Met, Set<number>> = {
    'id as number': new Set(),
    'id of unknown type': new Set(),
    'disputed id': new Set(),
    number: new Set(),
    text: new Set(),
    other: new Set(),
  };
  /** Parameters that meet only each other, as both do in `? IN (id, ?)`. */
  private readonly links: (readonly number[])[] = [];

  constructor(private readonly parameters: readonly Parameter[]) {}

  note(met: Met, parameters: readonly number[]): void {
    for (const index of parameters) this.met[met].add(index);
  }

  compare(a: Term, b: Term, { isConverted, isOrder, isTest }: Comparison = {}): void {
    if (a.row || b.row) {
      a.row?.forEach((item, i) => this.compare(item, b.row?.[i] ?? UNKNOWN, { isOrder, isTest }));
      return;
    }
    const { type, isId, isDisputed, parameters } = anyOf([a, b]);
    const hasLong = parameters.some((index) => this.parameters[index].isLong);
    if (isConverted && (a.takesText || b.takesText)) {
      this.note('text', parameters);
    } else if (!type) {
      this.links.push(parameters);
    } else if (type === 'number') {
      // A short string is exact, unless it makes text of an ID, as in COALESCE(?, id).
      const mixes = !isTest || [a, b].some((it) => it.type && it.parameters.length > 0);
      // A column that is not marked may hold IDs too.
      if (!isConverted && (hasLong || (isId && mixes)))
        this.note(isId ? 'id as number' : 'number', parameters);
    } else if (type === 'unknown' && isId && !isConverted) {
      this.note(isDisputed ? 'disputed id' : 'id of unknown type', parameters);
    } else if ([a, b].some((it) => it.type === type && !it.constant)) {
      const needsText = type === 'text' && (isId || (hasLong && !isOrder));
      this.note(needsText ? 'text' : 'other', parameters);
    }
  }

  /** The parameters that must be numbers, and meet nothing else. */
  onlyNumbers(): number[] {
    const { number, text, other } = this.met;
    return [...this.idsAsNumbers(), ...number].filter((it) => !text.has(it) && !other.has(it));
  }

  private idsAsNumbers(): Set<number> {
    const ids = this.met['id as number'];
    for (const link of this.links) {
      if (link.some((index) => ids.has(index))) this.note('id as number', link);
    }
    return ids;
  }

  /** @throws SnowflakeConfigError if no type is sure to be exact for a long parameter. */
  decide(): (Type | undefined)[] {
    const ids = this.idsAsNumbers();
    const {
      number,
      text,
      other,
      'id of unknown type': unknown,
      'disputed id': disputed,
    } = this.met;
    return this.parameters.map(({ isLong, isBigInt }, index) => {
      // A bigint is the caller's word that the other side is a number.
      if (isLong && (disputed.has(index) || (unknown.has(index) && !isBigInt))) {
        throw notSent(
          'it compares an ID with a column or a function whose type is not known, or is not the one that the entity declares. The server could then confuse neighbouring IDs. Write CAST(? AS SIGNED) if that side is a number, or CONCAT(?) if it is text.',
        );
      }
      if (!text.has(index) && !other.has(index) && (isLong || !unknown.has(index))) {
        return ids.has(index) || number.has(index) ? 'number' : undefined;
      }
      if (isLong && ids.has(index)) {
        throw notSent(
          'one of its parameters is used both as an ID and as another kind of value. The server would then confuse neighbouring IDs. Pass the value once for each use, as in id = ? OR name = ?.',
        );
      }
      return text.has(index) ? 'text' : undefined;
    });
  }
}

function notSent(reason: string): Error {
  return new SnowflakeConfigError(`This query was not sent, because ${reason}`);
}
