// A shape says where a value holds IDs. A schema has one, and so has each stage of a pipeline.
// A list has the shape of its items, as in MongoDB's own paths. `undefined` means "no known ID".
import { Document, type Schema, type SchemaType } from 'mongoose';
import { isRecord } from '../../problems.js';
import { discriminatorsOf, discriminatorTagOf, itemTypeOf, type Data } from './internals.js';
import { guardFilter } from './old-references.js';
import { idTypeOf } from './schema-type.js';
import { isLong, textOfIds, textOfLong } from './stored-ids.js';

export type Shape = Fields | undefined;

interface Fields {
  /** `$*` stands for each key of a map. */
  readonly fields: Map<string, Fields>;
  /** The exact shape of each discriminator, by the value of the property `key`. */
  variants?: { key: string; shapes: Map<unknown, Fields> };
  /** Whether the value's keys are paths with dots, as in a change event's `updatedFields`. */
  readonly hasPaths?: boolean;
}

/** The shape of an ID itself. */
export const ID: Fields = { fields: new Map() };

/** The shape of what may be an ID as text: a constant with only digits, or any part of a Mixed value. */
export const DIGITS: Fields = { fields: new Map() };

export function hasIds(shape: Fields): boolean {
  const reached = new Set([shape]);
  for (const { fields } of reached) for (const field of fields.values()) reached.add(field);
  return reached.has(ID);
}

let shapes = new WeakMap<Schema, Fields>();

/** Call this when a schema may have gained paths. */
export function forgetShapes(): void {
  shapes = new WeakMap();
}

/** An object that stays the same until `forgetShapes()`. */
export const shapesVersion = (): object => shapes;

export function shapeOf(schema: Schema): Fields {
  const known = shapes.get(schema);
  if (known) return known;
  const shape: Fields = { fields: new Map() };
  // Set before it is filled, since a schema can contain itself.
  shapes.set(schema, shape);
  const variants = discriminatorsOf(schema);
  const added = variants.flatMap(({ paths }) => Object.values(paths));
  // Discriminators can give one name different types, and then a number need not be an ID.
  const notIds = new Set(added.filter((path) => !idTypeOf(path)).map(({ path }) => path));
  const shared = added.filter((path) => !idTypeOf(path) || !notIds.has(path.path));
  for (const path of shared) if (!(path.path in schema.paths)) addPath(shape, path);
  for (const path of Object.values(schema.paths)) addPath(shape, path);
  for (const variant of variants) {
    const { key, value } = discriminatorTagOf(variant);
    (shape.variants ??= { key, shapes: new Map() }).shapes.set(value, shapeOf(variant));
  }
  return shape;
}

function addPath(shape: Fields, path: SchemaType): void {
  const mixed = mixedTypeOf(path) ? DIGITS : undefined;
  addField(shape, path.path, path.schema ? shapeOf(path.schema) : idTypeOf(path) ? ID : mixed);
}

function addField(shape: Fields, path: string, inner: Shape): void {
  const [name, ...rest] = path.split('.');
  if (inner) shape.fields.set(name, withField(shape.fields.get(name), rest, inner)!);
}

/** The paths that hold an ID in each of these schemas, and of their discriminators, that has the path. */
export function commonShape(given: Schema[], outer: [Schema[], Fields][] = []): Fields {
  const schemas = [...new Set(given.flatMap((schema) => [schema, ...discriminatorsOf(schema)]))];
  // A schema can contain itself.
  const known = outer.find(([each]) => schemas.every((schema) => each.includes(schema)));
  if (known) return known[1];
  const shape: Fields = { fields: new Map() };
  if (given.length === 1) shape.variants = shapeOf(given[0]).variants;
  for (const name of new Set(schemas.flatMap(({ paths }) => Object.keys(paths)))) {
    if (schemas.some((schema) => !schema.paths[name] && mayStoreAt(schema, name))) continue;
    const paths = schemas.flatMap((schema) => schema.paths[name] ?? []);
    const inner = paths.flatMap(({ schema }) => schema ?? []);
    if (paths.every(idTypeOf)) addField(shape, name, ID);
    else if (paths.every(mixedTypeOf)) addField(shape, name, DIGITS);
    else if (inner.length === paths.length) {
      addField(shape, name, commonShape(inner, [...outer, [schemas, shape]]));
    }
  }
  return shape;
}

/** Whether a schema that does not declare `name` may still have a value of its own there. */
function mayStoreAt(schema: Schema, name: string): boolean {
  const overlaps = (path: string): boolean =>
    name.startsWith(`${path}.`) || path.startsWith(`${name}.`);
  return schema.get('strict') === false || Object.keys(schema.paths).some(overlaps);
}

/** The type of a Mixed path, or of a list's Mixed items. Nest also turns `Types.ObjectId` into Mixed. */
function mixedTypeOf(path: SchemaType | undefined): SchemaType | undefined {
  const type = path?.instance === 'Array' ? itemTypeOf(path) : path;
  return type?.instance === 'Mixed' ? type : undefined;
}

/** Whether the path is Mixed, and is no reference. */
export function isMixed(path: SchemaType | undefined): boolean {
  const options = mixedTypeOf(path)?.options;
  return !!options && !options.ref && !options.refPath;
}

/** The shape of the discriminator that a document or a filter names, or else `shape` itself. */
export function variantOf(shape: Shape, data: unknown): Shape {
  return (isRecord(data) && shape?.variants?.shapes.get(data[shape.variants.key])) || shape;
}

/** The shape at a path such as `lines.product`, `lines.0.product` or `lines.$[].product`. */
export function shapeAt(shape: Shape, path: string): Shape {
  if (!shape || shape === DIGITS) return shape;
  const field = shape.fields.get(path);
  if (field) return field;
  if (path.includes('.')) return path.split('.').reduce(shapeAt, shape);
  return shape.fields.get('$*') ?? (/^(\d+|\$|\$\[\w*\])$/.test(path) ? shape : undefined);
}

/** A copy of `shape` that has `inner` at the path with these steps. */
function withField(shape: Shape, [name, ...rest]: string[], inner: Shape): Shape {
  if (name === undefined) return inner;
  const fields = new Map(shape?.fields);
  const field = withField(fields.get(name), rest, inner);
  if (field) fields.set(name, field);
  else fields.delete(name);
  return fields.size > 0 ? { fields } : undefined;
}

/** The shape of a document with these fields. A name may have dots. */
export function shapeWith(fields: [string, Shape][], base?: Shape): Shape {
  return fields.reduce((shape, [path, inner]) => withField(shape, path.split('.'), inner), base);
}

/** The shape of a change stream's event about such a document. */
export function eventOf(document: Shape): Shape {
  const byPath = document && { fields: document.fields, hasPaths: true };
  return shapeWith([
    ['fullDocument', document],
    ['fullDocumentBeforeChange', document],
    ['documentKey', byPath],
    ['updateDescription.updatedFields', byPath],
  ]);
}

/** The shape of a value that can come from any of these. */
export function anyOf(choices: Shape[]): Shape {
  const known = [...new Set(choices)].filter((shape) => shape !== undefined);
  if (known.length <= 1) return known[0];
  if (known.includes(ID)) return ID;
  // Of two fields with one name, the later one counts, unless only the earlier one has IDs.
  const all = known.flatMap(({ fields }) => [...fields]);
  return { fields: new Map([...all, ...all.filter(([, field]) => hasIds(field))]) };
}

/** Turns the IDs in a result into strings. It changes objects in place, and returns the result. */
export function toText(shape: Shape, value: unknown): unknown {
  if (!shape || shape === DIGITS) return value;
  if (shape === ID) return textOfIds(value);
  if (typeof value !== 'object' || value === null || value instanceof Document) return value;
  if (Array.isArray(value)) {
    if (!shape.variants && !hasFreeKeys(shape) && areLiterals(value)) fieldsToText(shape, value);
    else for (const item of value) toText(shape, item);
    return value;
  }
  if (value instanceof Map) {
    for (const [key, item] of value) value.set(key, toText(shapeAt(shape, key), item));
    return value;
  }
  const data = value as Data;
  if (hasFreeKeys(shape)) {
    for (const key of Object.keys(data)) data[key] = toText(shapeAt(shape, key), data[key]);
  } else {
    fieldsToText(variantOf(shape, data)!, [data]);
  }
  return data;
}

const hasFreeKeys = (shape: Fields): boolean => shape.hasPaths ?? shape.fields.has('$*');

function areLiterals(values: unknown[]): boolean {
  for (let i = 0; i < values.length; i++) if (values[i]?.constructor !== Object) return false;
  return true;
}

/** Goes field by field, which is faster for a long list than document by document. */
function fieldsToText({ fields }: Fields, documents: Data[]): void {
  for (const [key, field] of fields) {
    if (key === '_id' && field === ID) keysToText(documents);
    else if (field === ID) idsToText(documents, key);
    else if (field !== DIGITS) fieldToText(documents, key, field);
  }
}

function fieldToText(documents: Data[], key: string, field: Fields): void {
  for (const document of documents) {
    const item = document[key];
    if (item !== undefined) document[key] = toText(field, item);
  }
}

/** V8 reaches a property much faster if the code spells out its name. */
function keysToText(documents: Data[]): void {
  for (let i = 0; i < documents.length; i++) {
    const document = documents[i];
    if (document._id !== undefined) document._id = textOfIds(document._id);
  }
}

function idsToText(documents: Data[], key: string): void {
  for (let i = 0; i < documents.length; i++) {
    const document = documents[i];
    const item = document[key];
    if (isLong(item)) document[key] = textOfLong(item);
    else if (item !== undefined) document[key] = guardFilter(textOfIds(item));
  }
}

/** The operators of an update that take values. The others take a count, a name or a flag. */
export const VALUE_OPERATORS = '$set $setOnInsert $min $max $push $addToSet $pull $pullAll'.split(
  ' ',
);

type Convert = (id: unknown, path: string) => unknown;

/** A copy of an update or a whole document, in which `convert` has replaced each ID. */
export function mapUpdate(shape: Shape, update: Data, convert: Convert): Data {
  const variant = variantOf(shape, update);
  return mapValues(update, (value, key) =>
    mapIds(VALUE_OPERATORS.includes(key) ? shape : shapeAt(variant, key), value, convert, key),
  );
}

/** The operators of filters and updates whose operand has the shape of the field itself. */
const SAME_SHAPE = /^\$(eq|ne|gte?|lte?|in|nin|all|not|elemMatch|and|or|nor|each)$/;

/** A copy of a value, a filter or an update's operand, in which `convert` has replaced each ID. */
export function mapIds(shape: Shape, value: unknown, convert: Convert, path = ''): unknown {
  if (!shape || shape === DIGITS || value === null || value === undefined) return value;
  if (Array.isArray(value)) return Array.from(value, (item) => mapIds(shape, item, convert, path));
  if (value instanceof Map) return mapIds(shape, Object.fromEntries(value), convert, path);
  if (!isPlain(value)) return shape === ID ? convert(value, path) : value;
  const variant = variantOf(shape, value);
  return mapValues(value, (item, key) => {
    if (!key.startsWith('$')) return mapIds(shapeAt(variant, key), item, convert, key);
    return SAME_SHAPE.test(key) ? mapIds(shape, item, convert, path) : item;
  });
}

/** Whether this is an object literal, and not a Date, a document or one of the driver's values. */
export function isPlain(value: unknown): value is Data {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  // Jest gives each test file its own `Object.prototype`.
  return prototype === Object.prototype || !prototype || !Object.getPrototypeOf(prototype);
}

export function mapValues(data: Data, map: (value: unknown, key: string) => unknown): Data {
  // The spread keeps symbols, such as the mark of mongoose.trusted().
  const copy = { ...data };
  for (const key of Object.keys(copy)) copy[key] = map(copy[key], key);
  return copy;
}
