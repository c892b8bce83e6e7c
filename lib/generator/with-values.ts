import { SnowflakeConfigError } from '../errors.js';
import { perIdFields, type IdStructure } from '../layout/id-structure.js';
import { readPerId, showPerId } from '../layout/per-id.js';
import { isRecord } from '../problems.js';
import type { IdCalls, SnowflakeGenerator } from './generator.js';

/**
 * A generator's calls for IDs, and its `with`. The `plain` calls leave per-ID fields at 0. So if the
 * layout has such fields, the calls refuse, and only `with` gives IDs.
 */
export function callsFor(
  structure: IdStructure,
  plain: IdCalls,
): IdCalls & Pick<SnowflakeGenerator, 'with'> {
  const amountOf = perIdReader(structure);
  return {
    ...(perIdFields(structure).length > 0 ? refusing(structure) : plain),
    with: (values) => adding(amountOf(values), plain),
  };
}

/** `readPerId`, with a fast path for one field and a valid number, since `with` is called for each row. */
export function perIdReader(structure: IdStructure): (values: unknown) => bigint {
  const plain = (values: unknown): bigint => readPerId('with()', values, structure);
  const fields = perIdFields(structure);
  if (fields.length !== 1) return plain;
  const [{ name, size, shift }] = fields;
  const step = 1n << BigInt(shift);
  return (values) => {
    const value = isRecord(values) && hasOnly(values, name) && values[name];
    const fits = typeof value === 'number' && Number.isInteger(value) && value >= 0 && value < size;
    return fits ? BigInt(value) * step : plain(values);
  };
}

function hasOnly(values: object, name: string): boolean {
  const keys = Object.keys(values);
  return keys.length === 1 && keys[0] === name;
}

/** The error for a call, such as `nextId()`, that gave no values. */
export function valuesMissing({ name, fields }: IdStructure, call: string): SnowflakeConfigError {
  return new SnowflakeConfigError(
    `Each ID of layout "${name}" needs its own ${showPerId(fields)}. Call with(${showPerId(fields)}).${call}.`,
  );
}

function adding(amount: bigint, plain: IdCalls): IdCalls {
  const addTo = (id: string): string => add(id, amount);
  const addToAll = (ids: string[]): string[] => ids.map(addTo);
  return {
    nextId: () => String(plain.nextBigInt() + amount),
    nextBigInt: () => plain.nextBigInt() + amount,
    nextIds: (count) => addToAll(plain.nextIds(count)),
    nextIdAsync: (options) => plain.nextIdAsync(options).then(addTo),
    nextIdsAsync: (count, options) => plain.nextIdsAsync(count, options).then(addToAll),
  };
}

export function add(id: string, amount: bigint): string {
  return String(BigInt(id) + amount);
}

function refusing(structure: IdStructure): IdCalls {
  const refuse = (call: string): never => {
    throw valuesMissing(structure, call);
  };
  return {
    nextId: () => refuse('nextId()'),
    nextBigInt: () => refuse('nextBigInt()'),
    nextIds: () => refuse('nextIds(count)'),
    nextIdAsync: async () => refuse('nextIdAsync()'),
    nextIdsAsync: async () => refuse('nextIdsAsync(count)'),
  };
}
