// Finds the IDs in the plain objects that an insert is given.
import { Document, type Schema, type SchemaType } from 'mongoose';
import { isRecord } from '../../problems.js';
import { holdsId } from './id-paths.js';
import { discriminatorsOf, discriminatorTagOf, type Data } from './internals.js';
import { idTypeOf } from './schema-type.js';

/** A path that holds an ID or a subdocument. */
interface Place {
  readonly path: SchemaType;
  /** The path's name, split at its dots. `$*` stands for each key of a map. */
  readonly steps: readonly string[];
  /** Set if the path stores its IDs as integers. */
  readonly idType: SchemaType | undefined;
}

/** Called for each property that the schema has for an ID, even if `holder` has no value there. */
type Visit = (holder: Data, key: string, place: Place) => void;

/** Visits the IDs of a plain document, or of a list of them. `visit` changes a copy, which is returned. */
export function visitIdsOfCopy(schema: Schema, data: unknown, visit: Visit): unknown {
  return new IdWalk(visit).documents(schema, data);
}

/** A copy of `data` with each ID as it is stored. */
export function castIds(schema: Schema, data: unknown): unknown {
  return visitIdsOfCopy(schema, data, (holder, key, { idType }) => {
    const value = holder[key];
    if (!idType || value === undefined) return;
    holder[key] = Array.isArray(value) ? value.map((id) => idType.cast(id)) : idType.cast(value);
  });
}

class IdWalk {
  /** Kept for one walk only, since a schema can gain paths. */
  private readonly places = new Map<Schema, Place[]>();

  constructor(private readonly visit: Visit) {}

  documents(schema: Schema, data: unknown): unknown {
    if (Array.isArray(data)) return data.map((each) => this.documents(schema, each));
    if (!isRecord(data) || data instanceof Document) return data;
    const document = { ...data };
    for (const place of this.placesIn(schemaFor(schema, data))) this.follow(document, place, 0);
    return document;
  }

  private follow(holder: Data, place: Place, depth: number): void {
    const step = place.steps[depth];
    if (step !== '$*') return this.enter(holder, step, place, depth);
    for (const key of Object.keys(holder)) this.enter(holder, key, place, depth);
  }

  private enter(holder: Data, key: string, place: Place, depth: number): void {
    const value = holder[key];
    if (depth < place.steps.length - 1) {
      if (!isRecord(value) || value instanceof Document) return;
      const copy: Data = value instanceof Map ? Object.fromEntries(value) : { ...value };
      this.follow((holder[key] = copy), place, depth + 1);
    } else if (!place.path.schema) {
      this.visit(holder, key, place);
    } else if (value) {
      holder[key] = this.documents(place.path.schema, value);
    }
  }

  private placesIn(schema: Schema): Place[] {
    let places = this.places.get(schema);
    if (!places) {
      places = Object.values(schema.paths)
        .filter((path) => path.schema || holdsId(path))
        .map((path) => ({ path, steps: path.path.split('.'), idType: idTypeOf(path) }));
      this.places.set(schema, places);
    }
    return places;
  }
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
