// Prepares the arguments of a call for Prisma. The schema decides what is an ID, so values inside a
// JSON column are left alone. Arguments are changed in place, since each extension gets its own copy.
import { BadRequestException } from '@nestjs/common';
import type { IdSlot } from '../../nest/new-ids/id-filler.js';
import { isRecord } from '../../problems.js';
import { readOr400 } from '../../nest/new-ids/given-id.js';
import type { Model } from './models.js';

export type Args = Record<string, unknown>;

const LARGEST_EXACT_NUMBER = BigInt(Number.MAX_SAFE_INTEGER);

/** The operators that take values of the field itself, as in `id: { in: [...] }`. */
const OPERATORS = new Set(
  'equals not in notIn lt lte gt gte has hasEvery hasSome set push _min _max _sum'.split(' '),
);

/** On MySQL and SQLite, Prisma does these with floating-point numbers, so even `increment: 0` rounds. */
const ARITHMETIC = new Set(['increment', 'decrement', 'multiply', 'divide']);

/** The nested writes that take nothing but a filter. */
const BY_FILTER = new Set(['connect', 'disconnect', 'set', 'delete', 'deleteMany']);

/** What the arguments of one call hold. */
export interface Found {
  /** The places where new rows need an ID, parents first. */
  readonly slots: IdSlot[];
  /** Whether one of the given IDs is too large for a JavaScript number. */
  hasLargeId: boolean;
}

/**
 * Turns each ID in the arguments of one call into a `bigint`.
 *
 * @throws a 400 if a value is not an ID.
 */
export function prepareArguments(model: Model, operation: string, args: Args): Found {
  const found: Found = { slots: [], hasLargeId: false };
  visitCall(model, operation, args, found);
  return found;
}

/**
 * The fast path of `prepareArguments`, for the `data` of a `create` that has no list or object in it. It
 * leaves `data` as it is, and gives a prepared copy, or else `undefined`.
 */
export function prepareFlatRow(model: Model, data: Args, found: Found): Args | undefined {
  const row: Args = {};
  for (const field in data) {
    const value = data[field];
    const isFlat = typeof value !== 'object' || value === null || value instanceof Date;
    if (!isFlat || field === '__proto__') return undefined;
    row[field] = model.ids.has(field) ? toBigInts(value, `${model.name}.${field}`, found) : value;
  }
  addSlots(model, row, found);
  return row;
}

function visitCall(model: Model, operation: string, args: Args, found: Found): void {
  visitQuery(model, args, found);
  const isCreate = operation.startsWith('create');
  const created = isCreate ? args.data : args.create;
  const updated = isCreate ? undefined : (args.data ?? args.update);
  if (created) for (const row of records(created)) visitNewRow(model, row, found);
  if (isRecord(updated)) visitRow(model, updated, found);
}

function visitQuery(model: Model, args: Args, found: Found): void {
  const { where, cursor, having, select, include } = args;
  if (where) visitFilter(model, where, found);
  if (cursor) visitFilter(model, cursor, found);
  if (having) visitFilter(model, having, found);
  if (isRecord(select)) visitSelection(model, select, found);
  if (isRecord(include)) visitSelection(model, include, found);
}

function visitSelection(model: Model, selection: Args, found: Found): void {
  for (const [key, value] of Object.entries(selection)) {
    const related = key === '_count' ? model : model.relations.get(key);
    if (related && isRecord(value)) visitQuery(related, value, found);
  }
}

function visitFilter(model: Model, filters: unknown, found: Found): void {
  for (const filter of records(filters)) {
    for (const [key, value] of Object.entries(filter)) {
      if (model.ids.has(key)) filter[key] = toBigInts(value, `${model.name}.${key}`, found);
      else if (model.relations.has(key)) visitFilter(model.relations.get(key)!, value, found);
      // Any other key is a compound key, or an operator such as AND or some. Each holds a filter.
      else if (!model.fields.has(key)) visitFilter(model, value, found);
    }
  }
}

function visitNewRow(model: Model, row: Args, found: Found): void {
  addSlots(model, row, found);
  visitRow(model, row, found);
}

function addSlots(model: Model, row: Args, found: Found): void {
  for (const [field, generator] of model.generated) {
    // As with a default in the schema, a null is a value that the caller has given.
    if (row[field] !== undefined && !isSkip(row[field])) continue;
    found.slots.push({
      label: `${model.name}.${field}`,
      generator,
      as: 'bigint',
      get: () => undefined,
      set: (id) => (row[field] = id),
    });
  }
}

function visitRow(model: Model, row: Args, found: Found): void {
  for (const field of model.ids) {
    if (field in row) row[field] = toBigInts(row[field], `${model.name}.${field}`, found);
  }
  visitNestedWrites(model, row, found);
}

function visitNestedWrites(model: Model, row: Args, found: Found): void {
  for (const field in row) {
    const writes = row[field];
    const related = model.relations.get(field);
    if (!related || !isRecord(writes)) continue;
    for (const [operation, value] of Object.entries(writes)) {
      for (const args of records(value)) {
        if (BY_FILTER.has(operation)) visitFilter(related, args, found);
        else if (operation === 'create') visitNewRow(related, args, found);
        else if (operation === 'update') visitNestedUpdate(related, args, found);
        else visitCall(related, operation, args, found);
      }
    }
  }
}

/** The update of a to-one relation is either `{ where?, data }` or the row itself. */
function visitNestedUpdate(model: Model, args: Args, found: Found): void {
  const { where, data, ...others } = args;
  if (!isRecord(data) || Object.keys(others).length > 0) return visitRow(model, args, found);
  if (where || !model.fields.has('data')) return visitCall(model, 'update', args, found);
  // The model has a column named `data`, so `{ data }` is ambiguous: Prisma takes it for a row if it
  // can, and otherwise for that column's value. So its IDs are checked, but stay as they were given.
  const mayBeRow = Object.entries(data).every(([key, value]) =>
    model.ids.has(key) ? !isWords(value) : model.fields.has(key),
  );
  if (!mayBeRow) return;
  for (const field of model.ids) toBigInts(data[field], `${model.name}.${field}`, found);
  visitNestedWrites(model, data, found);
}

/** Text that Prisma cannot take for a `BigInt`. */
function isWords(value: unknown): boolean {
  return typeof value === 'string' && !/^[+-]?\d+$/.test(value);
}

/** Leaves `value` as it is, and returns a copy in which each ID is a `bigint`. */
function toBigInts(value: unknown, label: string, found: Found): unknown {
  if (value === undefined || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => toBigInts(item, label, found));
  if (!isRecord(value)) {
    const id = readOr400(value, label);
    found.hasLargeId ||= id > LARGEST_EXACT_NUMBER;
    return id;
  }
  // An object without operators, such as a reference to a field, must keep its class.
  let copy = value;
  for (const [key, operand] of Object.entries(value)) {
    if (OPERATORS.has(key)) copy = { ...copy, [key]: toBigInts(operand, label, found) };
    else if (ARITHMETIC.has(key) && operand !== undefined) {
      throw new BadRequestException(`${label}: ${key} could round an ID. Set the new ID instead.`);
    }
  }
  return copy;
}

/** Prisma accepts one object wherever it accepts a list. It refuses other values by itself. */
function records(value: unknown): Args[] {
  if (Array.isArray(value)) return value.filter(isRecord);
  return isRecord(value) ? [value] : [];
}

/** `Prisma.skip` stands for a missing value. */
function isSkip(value: unknown): boolean {
  return isRecord(value) && typeof value.ifUndefined === 'function';
}
