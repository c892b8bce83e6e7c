import type { Connection, mongo, Schema } from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import type { IdFiller } from '../../nest/new-ids/id-filler.js';
import {
  castCall,
  documentsWithoutKey,
  textKeysOf,
  upsertsWithoutKey,
  type Call,
} from './driver-arguments.js';
import { fillOf } from './id-paths.js';
import type { Data } from './internals.js';
import { newIdFor, withIdsFrom, type Fill } from './new-ids.js';
import { modelsOf } from './pipelines.js';
import { convertKeyValue } from './results.js';
import { commonShape, ID, shapeAt, shapeOf, type Shape } from './shapes.js';

export type Collection = Pick<mongo.Collection, 'collectionName' | 'findOne'>;

/** What the models of one collection agree on. They are looked up each time, since more may come. */
export class CollectionSchema {
  private readonly shapes = new WeakMap<object, Shape>();

  constructor(
    private readonly collection: Collection,
    private readonly db: Connection,
  ) {}

  cast(call: Call): Call {
    return castCall(call, this.shape(), this.db);
  }

  /** The driver would give a new document an ObjectId, and write it to the caller's object. */
  async prepare(writes: Call[], filler: IdFiller): Promise<void> {
    this.checkUpserts(writes);
    await this.refuseTextKeys(writes.flatMap(textKeysOf));
    const fill = this.fill();
    if (!fill) return;
    const slots = writes.flatMap(documentsWithoutKey).map((document) => ({
      ...fill,
      get: () => document._id,
      set: (id: unknown) => void (document._id = id),
    }));
    await filler.fill(slots);
  }

  newKey(): unknown {
    const fill = this.fill();
    return fill && withIdsFrom(this.db, () => newIdFor(undefined, fill));
  }

  checkUpserts(writes: Call[]): void {
    if (!writes.some(upsertsWithoutKey) || !this.fill()) return;
    throw new SnowflakeConfigError(
      `Nothing was written to ${this.collection.collectionName}, because this upsert could insert a document with an ObjectId as its _id. Put one _id in the filter, or put snowflake.nextId() in $setOnInsert.`,
    );
  }

  readonly rethrow = (error: unknown): never => {
    convertKeyValue(this.shape(), error);
    throw error;
  };

  /** A script that removes a copy with a text `_id` must not remove the document with that ID. */
  private async refuseTextKeys(keys: unknown[]): Promise<void> {
    if (keys.length === 0 || shapeAt(this.shape(), '_id') !== ID) return;
    const filter: Data = { _id: { $in: keys, $type: 'string' } };
    const found = await this.collection.findOne(filter, { projection: { _id: 1 } });
    if (!found) return;
    throw new SnowflakeConfigError(
      `Nothing was written to ${this.collection.collectionName}, because one of its documents has the _id ${String(found._id)} as text. To choose that document, write { _id: { $eq: id, $type: 'string' } }. To choose the one with that ID, write BigInt(id).`,
    );
  }

  private schemas(): Schema[] {
    return modelsOf(this.collection.collectionName, this.db).map(({ schema }) => schema);
  }

  private fill(): Fill | undefined {
    const fills = this.schemas().map((schema) => fillOf(schema.path('_id')));
    return fills.includes(undefined) ? undefined : fills[0];
  }

  private shape(): Shape {
    const schemas = this.schemas();
    if (schemas.length === 0) return undefined;
    // A schema gets a new shape whenever a model is added.
    const key = shapeOf(schemas.at(-1)!);
    if (!this.shapes.has(key)) this.shapes.set(key, commonShape(schemas));
    return this.shapes.get(key);
  }
}
