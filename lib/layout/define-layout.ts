import { SnowflakeConfigError } from '../errors.js';
import { compose } from './compose.js';
import { decode, identify } from './decode.js';
import { readDefinition } from './definition.js';
import { format, parse, type Encoding } from './encodings.js';
import { fastDecoder } from './fast-decode.js';
import { readEpoch, type Instant } from './instant.js';
import type { AnyLayout, CounterLayout, Layout, LayoutField } from './layout.js';
import { range } from './range.js';
import { STRUCTURE, IdStructure } from './id-structure.js';

/** What `defineLayout` takes. */
export interface LayoutDefinition<
  Fields extends readonly LayoutField[] = readonly LayoutField[],
  Previous extends readonly AnyLayout[] = readonly AnyLayout[],
> {
  /** For messages and the `urn` encoding. Default `'custom'`. */
  name?: string;
  /** The start of tick 0. Required with a `timestamp` field, and refused without one. */
  epoch?: Instant;
  /** The length of one step of the timestamp. Default 1. */
  tickMs?: number;
  /**
   * Most significant first, and 128 bits at most. `sequence` is required. `timestamp` comes before
   * all but constants. The sequence has at most 53 bits, and so have the node fields together.
   */
  fields: Fields;
  /** Older versions that `decode` still reads. Their constants differ from these in value only. */
  previous?: Previous;
}

type Named<Field extends LayoutField> = Exclude<Field['name'], 'timestamp' | 'sequence'>;
type NodeNames<Field extends LayoutField> = Named<Exclude<Field, { value: number }>>;
type FieldsOf<Old> = Old extends { decode(id: string): { fields: infer Fields } } ? Fields : never;
type InAny<Fields> = Fields extends unknown ? keyof Fields : never;
type InAll<Fields> = [Fields] extends [never] ? string : keyof Fields;

/** A field that only some versions have may be missing from a decoded ID. */
type Values<Names extends string, Old> = [Old] extends [never]
  ? Record<Names, number>
  : Record<Names & InAll<Old>, number> & Partial<Record<Names | InAny<Old>, number>>;

type Defined<Field extends LayoutField, Old> = 'timestamp' extends Field['name']
  ? Layout<NodeNames<Field>, Values<Named<Field>, FieldsOf<Old>>>
  : CounterLayout<NodeNames<Field>, Values<Named<Field>, FieldsOf<Old>>>;

/**
 * Makes a layout of your own. Field names are inferred, so a misspelt one does not compile.
 *
 * @throws SnowflakeConfigError with every reason why the layout is impossible.
 * @example
 * const orders = defineLayout({
 *   name: 'orders',
 *   epoch: '2026-01-01T00:00:00Z',
 *   fields: [
 *     { name: 'timestamp', bits: 41 },
 *     { name: 'machine', bits: 10 },
 *     { name: 'sequence', bits: 12 },
 *   ],
 * });
 */
export function defineLayout<
  const Fields extends readonly LayoutField[],
  const Previous extends readonly AnyLayout[] = [],
>(definition: LayoutDefinition<Fields, Previous>): Defined<Fields[number], Previous[number]> {
  return layoutOf(readDefinition(definition)) as Defined<Fields[number], Previous[number]>;
}

function layoutOf(structure: IdStructure): AnyLayout {
  const { name, bits, maxNodes, epoch, tickMs, previous } = structure;
  const fields = Object.freeze(
    structure.fields.map(({ shift: _shift, size: _size, ...field }) => Object.freeze(field)),
  );
  const decodeFast = fastDecoder(structure);
  const timed = (member: string): IdStructure => {
    if (structure.timestamp) return structure;
    throw new SnowflakeConfigError(`${member} needs a timestamp, but layout "${name}" has none.`);
  };
  const layout = {
    name,
    bits,
    fields,
    maxNodes,
    decode: (id: unknown) => decodeFast(id) ?? decode(structure, id),
    isValid(value: unknown): boolean {
      try {
        return Boolean(decodeFast(value) ?? identify(structure, value));
      } catch {
        return false;
      }
    },
    compose: (parts: unknown) => compose(structure, parts),
    format: (id: unknown, encoding: Encoding) => format(structure, id, encoding),
    parse: (text: unknown, encoding: Encoding) => parse(structure, text, encoding),
    range: (from: unknown, to: unknown) => range(timed('range'), from, to),
    withEpoch: (other: unknown) =>
      layoutOf(
        new IdStructure(
          timed('An epoch').name,
          fields,
          readEpoch('epoch', other),
          tickMs,
          previous,
        ),
      ),
  };
  if (structure.timestamp) {
    Object.assign(layout, {
      epoch,
      tickMs,
      idsPerSecond: (structure.sequence.size * 1000) / tickMs,
    });
    // A Date cannot be frozen, so each reader gets its own.
    const get = (): Date => new Date(structure.expiresAt);
    Object.defineProperty(layout, 'expiresAt', { get, enumerable: true });
  }
  return Object.freeze(Object.defineProperty(layout, STRUCTURE, { value: structure }));
}
