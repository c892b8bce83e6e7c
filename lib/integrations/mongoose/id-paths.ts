// Which paths of a schema hold IDs, and which of them get a new one.
import { Document, type Schema, type SchemaType } from 'mongoose';
import { idPropertiesOf } from '../../nest/new-ids/id-properties.js';
import { Problems } from '../../problems.js';
import { wrapSubdocuments } from './documents.js';
import { classesOf, discriminatorsOf, discriminatorTagOf, setDefault } from './internals.js';
import { newIdDefault, newIdFor, type Fill } from './new-ids.js';
import { guardAssignment } from './old-references.js';
import { idTypeOf, keepStoredValues, validateText } from './schema-type.js';

export interface IdPath {
  readonly path: SchemaType;
  /** `undefined` if the path gets no new ID, as a reference does not. */
  readonly fill: Fill | undefined;
}

const fills = new WeakMap<SchemaType, Fill>();

/**
 * Gives each `@SnowflakeId()` path a default that makes a new ID, in subdocuments too.
 *
 * @throws SnowflakeConfigError that lists each marked property that cannot store an ID.
 */
export function markPaths(root: Schema): void {
  const problems = new Problems();
  for (const schema of schemasIn(root)) {
    for (const path of Object.values(schema.paths)) {
      if (path.schema && idPathsIn(path.schema).length > 0) wrapSubdocuments(path, path.schema);
      const idType = idTypeOf(path);
      if (!idType) continue;
      [path, idType].forEach(validateText);
      guardAssignment(path);
    }
    // Fails now, and not in a query, if Mongoose has moved the tags.
    discriminatorsOf(schema).forEach(discriminatorTagOf);
    // Base classes come first, so a subclass's mark replaces the one that it inherits.
    for (const target of classesOf(schema)) {
      for (const { property, generator, as } of idPropertiesOf(target)) {
        const fill = { label: `${target.name}.${String(property)}`, generator, as };
        const path: SchemaType | undefined = schema.paths[String(property)];
        if (path?.instance === 'String' || path?.instance === 'BigInt') {
          if (!fills.has(path)) keepStoredValues(path);
          if (property === '_id' && !fills.has(path)) path.set(orNewId);
          fills.set(path, fill);
          setDefault(schema, path, newIdDefault(path.path, fill));
        } else {
          const fault = path ? `has the type ${path.instance}` : 'is not in the schema';
          problems.add(
            `${fill.label} is marked @SnowflakeId() but ${fault}, so its ID would not be stored. Declare it as a string, with @SnowflakeProp() or @Prop().`,
          );
        }
      }
    }
  }
  problems.throwIfAny();
}

/** The setter of an `_id`. As with an ObjectId, clearing it gives a new ID, as for a copy. */
function orNewId(this: unknown, id: unknown, _prior: unknown, path: SchemaType): unknown {
  return id ?? (this instanceof Document ? newIdFor(this, fills.get(path)!) : id);
}

/** The ID paths of `root`, of its subdocuments and of their discriminators. */
export function idPathsIn(root: Schema): IdPath[] {
  return allPathsIn(root)
    .filter(holdsId)
    .map((path) => ({ path, fill: fills.get(path) }));
}

export function holdsId(path: SchemaType): boolean {
  return fills.has(path) || idTypeOf(path) !== undefined;
}

export function fillOf(path: SchemaType | undefined): Fill | undefined {
  return path && fills.get(path);
}

/** The paths of `root`, of its subdocuments and of their discriminators. */
export function allPathsIn(root: Schema): SchemaType[] {
  return [...schemasIn(root)].flatMap((schema) => Object.values(schema.paths));
}

function schemasIn(root: Schema): Set<Schema> {
  const schemas = new Set([root]);
  for (const schema of schemas) {
    for (const path of Object.values(schema.paths)) if (path.schema) schemas.add(path.schema);
    for (const discriminator of discriminatorsOf(schema)) schemas.add(discriminator);
  }
  return schemas;
}
