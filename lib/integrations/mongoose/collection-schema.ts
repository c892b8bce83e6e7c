import type { Connection, mongo } from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import { castCall, textKeysIn, upsertsWithoutKey, type Call } from './driver-arguments.js';
import { fillOf } from './id-paths.js';
import type { Data } from './internals.js';
import type { Fill } from './new-ids.js';
import { modelsOf } from './pipelines.js';
import { commonShape, ID, shapeAt, shapesVersion, type Shape } from './shapes.js';

export type Collection = Pick<mongo.Collection, 'collectionName' | 'findOne'>;

interface Facts {
  readonly version: object;
  readonly shape: Shape;
  /** `undefined` unless `_id` gets a new ID in each model. */
  readonly fill: Fill | undefined;
}

const schemas = new WeakMap<Connection, Map<string, CollectionSchema>>();

/** What the models of one collection agree on. */
export class CollectionSchema {
  private known: Facts | undefined;

  private constructor(
    readonly db: Connection,
    private readonly name: string,
  ) {}

  static of(db: Connection, name: string): CollectionSchema {
    const byName = schemas.get(db) ?? schemas.set(db, new Map()).get(db)!;
    return byName.get(name) ?? byName.set(name, new CollectionSchema(db, name)).get(name)!;
  }

  /** `undefined` if no model with IDs has used that name. */
  static find(db: Connection, name: string): CollectionSchema | undefined {
    return schemas.get(db)?.get(name);
  }

  get facts(): Facts {
    const version = shapesVersion();
    if (this.known?.version === version) return this.known;
    const all = modelsOf(this.name, this.db).map(({ schema }) => schema);
    const fills = all.map((schema) => fillOf(schema.path('_id')));
    const shape = commonShape(all);
    const fill = fills.includes(undefined) ? undefined : fills[0];
    return (this.known = { version, shape, fill });
  }

  cast(call: Call): Call {
    return castCall(call, this.facts.shape, this.db);
  }

  checkUpserts(writes: Call[]): void {
    if (!this.facts.fill || !writes.some(upsertsWithoutKey)) return;
    throw new SnowflakeConfigError(
      `Nothing was written to ${this.name}, because this upsert could insert a document with an ObjectId as its _id. Put one _id in the filter, or put snowflake.nextId() in $setOnInsert.`,
    );
  }

  /** A script that removes a copy with a text `_id` must not remove the document with that ID. */
  checkTextKeys(
    collection: Collection,
    writes: Call[],
    options: unknown,
  ): Promise<void> | undefined {
    if (shapeAt(this.facts.shape, '_id') !== ID) return undefined;
    const keys = writes.flatMap(({ filter }) => textKeysIn(filter));
    return keys.length > 0 ? this.refuseTextKeys(collection, keys, options as Data) : undefined;
  }

  private async refuseTextKeys(
    collection: Collection,
    $in: unknown[],
    given?: Data,
  ): Promise<void> {
    const session = given?.session as mongo.ClientSession | undefined;
    const options = { session, readPreference: 'primary' as const, projection: { _id: 1 } };
    const found = await collection.findOne({ _id: { $in, $type: 'string' } } as Data, options);
    if (!found) return;
    throw new SnowflakeConfigError(
      `Nothing was written to ${this.name}, because one of its documents has the _id ${String(found._id)} as text. To choose that document, write { _id: { $eq: id, $type: 'string' } }. To choose the one with that ID, write BigInt(id).`,
    );
  }
}
