// New IDs come from a path's default. Several applications in one process can share a schema, each
// with its own generator. So the default finds the generator through the connection that is writing.
import { AsyncLocalStorage } from 'node:async_hooks';
import { Document, Error as MongooseError, Types, type Connection } from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import { fillNow, type FindGenerator, type IdSlot } from '../../nest/new-ids/id-filler.js';
import { hasLoadedValues } from './internals.js';

/** Which generator fills a path, and with which type. */
export type Fill = Pick<IdSlot, 'label' | 'generator' | 'as'>;

export const generatorsOf = new WeakMap<Connection, FindGenerator>();

interface Update {
  readonly connection: Connection;
  /** Whether the update's upserts already have an ID for this path. */
  hasId(path: string): boolean;
}

/** The update that Mongoose is running. A default has no other way to find its connection there. */
const currentUpdate = new AsyncLocalStorage<Update>();
let runningUpdates = 0;

export async function runUpdate(update: Update, run: () => unknown): Promise<unknown> {
  runningUpdates++;
  try {
    return await currentUpdate.run(update, run);
  } finally {
    // Up to Node 22, an enabled AsyncLocalStorage slows down every promise in the process.
    if (--runningUpdates === 0) currentUpdate.disable();
  }
}

/** The connection of a running call that makes subdocuments with no parent. `null` makes no IDs. */
let borrowed: Connection | null | undefined;

/** For a call that does not wait for anything. */
export function withIdsFrom(connection: Connection | null, run: () => unknown): unknown {
  const outer = borrowed;
  borrowed = connection;
  try {
    return run();
  } finally {
    borrowed = outer;
  }
}

export function newIdDefault(path: string, fill: Fill): () => unknown {
  return function (this: unknown) {
    // A stored document that lacks this ID must not show a new one each time it is loaded. And an
    // upsert asks for every default, even for a path that it sets itself.
    const skips =
      this instanceof Document ? wasLoaded(this) : currentUpdate.getStore()?.hasId(path);
    return skips ? undefined : newIdFor(this, fill);
  };
}

export function newIdFor(owner: unknown, fill: Fill): unknown {
  if (borrowed === null) return undefined;
  const connection = connectionOf(owner);
  try {
    return newId(fill, connection ?? borrowed ?? currentUpdate.getStore()?.connection);
  } catch (error) {
    if (connection || !(owner instanceof Document)) throw error;
    // In a subdocument of an update, Mongoose swallows any other kind of error.
    const { message } = error as Error;
    const refusal = new MongooseError.CastError('Snowflake', null, fill.label, error as Error);
    throw Object.assign(refusal, { message });
  }
}

function newId(fill: Fill, connection?: Connection): unknown {
  const find = connection && generatorsOf.get(connection);
  if (!find) {
    throw new SnowflakeConfigError(
      `${fill.label} needs a new ID, but has no generator. Import SnowflakeMongooseModule.register(), with { connectionName } for a named connection, and write through a model of that connection.`,
    );
  }
  let id: unknown;
  fillNow([{ ...fill, get: () => id, set: (made) => void (id = made) }], find);
  return id;
}

/** `isNew` is not enough, since a subdocument that is added to a stored document inherits `false`. */
function wasLoaded(document: Document): boolean {
  if (document.isNew) return false;
  return !(document instanceof Types.Subdocument) || hasLoadedValues(document);
}

function connectionOf(owner: unknown): Connection | undefined {
  if (!(owner instanceof Document)) return undefined;
  if (owner instanceof Types.Subdocument) return connectionOf(owner.$parent());
  // Ask the model, since the schema may have a property named `db`.
  return (owner.constructor as { db?: Connection }).db;
}
