// Which paths of a schema hold IDs, and where a plain object has them.
import { Document, type Schema, type SchemaType } from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import { idPropertiesOf } from '../../nest/new-ids/id-properties.js';
import { isRecord, type Problems } from '../../problems.js';
import { newIdDefault, type Fill } from './new-ids.js';
import { allowLookupById, idTypeOf } from './schema-type.js';

export interface IdPath {
  readonly path: SchemaType;
  /** `undefined` for a reference. */
  readonly fill: Fill | undefined;
}

type Data = Record<string, unknown>;

/** What `@nestjs/mongoose` records of a `@Schema()` class. */
interface SchemaClass {
  readonly target: Function;
  readonly properties: readonly { propertyKey: string; options: unknown }[];
}

const fills = new WeakMap<SchemaType, Fill>();

/** Gives each `@SnowflakeId()` path, here and in subdocuments, its default. */
export function markPaths(root: Schema, problems: Problems): void {
  for (const schema of schemasIn(root)) {
    Object.values(schema.paths).forEach(allowLookupById);
    for (const { target } of markedClassesOf(schema)) {
      for (const { property, generator, as } of idPropertiesOf(target)) {
        const fill = { label: `${target.name}.${String(property)}`, generator, as };
        const path: SchemaType | undefined = schema.paths[String(property)];
        if (path?.instance === 'String' || path?.instance === 'BigInt') {
          if (property === '_id' && !fills.has(path)) path.set(dropNull);
          fills.set(path, fill);
          path.default(newIdDefault(path.path, fill));
          // Mongoose lists the paths that have a default when it first makes a document.
          Object.assign(schema, { _defaultsCache: null });
        } else {
          const fault = path ? `has the type ${path.instance}` : 'is not in the schema';
          problems.add(
            `${fill.label} is marked @SnowflakeId() but ${fault}, so its ID would not be stored. Declare it as a string, with @SnowflakeProp() or @Prop().`,
          );
        }
      }
    }
  }
}

/** A null key takes no default, and the driver would replace it with an ObjectId. */
function dropNull(this: unknown, id: unknown): unknown {
  return id === null && this instanceof Document ? undefined : id;
}

/** Those of `root`, its subdocuments and their discriminators. */
export function idPathsIn(root: Schema): IdPath[] {
  return [...schemasIn(root)]
    .flatMap((schema) => Object.values(schema.paths))
    .filter((path) => fills.has(path) || idTypeOf(path))
    .map((path) => ({ path, fill: fills.get(path) }));
}

export function fillOf(path: SchemaType | undefined): Fill | undefined {
  return path && fills.get(path);
}

/**
 * Copies a plain document, or a list of them, as deep as its subdocuments go. `visit` is called with
 * each place in the copy that is for an ID, whether or not it has one.
 */
export function copyVisiting(
  schema: Schema,
  data: unknown,
  visit: (holder: Data, key: string, path: SchemaType) => void,
): unknown {
  if (Array.isArray(data)) return data.map((each) => copyVisiting(schema, each, visit));
  if (!isRecord(data) || data instanceof Document) return data;

  const descend = (holder: Data, [step, ...rest]: string[], path: SchemaType): void => {
    // `$*` stands for each key of a map.
    for (const key of step === '$*' ? Object.keys(holder) : [step]) {
      const value = holder[key];
      if (rest.length > 0) {
        const isPlain = isRecord(value) && !(value instanceof Map || value instanceof Document);
        if (isPlain) descend((holder[key] = { ...value }), rest, path);
      } else if (!path.schema) visit(holder, key, path);
      else if (value) holder[key] = copyVisiting(path.schema, value, visit);
    }
  };
  const copy = { ...data };
  for (const path of Object.values(variantOf(schema, data).paths)) {
    if (path.schema || fills.has(path) || idTypeOf(path)) descend(copy, path.path.split('.'), path);
  }
  return copy;
}

function variantsOf(schema: Schema): Schema[] {
  return Object.values(schema.discriminators ?? {});
}

function variantOf(schema: Schema, data: Data): Schema {
  const isIt = (variant: Schema & { discriminatorMapping?: { key: string; value: unknown } }) =>
    data[variant.discriminatorMapping!.key] === variant.discriminatorMapping!.value;
  return variantsOf(schema).find(isIt) ?? schema;
}

function schemasIn(root: Schema): Set<Schema> {
  const schemas = new Set([root]);
  for (const schema of schemas) {
    for (const path of Object.values(schema.paths)) if (path.schema) schemas.add(path.schema);
    for (const variant of variantsOf(schema)) schemas.add(variant);
  }
  return schemas;
}

/**
 * A schema does not know the class that it was made from, but its definition has the very objects
 * that were given to that class's `@Prop()`s. The class with the most of them comes last, so that
 * its marks replace those of a base class, or of a sibling that has only inherited properties.
 */
function markedClassesOf(schema: Schema): SchemaClass[] {
  const { MongoTypeMetadataStorage: storage } = globalThis as {
    MongoTypeMetadataStorage?: { schemas?: SchemaClass[] };
  };
  if (!Array.isArray(storage?.schemas)) {
    throw new SnowflakeConfigError(
      'SnowflakeMongooseModule cannot read the @Schema() classes of this version of @nestjs/mongoose. Use version 11 or 12.',
    );
  }
  const definition: Data = schema.obj ?? {};
  const classes = storage.schemas.filter(({ target, properties }) => {
    if (idPropertiesOf(target).length === 0) return false;
    if (!properties.every(({ propertyKey }) => propertyKey in definition)) return false;
    const own = properties.filter(({ options }) => isRecord(options));
    const found = own.filter(({ propertyKey, options }) => definition[propertyKey] === options);
    return found.length > 0 && found.length === new Set(own.map((each) => each.propertyKey)).size;
  });
  return classes.sort((a, b) => a.properties.length - b.properties.length);
}
