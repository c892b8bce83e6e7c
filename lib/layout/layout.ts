import type { Encoding } from './encodings.js';
import type { SnowflakeInput } from './id.js';
import type { Instant } from './instant.js';

/** One run of bits in an ID. */
export interface LayoutField {
  /** `timestamp`, `sequence`, or any other name for a node field or a constant. */
  readonly name: string;
  readonly bits: number;
  /** Makes the field a constant, which marks the layout's version. */
  readonly value?: number;
}

/** The parts of an ID whose layout has no timestamp. Safe for JSON. */
export interface DecodedCounter<Fields = Record<string, number>> {
  /** The ID in decimal. */
  id: string;
  /** The node fields, packed high to low. */
  node: number;
  sequence: number;
  /** Each node field and constant, by name. */
  fields: Fields;
}

/** The parts of an ID. Safe for JSON. */
export interface DecodedSnowflake<Fields = Record<string, number>> extends DecodedCounter<Fields> {
  /** The start of the ID's tick, in Unix ms. */
  timestamp: number;
  /** `timestamp` as a `Date`. */
  date: Date;
}

/** Bounds on IDs, in decimal, for `WHERE id >= gte AND id < lt`. */
export interface IdRange {
  gte: string;
  lt: string;
}

interface CounterParts<NodeField extends string> {
  /** Packed, or by field. Default 0. */
  node?: number | Readonly<Record<NodeField, number>>;
  /** Default 0. */
  sequence?: number;
}

interface LayoutBase {
  readonly name: string;
  /** The width of an ID. */
  readonly bits: number;
  /** Most significant first. */
  readonly fields: readonly LayoutField[];
  /** How many nodes the node fields can tell apart. */
  readonly maxNodes: number;
  /** Whether `decode` would accept `value`. Never throws. */
  isValid(this: void, value: unknown): boolean;
  /**
   * Writes an ID at a fixed width, so that byte order is ID order.
   *
   * @throws InvalidSnowflakeError if `id` is not an ID of this layout.
   * @throws SnowflakeConfigError if the layout has no such encoding.
   */
  format(this: void, id: SnowflakeInput, encoding: Encoding): string;
  /**
   * Reads what `format` wrote, padded or not, and returns the ID in decimal.
   *
   * @throws InvalidSnowflakeError if `text` is not an ID of this layout in that encoding.
   * @throws SnowflakeConfigError if the layout has no such encoding.
   */
  parse(this: void, text: string, encoding: Encoding): string;
}

/** How an ID's bits divide into fields. Take one from `layouts`, or make one with `defineLayout`. */
export interface Layout<
  NodeField extends string = string,
  Fields = Record<string, number>,
> extends LayoutBase {
  /** The start of tick 0, in Unix ms. */
  readonly epoch: number;
  /** The length of one step of the timestamp. */
  readonly tickMs: number;
  /** The first moment at which no ID can be issued. */
  readonly expiresAt: Date;
  /** The most that one node can issue. */
  readonly idsPerSecond: number;
  /**
   * Splits an ID of this layout, or of a `previous` version, into its parts.
   *
   * @throws InvalidSnowflakeError
   */
  decode(this: void, id: SnowflakeInput): DecodedSnowflake<Fields>;
  /**
   * The inverse of `decode`. It promises no uniqueness: new IDs come from a generator.
   *
   * @throws SnowflakeConfigError if a part does not fit its field.
   */
  compose(parts: CounterParts<NodeField> & { timestamp: Instant }): string;
  /**
   * Bounds that hold exactly the IDs whose timestamp is at or after `from` and before `to`. Times
   * outside the layout's life are clamped, so both bounds fit its column.
   *
   * @throws SnowflakeConfigError if a time is unreadable, `to` is before `from`, or `previous`
   * versions keep that period elsewhere.
   */
  range(this: void, from: Instant, to: Instant): IdRange;
  /**
   * The same layout from another epoch. `previous` versions keep their own.
   *
   * @throws SnowflakeConfigError if the epoch is unreadable or ambiguous.
   */
  withEpoch(this: void, epoch: Instant): Layout<NodeField, Fields>;
}

/** A layout without a timestamp: a plain counter with node bits. Its generator needs a store. */
export interface CounterLayout<
  NodeField extends string = string,
  Fields = Record<string, number>,
> extends LayoutBase {
  readonly epoch?: undefined;
  /**
   * Splits an ID of this layout, or of a `previous` version, into its parts.
   *
   * @throws InvalidSnowflakeError
   */
  decode(this: void, id: SnowflakeInput): DecodedCounter<Fields>;
  /**
   * The inverse of `decode`. It promises no uniqueness: new IDs come from a generator.
   *
   * @throws SnowflakeConfigError if a part does not fit its field.
   */
  compose(parts: CounterParts<NodeField>): string;
}

/** A layout of either kind, with any field names. */
export type AnyLayout =
  | Layout<string, Record<string, number | undefined>>
  | CounterLayout<string, Record<string, number | undefined>>;
