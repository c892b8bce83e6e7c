// Random layouts, and the plainest possible model of them. It shares no code with lib/.
import fc from 'fast-check';
import { defineLayout } from 'nestjs-snowflake-id/core';

export const seeded = { seed: 20260101, numRuns: 400 };

const LAST_DATE = 8_640_000_000_000_000n;

const width = fc.oneof(fc.integer({ min: 1, max: 8 }), fc.integer({ min: 1, max: 26 }));

const definitions = fc
  .record({
    timestampBits: fc.integer({ min: 1, max: 64 }),
    sequenceBits: fc.oneof(width, fc.integer({ min: 1, max: 53 })),
    nodeBits: fc.array(width, { maxLength: 4 }),
    sequenceAt: fc.nat(4),
    constants: fc.array(fc.tuple(fc.nat(7), fc.integer({ min: 1, max: 4 }), fc.nat(15)), {
      maxLength: 2,
    }),
    fillTo: fc.constantFrom(0, 0, 32, 53, 63, 64, 128),
    epoch: fc.oneof(fc.constant(0), fc.integer({ min: 1e11, max: 1.7e12 })),
    tickMs: fc.oneof(fc.constantFrom(1, 10, 1000), fc.integer({ min: 1, max: 100_000 })),
  })
  .map(
    ({ timestampBits, sequenceBits, nodeBits, sequenceAt, constants, fillTo, epoch, tickMs }) => {
      const timestamp = { name: 'timestamp', bits: timestampBits };
      const fields: { name: string; bits: number; value?: number }[] = nodeBits.map((bits, i) => ({
        name: `n${i}`,
        bits,
      }));
      fields.splice(sequenceAt, 0, { name: 'sequence', bits: sequenceBits });
      fields.unshift(timestamp);
      constants.forEach(([at, bits, value], i) =>
        fields.splice(at, 0, { name: `c${i}`, bits, value: value % 2 ** bits }),
      );
      timestamp.bits = Math.max(fillTo - (sum(fields) - timestampBits), 0) || timestampBits;
      return { name: 'model', epoch, tickMs, fields };
    },
  )
  .filter(({ fields }) => {
    const [top] = fields;
    const negative = sum(fields) === 64 && (top.value ?? 0) >= 2 ** (top.bits - 1);
    return (
      sum(fields) <= 128 && sum(fields.filter(({ name }) => name[0] === 'n')) <= 53 && !negative
    );
  });

function sum(fields) {
  return fields.reduce((total, { bits }) => total + bits, 0);
}

const least = (a, b) => (a < b ? a : b);

function modelOf(definition) {
  const { fields, epoch, tickMs } = definition;
  const bits = sum(fields);
  const size = (some) => 1n << BigInt(sum(some));
  const nodeFields = fields.filter(({ name }) => name[0] === 'n');
  const timestampField = fields.find(({ name }) => name === 'timestamp');
  const signed = bits === 64 && fields[0] === timestampField;
  const datable = (LAST_DATE - BigInt(epoch)) / BigInt(tickMs);
  return {
    definition,
    layout: defineLayout<[{ name: 'timestamp'; bits: 1 }]>(definition),
    bits,
    /** How many ticks a generator may use. */
    ticks: least(size([timestampField]) / (signed ? 2n : 1n), datable),
    nodes: size(nodeFields),
    sequences: size(fields.filter(({ name }) => name === 'sequence')),
    timeOf: (tick) => Number(BigInt(epoch) + tick * BigInt(tickMs)),
    /** Writes each field in binary, and reads the whole as one number. */
    build({ tick, node, sequence }) {
      let nodeDigits = node.toString(2).padStart(sum(nodeFields), '0');
      const named = {};
      const digits = fields.map(({ name, bits, value }) => {
        if (name === 'timestamp') return tick.toString(2).padStart(bits, '0');
        if (name === 'sequence') return sequence.toString(2).padStart(bits, '0');
        const text = value?.toString(2).padStart(bits, '0') ?? nodeDigits.slice(0, bits);
        if (value === undefined) nodeDigits = nodeDigits.slice(bits);
        named[name] = parseInt(text, 2);
        return text;
      });
      return { id: BigInt(`0b${digits.join('')}`), fields: named };
    },
  };
}

export const models = definitions.map(modelOf);

const under = (size) => fc.oneof(fc.constantFrom(0n, size - 1n), fc.bigInt(0n, size - 1n));

/** A model with `count` IDs that its generator could issue, and the parts of each. */
export const withIds = (count) =>
  models.chain((model) =>
    fc
      .array(
        fc.record({
          tick: under(model.ticks),
          node: under(model.nodes),
          sequence: under(model.sequences),
        }),
        {
          minLength: count,
          maxLength: count,
        },
      )
      .map((all) => ({ ...model, ids: all.map((parts) => ({ ...parts, ...model.build(parts) })) })),
  );
