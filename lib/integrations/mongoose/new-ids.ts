// A schema is shared by every application in the process, and a generator is not. So a path's
// default holds no generator: it asks the connection of the document or update that needs the ID.
import { AsyncLocalStorage } from 'node:async_hooks';
import { Document, Error as MongooseError, Types, type Connection } from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import { fillNow, type FindGenerator, type IdSlot } from '../../nest/new-ids/id-filler.js';

/** How a path is filled. */
export type Fill = Pick<IdSlot, 'label' | 'generator' | 'as'>;

export const generatorsOf = new WeakMap<Connection, FindGenerator>();

interface Update {
  readonly connection: Connection;
  /** Whether its upserts bring an ID for this path. */
  gives(path: string): boolean;
}

/** While Mongoose casts an update, a default has no document to ask, or one without a parent. */
export const updating = new AsyncLocalStorage<Update>();

export function newIdDefault(path: string, fill: Fill): () => unknown {
  return function (this: unknown) {
    // A stored document that lacks the ID would show another one each time it is loaded.
    if (this instanceof Document && wasLoaded(this)) return undefined;
    const update = updating.getStore();
    // An upsert asks for every default, needed or not.
    if (!(this instanceof Document) && update?.gives(path)) return undefined;
    const connection = connectionOf(this);
    try {
      return newId(fill, connection ?? update?.connection);
    } catch (error) {
      if (connection || !(this instanceof Document)) throw error;
      // In a subdocument of an update, Mongoose swallows any other kind of error.
      const { message } = error as Error;
      const refusal = new MongooseError.CastError('Snowflake', null, fill.label, error as Error);
      throw Object.assign(refusal, { message });
    }
  };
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

/** A new subdocument takes `isNew` from its parent. */
function wasLoaded(document: Document): boolean {
  if (document.isNew) return false;
  return !(document instanceof Types.Subdocument) || (document.isInit as () => boolean)();
}

function connectionOf(owner: unknown): Connection | undefined {
  if (!(owner instanceof Document)) return undefined;
  if (owner instanceof Types.Subdocument) return connectionOf(owner.$parent());
  // The document's own `db` may be one of its paths.
  return (owner.constructor as { db?: Connection }).db;
}
