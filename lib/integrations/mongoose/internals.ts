// Every use of a private part of Mongoose or @nestjs/mongoose is in this file. `checkInternals` tries
// each part at start-up, so that a release that changes one gives an error and not a wrong ID.
import { Prop, Schema as NestSchema, SchemaFactory } from '@nestjs/mongoose';
import { Mongoose, Schema, SchemaType } from 'mongoose';
import type { Document, Model, Query, Types } from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import { isRecord } from '../../problems.js';

export type Data = Record<string, unknown>;
export type AnyModel = Model<Data>;
export type AnyQuery = Query<unknown, Data>;

interface PrivateQuery {
  op?: string;
  _transforms: ((result: unknown) => unknown)[];
}

interface PrivateSchemaType {
  _isRef(type: SchemaType, value: unknown, owner?: Document, isLoading?: boolean): boolean;
  _castRef(value: unknown, owner?: Document, isLoading?: boolean): unknown;
}

/** What `@nestjs/mongoose` records of a `@Schema()` class. */
interface SchemaClass {
  readonly target: Function;
  readonly properties: readonly { propertyKey: string; options: unknown }[];
}

/** Mongoose's type for 64-bit integers, which its first releases of version 7 lack. */
export function bigIntType(): typeof Schema.Types.BigInt {
  if (!Schema.Types.BigInt) throw unsupported('Schema.Types.BigInt');
  return Schema.Types.BigInt;
}

/** The type of a list's items. It is not checked in advance, since a schema with no list works without it. */
export function itemTypeOf(list: SchemaType): SchemaType | undefined {
  if (!list.getEmbeddedSchemaType) throw unsupported('SchemaType.getEmbeddedSchemaType()');
  return list.getEmbeddedSchemaType();
}

/** Whether Mongoose takes `value` for a populated document, which may stand in place of its ID. */
export function isPopulated(...args: Parameters<PrivateSchemaType['_isRef']>): boolean {
  return (SchemaType as unknown as PrivateSchemaType)._isRef(...args);
}

export function castPopulated(
  type: SchemaType,
  ...args: Parameters<PrivateSchemaType['_castRef']>
): unknown {
  return (type as unknown as PrivateSchemaType)._castRef(...args);
}

/** Sets a default even if the schema has made documents, and so has cached its list of defaults. */
export function setDefault(schema: Schema, path: SchemaType, value: () => unknown): void {
  path.default(value);
  Object.assign(schema, { _defaultsCache: null });
}

/** Whether any of the subdocument's values came from the database. */
export function hasLoadedValues(subdocument: Types.Subdocument): boolean {
  return (subdocument.isInit as () => boolean)();
}

/** The prototype of the subdocuments in this path, and in no other. Mongoose 8 calls it `caster`. */
export function subdocumentPrototypeOf(path: SchemaType): Document {
  const type: typeof Document = Reflect.get(path, 'Constructor') ?? Reflect.get(path, 'caster');
  return type.prototype;
}

export function discriminatorsOf(schema: Schema): Schema[] {
  return Object.values(schema.discriminators ?? {});
}

/** The key and the value by which a document shows that it belongs to this discriminator. */
export function discriminatorTagOf(schema: Schema): { key: string; value: unknown } {
  const tag = Reflect.get(schema, 'discriminatorMapping');
  if (!tag?.key) throw unsupported('Schema.discriminatorMapping');
  return tag;
}

/** The prototype of this model's queries, and of no other's. */
export function queryPrototypeOf(model: AnyModel): AnyQuery {
  return (Reflect.get(model, 'Query') as typeof Query).prototype;
}

/** The name of the method that made the query, such as `findOne`. */
export function operationOf(query: AnyQuery): string {
  return (query as unknown as PrivateQuery).op ?? '';
}

/** As `query.transform()`, but ahead of the transforms that the application has added. */
export function transformFirst(query: AnyQuery, transform: (result: unknown) => unknown): void {
  const transforms = (query as unknown as PrivateQuery)._transforms;
  // Most queries have none, and push() is much faster.
  if (transforms.length === 0) transforms.push(transform);
  else transforms.unshift(transform);
}

/** Calls `listener` with each model that the connection compiles from now on. */
export function onNewModel(connection: AnyModel['db'], listener: (model: AnyModel) => void): void {
  connection.on('model', listener);
}

/**
 * The `@Schema()` classes that `schema` was made from, base classes first. A schema does not know its
 * class, but its definition holds the same option objects that were given to the class's `@Prop()`s.
 */
export function classesOf(schema: Schema): Function[] {
  const storage: { schemas: SchemaClass[] } = Reflect.get(globalThis, 'MongoTypeMetadataStorage');
  const definition: Data = schema.obj ?? {};
  const matches = storage.schemas.filter(({ properties }) => {
    if (!properties.every(({ propertyKey }) => propertyKey in definition)) return false;
    const own = properties.filter(({ options }) => isRecord(options));
    const found = own.filter(({ propertyKey, options }) => definition[propertyKey] === options);
    return found.length > 0 && found.length === new Set(own.map((each) => each.propertyKey)).size;
  });
  return matches
    .sort((a, b) => a.properties.length - b.properties.length)
    .map(({ target }) => target);
}

/**
 * Tries each private part on a model of its own, which never connects.
 *
 * @throws SnowflakeConfigError that names the first part that is missing or works differently.
 */
export function checkInternals(): void {
  class Trial {}
  Prop({ type: String })(Trial.prototype, 'text');
  Prop({ type: [new Schema({ text: String })] })(Trial.prototype, 'list');
  Prop({ type: Schema.Types.Mixed, ref: 'Trial' })(Trial.prototype, 'other');
  NestSchema({ autoCreate: false, autoIndex: false })(Trial);
  const schema: Schema = SchemaFactory.createForClass(Trial);
  check('MongoTypeMetadataStorage', () => classesOf(schema).includes(Trial));

  // With buffering, the model would hold a timer while it waits for a connection.
  const mongoose = new Mongoose().set('bufferCommands', false);
  const announced: AnyModel[] = [];
  onNewModel(mongoose.connection, (model) => announced.push(model));
  const model: AnyModel = mongoose.model<Data>('Trial', schema);
  const document = new model({ list: [{}] }) as Document;
  const other = model.schema.path('other');
  const query: AnyQuery = model.distinct('text');

  check('the event "model" of a connection', () => announced.includes(model));
  check('Model.Query', () => Object.getPrototypeOf(query) === queryPrototypeOf(model));
  check('Query.op', () => operationOf(query) === 'distinct');
  check('Query._transforms', () => {
    query.transform(String);
    return (query as unknown as PrivateQuery)._transforms.includes(String);
  });
  check('SchemaType._isRef()', () => isPopulated(other, document, document, true));
  check('SchemaType._castRef()', () => castPopulated(other, document, document) === document);
  check('Schema._defaultsCache', () => {
    setDefault(model.schema, other, () => 'default');
    return new model().get('other') === 'default';
  });
  check('DocumentArray.Constructor', () => {
    const prototype = subdocumentPrototypeOf(model.schema.path('list'));
    return Object.getPrototypeOf(document.get('list.0')) === prototype;
  });
  check('Document.isInit()', () => {
    const loaded = model.hydrate({ list: [{ text: 'stored' }] }) as Document;
    return hasLoadedValues(loaded.get('list.0')) && !hasLoadedValues(document.get('list.0'));
  });
}

function check(part: string, works: () => boolean): void {
  try {
    if (works()) return;
  } catch (cause) {
    throw unsupported(part, { cause });
  }
  throw unsupported(part);
}

function unsupported(part: string, options?: ErrorOptions): SnowflakeConfigError {
  return new SnowflakeConfigError(
    `nestjs-snowflake-id/mongoose cannot work with Mongoose ${new Mongoose().version}: it needs ${part}, which is missing or has changed. Use Mongoose 8 (from 8.7) or 9, with @nestjs/mongoose 11 or 12. If yours is newer, update nestjs-snowflake-id.`,
    options,
  );
}
