// Finds the IDs in the plain objects that an insert is given.
import { Document, type Schema, type SchemaType } from 'mongoose';
import { isRecord } from '../../problems.js';
import { fillOf, holdsId } from './id-paths.js';
import { discriminatorsOf, discriminatorTagOf, type Data } from './internals.js';
import { idTypeOf } from './schema-type.js';
import { DIGITS, ID, mapIds, shapeAt, shapeOf, variantOf, type Shape } from './shapes.js';
import { castId, refuseUndefined } from './stored-ids.js';

/** A path that holds an ID or a subdocument. */
interface Place {
  readonly path: SchemaType;
  /** The path's name, split at its dots. `$*` stands for each key of a map. */
  readonly steps: readonly string[];
  /** Set if the path stores its IDs as integers. */
  readonly idType: SchemaType | undefined;
  /** Whether it is an `_id` that gets a new ID. That comes first. */
  readonly isNewKey: boolean;
}

/** Called for each property that the schema has for an ID, even if `holder` has no value there. */
type Visit = (holder: Data, key: string, place: Place) => void;

/** Visits the IDs of a plain document, or of a list of them. `visit` changes a copy, which is returned. */
export function visitIdsOfCopy(
  schema: Schema,
  data: unknown,
  visit: Visit,
  isInner = false,
): unknown {
  if (Array.isArray(data)) return data.map((each) => visitIdsOfCopy(schema, each, visit, isInner));
  if (!isRecord(data) || data instanceof Document) return data;
  const places = placesIn(schemaFor(schema, data));
  // V8 is slow to add a property to the result of a spread, so a new key gets its place first.
  // A subdocument keeps its order, because MongoDB compares that too.
  const copy = !isInner && places[0]?.isNewKey ? { _id: undefined, ...data } : { ...data };
  for (const place of places) follow(copy, place, 0, visit);
  return copy;
}

/** A copy of `data` with each ID as it is stored. */
export function castIds(schema: Schema, data: unknown): unknown {
  return visitIdsOfCopy(schema, data, (holder, key, { idType, path }) => {
    const value = holder[key];
    if (!idType || value === undefined) return;
    const cast = (id: unknown): unknown => idType.cast(refuseUndefined(id, path.path));
    holder[key] = Array.isArray(value) ? value.map(cast) : cast(value);
  });
}

/** Looks into documents and instances of classes too. @throws CastError for a value that is not an ID. */
export function checkIds(shape: Shape, value: unknown, path = ''): void {
  if (shape === ID) return void mapIds(shape, value, castId, path);
  if (!shape || shape === DIGITS) return;
  if (Array.isArray(value)) return value.forEach((item) => checkIds(shape, item, path));
  if (!isRecord(value)) return;
  const data =
    value instanceof Document ? value.toObject({ depopulate: true, transform: false }) : value;
  for (const [key, item] of data instanceof Map ? data : Object.entries(data)) {
    checkIds(shapeAt(variantOf(shape, data), key), item, key);
  }
}

function follow(holder: Data, place: Place, depth: number, visit: Visit): void {
  const step = place.steps[depth];
  for (const key of step === '$*' ? Object.keys(holder) : [step]) {
    const value = holder[key];
    if (depth < place.steps.length - 1) {
      if (!isRecord(value) || value instanceof Document) continue;
      const copy: Data = value instanceof Map ? Object.fromEntries(value) : { ...value };
      follow((holder[key] = copy), place, depth + 1, visit);
    } else if (!place.path.schema) {
      visit(holder, key, place);
    } else if (value) {
      holder[key] = visitIdsOfCopy(place.path.schema, value, visit, true);
    }
  }
}

/** Kept by shape, because a schema gets a new shape when it may have gained paths. */
const places = new WeakMap<object, Place[]>();

function placesIn(schema: Schema): Place[] {
  const shape = shapeOf(schema);
  let found = places.get(shape);
  if (!found) {
    found = Object.values(schema.paths)
      .filter((path) => path.schema || holdsId(path))
      .map((path) => ({
        path,
        steps: path.path.split('.'),
        idType: idTypeOf(path),
        isNewKey: path.path === '_id' && !!fillOf(path) && !path.options.alias,
      }))
      .sort((a, b) => Number(b.isNewKey) - Number(a.isNewKey));
    places.set(shape, found);
  }
  return found;
}

/** The schema of the discriminator that `data` belongs to, or else `base`. */
function schemaFor(base: Schema, data: Data): Schema {
  if (!base.discriminators) return base;
  const match = discriminatorsOf(base).find((schema) => {
    const { key, value } = discriminatorTagOf(schema);
    return data[key] === value;
  });
  return match ?? base;
}
