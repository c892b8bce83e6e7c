import { SnowflakeConfigError } from '../errors.js';
import { show, showCause } from '../show.js';
import { DETAILS, KIND, type NodeStore } from './node-store.js';
import { NotPrimary } from './not-primary.js';
import { ABANDON_MS } from './time-limit.js';
import { hasMethods, wrongClient } from './wrong-client.js';

/** A `MongoClient` of the `mongodb` package. */
export interface MongoClient {
  db(name?: string): MongoDb;
}

/** A `Db` of the `mongodb` package. */
export interface MongoDb {
  collection(name: string, options: never): unknown;
  command(command: never, options: never): Promise<unknown>;
}

/** A Mongoose `Connection`. */
export interface MongooseConnection {
  readonly name: string;
  asPromise(): Promise<unknown>;
  getClient(): MongoClient;
}

interface Db {
  readonly databaseName: string;
  /** Old releases of the driver keep it private. */
  readonly client?: { options: { srvHost?: string; hosts: { toString(): string }[] } };
  collection(name: string, options: object): Collection;
  command<Reply>(command: object, options: object): Promise<Reply>;
}

/** What a server says about itself. */
interface Hello {
  localTime: Date;
  secondary?: boolean;
  /** Only a member of a replica set has it. */
  setName?: string;
  /** Only the router of a sharded cluster has it. */
  msg?: string;
}

interface CollectionList {
  cursor: { firstBatch: { info?: { uuid?: { toString(encoding: 'hex'): string } } }[] };
}

interface Collection {
  find(filter: object, options: object): { toArray(): Promise<{ _id: string; value: unknown }[]> };
  insertOne(document: object): Promise<unknown>;
  updateOne(filter: object, update: object, options: object): Promise<{ matchedCount: number }>;
}

const COLLECTION = 'snowflake_nodes';
const EXACT = { collation: { locale: 'simple' }, maxTimeMS: ABANDON_MS };
const UNAUTHORIZED = 13;
const DUPLICATE_KEY = 11000;
/** The user may not run a command, or a server that imitates MongoDB lacks it. */
const REFUSALS: unknown[] = [UNAUTHORIZED, 59, 115, 303];
const MAX_READS = 3;

/**
 * Keeps reservations in the MongoDB collection `snowflake_nodes`. Each write waits for the journals
 * of a majority, whatever the client's own settings, and none joins a transaction. It never closes
 * the client, whose driver also keeps connections of its own to watch each member.
 *
 * @param client A `MongoClient`, for the database in its URL, a `Db`, or a Mongoose connection.
 * @throws SnowflakeConfigError if `client` is none of these.
 * @example
 * const ids = await createGenerator({ store: mongoStore(mongoose.connection) });
 */
export function mongoStore(client: MongoClient | MongoDb | MongooseConnection): NodeStore {
  const database = databaseOf(client);
  const withIdentity = identityReader();

  async function run<T>(
    work: (records: Collection, hello: Hello, db: Db) => Promise<T>,
  ): Promise<T> {
    const db = (await database()) as Db;
    const hello = await db.command<Hello>({ hello: 1 }, { readPreference: 'primary' });
    if (hello.secondary) throw new NotPrimary('a secondary');
    try {
      return await work(db.collection(COLLECTION, durableOptions(hello)), hello, db);
    } catch (cause) {
      if (codeOf(cause) !== UNAUTHORIZED) throw cause;
      throw new SnowflakeConfigError(
        `The node store may not use its collection (${showCause(cause)}). Log in as a user who may find, insert and update in ${COLLECTION}, as the role readWrite allows.`,
        { cause },
      );
    }
  }

  return {
    [KIND]: 'mongodb',
    read: (scope, key) =>
      run(async (records, { localTime }, db) => {
        // Every _id of a scope starts with the scope and \n, and \v is the next character after \n.
        const _id = key === undefined ? { $gt: `${scope}\n`, $lt: `${scope}\v` } : idOf(scope, key);
        const [found, identity] = await withIdentity(db, () =>
          records.find({ _id }, EXACT).toArray(),
        );
        const values = found.map(({ _id, value }) => [_id.slice(scope.length + 1), String(value)]);
        return {
          now: localTime.getTime(),
          values: Object.fromEntries(values),
          ...(identity && { identity }),
        };
      }),
    compareAndSet: (scope, key, expected, next) =>
      run(async (records) => {
        const _id = idOf(scope, key);
        if (expected !== null) {
          const change = { $set: { value: next } };
          const { matchedCount } = await records.updateOne({ _id, value: expected }, change, EXACT);
          return matchedCount === 1;
        }
        try {
          await records.insertOne({ _id, value: next });
          return true;
        } catch (error) {
          if (codeOf(error) === DUPLICATE_KEY) return false;
          throw error;
        }
      }),
    [DETAILS]: {
      async location() {
        const { client, databaseName } = (await database()) as Db;
        const hosts = client?.options.srvHost ?? client?.options.hosts.join(',');
        const place = `database ${show(databaseName)}, collection ${COLLECTION}`;
        return hosts ? `${hosts}, ${place}` : place;
      },
      checkPrimary: () => run(async () => {}),
      checkAccess: () => run((_records, _hello, db) => explainUpsert(db)),
    },
  };
}

/**
 * Runs `find`, and tells the UUID of the collection that answered. No command gives both, so the
 * UUID must be the same before and after. The one from the last call serves as the one before.
 */
function identityReader(): <T>(db: Db, find: () => Promise<T>) => Promise<[T, string?]> {
  let latest: string | undefined;
  let isRefused = false;

  async function uuidIn(db: Db): Promise<string | undefined> {
    const list = { listCollections: 1, filter: { name: COLLECTION }, maxTimeMS: ABANDON_MS };
    try {
      const { cursor } = await db.command<CollectionList>(list, { readPreference: 'primary' });
      return cursor.firstBatch[0]?.info?.uuid?.toString('hex');
    } catch (error) {
      if (!REFUSALS.includes(codeOf(error))) throw error;
      // Each refusal is a line in the server's log, so ask again only if it has answered before.
      isRefused = latest === undefined;
      return undefined;
    }
  }

  return async (db, find) => {
    for (let reads = 1; ; reads++) {
      const before = latest;
      const found = await find();
      const after = isRefused ? undefined : await uuidIn(db);
      if (after === undefined || after === before) return [found, after];
      latest = after;
      if (reads === MAX_READS) return [found];
    }
  };
}

/** The server checks the rights to insert and to update, and writes nothing. */
async function explainUpsert(db: Db): Promise<void> {
  const updates = [{ q: { _id: '' }, u: { $set: { value: '' } }, upsert: true }];
  const explain = { explain: { update: COLLECTION, updates }, verbosity: 'queryPlanner' };
  await db.command(explain, { readPreference: 'primary' }).catch((error: unknown) => {
    // Any other error is about explain, which the store itself does not need.
    if (codeOf(error) === UNAUTHORIZED) throw error;
  });
}

/** These override the client's own options, so that no crash or failover loses a write. */
function durableOptions({ setName, msg }: Hello): object {
  // Asked for a majority, a standalone server answers before its journal is written (seen on 8.3).
  const w = setName || msg ? 'majority' : 1;
  return {
    writeConcern: { w, journal: true, wtimeoutMS: ABANDON_MS },
    readConcern: { level: 'majority' },
    readPreference: 'primary',
  };
}

/** The newline is a safe separator, since neither a scope nor a key has a control character. */
function idOf(scope: string, key: string): string {
  return `${scope}\n${key}`;
}

function codeOf(error: unknown): unknown {
  return (error as { code?: unknown }).code;
}

function databaseOf(client: unknown): () => Promise<unknown> {
  if (hasMethods(client, 'getClient', 'asPromise')) {
    const connection = client as MongooseConnection;
    // Mongoose could enlist a call in the caller's transaction, so use the driver's own objects.
    return async () => {
      await connection.asPromise();
      if (connection.getClient()) return connection.getClient().db(connection.name);
      throw new SnowflakeConfigError(
        'mongoStore() was given a Mongoose connection that has not been opened. Call mongoose.connect() before the generator starts.',
      );
    };
  }
  if (hasMethods(client, 'db', 'connect')) return async () => (client as MongoClient).db();
  if (hasMethods(client, 'collection', 'command')) return async () => client;
  throw wrongClient('mongoStore', client, 'a MongoClient, a Db or a Mongoose connection');
}
