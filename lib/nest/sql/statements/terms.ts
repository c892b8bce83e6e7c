/** A stored column. */
export interface Origin {
  readonly name: string;
  /** Absent if its table is not known, but it has the name of an ID. */
  readonly holdsIds?: boolean;
  /** Whether the database counts it up. A copy of a table that once had a serial key may still hold IDs there. */
  readonly isSerial?: boolean;
}

/** What is known about the result of an expression. */
export interface Term {
  /** Absent for `NULL`, and where the parameters alone decide it. */
  readonly type?: 'number' | 'text' | 'unknown';
  /** The parameters that become a part of the result. Each is a whole number, in digits or as a bigint. */
  readonly parameters: readonly number[];
  readonly isId?: boolean;
  /** The stored column whose values it hands on, as `MAX(id)` does, or `COMPUTED`. Absent if not known. */
  readonly origin?: Origin;
  /** Whether it may be a number or text, so that not even a bigint is sure to suit it. */
  readonly isDisputed?: boolean;
  /** Present if the expression is only a stored column. */
  readonly column?: 'plain' | 'decimal';
  /** Whether it is a column, and some column of that name is marked. */
  readonly hasNameOfId?: boolean;
  /** Whether a bigint goes to this column as text, if the server can convert it. */
  readonly takesText?: boolean;
  /** Present if it is only a value. `other` is a number, `NULL`, or digits too large for a signed BIGINT. */
  readonly constant?: 'string' | 'bigint' | 'other';
  /** For `(a, b)`, and for a subquery with several columns. */
  readonly row?: readonly Term[];
}

export interface Column {
  readonly name: string;
  readonly term: Term;
}

/** A table, a view or a subquery. */
export interface Relation {
  readonly columns: readonly Column[];
  /** For a table that we do not know: what a column of that name may be. */
  readonly other?: (name: string) => Term;
}

/** The origin of a count or a sum, which is no ID whatever its alias says. */
export const COMPUTED: Origin = { name: '', holdsIds: false };
/** The origin of what `json_agg()` and the like give. */
export const MADE_JSON: Origin = { ...COMPUTED };

export const UNKNOWN: Term = { type: 'unknown', parameters: [] };
export const NUMBER: Term = { type: 'number', parameters: [] };
export const TEXT: Term = { type: 'text', parameters: [] };

/** The result may be any of `terms`, as in `COALESCE()` or `UNION`. If one is text, MySQL makes them all text. */
export function anyOf(terms: readonly Term[]): Term {
  const origins = terms.flatMap(({ origin }) => origin ?? []);
  return {
    type: (['text', 'unknown', 'number'] as const).find((it) => terms.some((t) => t.type === it)),
    parameters: [...new Set(terms.flatMap(({ parameters }) => parameters))],
    isId: terms.some(({ isId }) => isId),
    // A text column comes first, so that a string that may be meant for it stays a string.
    origin:
      terms.find(({ type, origin }) => type === 'text' && origin)?.origin ??
      origins.find((it) => it.holdsIds) ??
      origins.find((it) => it.holdsIds !== false) ??
      origins[0],
    isDisputed: terms.some(({ isDisputed }) => isDisputed),
  };
}
