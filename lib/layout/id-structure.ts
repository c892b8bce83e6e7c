import { MAX_TIME } from './instant.js';

/** A group of neighbouring bits in an ID. */
export interface LayoutField {
  /** `timestamp`, `sequence`, or any other name for a node field, a constant or a per-ID field. */
  readonly name: string;
  readonly bits: number;
  /** Makes the field a constant, which marks the layout's version. */
  readonly value?: number;
  /** Each ID gets its own value, such as its row's shard, from `with()`. It must come after `sequence`. */
  readonly perId?: boolean;
}

export interface PlacedField extends LayoutField {
  /** How many bits lie below the field. */
  readonly shift: number;
  /** How many values a generator may give it: `2 ** bits`, or half if it holds the sign bit. */
  readonly size: number;
}

/** Where each field of one layout version sits, and the arithmetic that follows from it. */
export class IdStructure {
  readonly bits: number;
  readonly fields: readonly PlacedField[];
  readonly timestamp: PlacedField | undefined;
  readonly sequence: PlacedField;
  readonly nodeFields: readonly PlacedField[];
  readonly constants: readonly PlacedField[];
  readonly maxNodes: number;
  /** The last tick that a generator may use. Without a timestamp, 0 is the only tick. */
  readonly lastTick: number;
  /** The constants' values, packed high to low. */
  readonly version: bigint;

  constructor(
    readonly name: string,
    fields: readonly LayoutField[],
    readonly epoch: number,
    readonly tickMs: number,
    /** Every older version, however far back. */
    readonly previous: readonly IdStructure[],
  ) {
    this.bits = fields.reduce((sum, { bits }) => sum + bits, 0);
    let shift = this.bits;
    this.fields = fields.map((field) => {
      const holdsSign = this.bits === 64 && shift === 64;
      shift -= field.bits;
      return { ...field, shift, size: 2 ** (holdsSign ? field.bits - 1 : field.bits) };
    });
    this.timestamp = this.fields.find(({ name }) => name === 'timestamp');
    this.sequence = this.fields.find(({ name }) => name === 'sequence')!;
    this.constants = this.fields.filter(({ value }) => value !== undefined);
    this.nodeFields = this.fields.filter(isNodeField);
    this.maxNodes = countValues(this.nodeFields);
    const ticksThatFitADate = Math.floor(Math.min(MAX_TIME, MAX_TIME - epoch) / tickMs);
    this.lastTick = this.timestamp ? Math.min(this.timestamp.size, ticksThatFitADate) - 1 : 0;
    this.version = this.constants.reduce(
      (packed, { bits, value }) => (packed << BigInt(bits)) | BigInt(value!),
      0n,
    );
  }

  /** The tick that contains `ms`. */
  tickAt(ms: number): number {
    return Math.floor((ms - this.epoch) / this.tickMs);
  }

  /** When `tick` starts, in Unix ms. */
  startOf(tick: number): number {
    return this.epoch + tick * this.tickMs;
  }

  get expiresAt(): number {
    return this.startOf(this.lastTick + 1);
  }

  /** The ID with these parts, which must fit their fields. Its per-ID fields are 0. */
  pack(tick: number, node: number, sequence: number): bigint {
    const values: Record<string, number> = {
      ...splitNode(this.nodeFields, node),
      timestamp: tick,
      sequence,
    };
    return this.fields.reduce(
      (id, { name, bits, value, perId }) =>
        (id << BigInt(bits)) | BigInt(perId ? 0 : (value ?? values[name])),
      0n,
    );
  }
}

export function isNodeField({ name, value, perId }: LayoutField): boolean {
  return name !== 'timestamp' && name !== 'sequence' && value === undefined && !perId;
}

export function perIdFields({ fields }: IdStructure): PlacedField[] {
  return fields.filter(({ perId }) => perId);
}

/** How many different values `fields` can take together. */
export function countValues(fields: readonly PlacedField[]): number {
  return fields.reduce((count, { size }) => count * size, 1);
}

/** The value of one field of `id`. */
export function fieldOf(id: bigint, { shift, bits }: PlacedField): number {
  return Number(BigInt.asUintN(bits, id >> BigInt(shift)));
}

/** The values of `fields` as one number, high to low. A missing one counts as 0. */
export function packNode(fields: readonly LayoutField[], values: Record<string, number>): number {
  return fields.reduce(
    (node, { name, bits }) => node * 2 ** bits + (Object.hasOwn(values, name) ? values[name] : 0),
    0,
  );
}

/** The inverse of `packNode`. */
export function splitNode(fields: readonly LayoutField[], node: number): Record<string, number> {
  let below = fields.reduce((sum, { bits }) => sum + bits, 0);
  const values: Record<string, number> = {};
  for (const { name, bits } of fields) {
    below -= bits;
    values[name] = Math.floor(node / 2 ** below) % 2 ** bits;
  }
  return values;
}

/** Where the constants sit, as text. It must be the same for all versions of a layout. */
export function constantPositions({ constants }: IdStructure): string {
  return constants.map(({ shift, bits }) => `${bits}@${shift}`).join(',');
}

// These symbols are global, so that this copy of the package accepts a layout made by another copy.
const STRUCTURE = Symbol.for('nestjs-snowflake-id.shape');
/** Where a copy of 0.3 keeps the structure of a layout with per-ID fields. */
const STRUCTURE_IN_0_3 = Symbol.for('nestjs-snowflake-id.per-id-shape');

/** Lets `structureOf` find `structure` behind `layout`. */
export function attachStructure<T>(layout: T, structure: IdStructure): T {
  return Object.defineProperty(layout, STRUCTURE, { value: structure });
}

/** The structure behind a layout, or `undefined` for anything else. */
export function structureOf(layout: unknown): IdStructure | undefined {
  const holder = layout as Record<symbol, IdStructure | undefined> | undefined;
  return holder?.[STRUCTURE_IN_0_3] ?? holder?.[STRUCTURE];
}
