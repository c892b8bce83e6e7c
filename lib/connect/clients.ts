// How each driver is set up for `reconnecting`: one connection, no reconnecting of its own, and a
// socket that lets the process exit.
import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import { promisify } from 'node:util';
import { mongoStore, type MongoClient } from '../stores/mongo-store.js';
import type { NodeStore } from '../stores/node-store.js';
import type { RedisClient } from '../stores/redis/redis-client.js';
import { redisStore } from '../stores/redis/redis-store.js';
import { mysqlStore } from '../stores/sql/mysql-store.js';
import { postgresStore } from '../stores/sql/postgres-store.js';
import type { ServerAddress } from './address.js';
import { requireChannelBinding, type PgLogin } from './channel-binding.js';
import type { Client, Connect } from './connection.js';
import {
  ioredisOptions,
  mongoOptions,
  mysqlOptions,
  pgOptions,
  redisOptions,
  type Target,
} from './driver-options.js';
import { loadDriver } from './drivers.js';

/** A driver's client of type `T`, of which we also call `Methods`. */
type DriverClient<T, Methods extends string> = T &
  EventEmitter &
  Record<Methods, (...args: unknown[]) => Promise<unknown>>;

/** Less than a generator waits at start-up, or the driver would never get to give its reason. */
const MONGO_SELECTION_MS = 3000;
/** The drivers' own limits are too short for a paused database. `ConnectionRace` has the real one. */
const CONNECT_MS = 60_000;
/** A machine that crashes closes no socket. TCP keep-alive probes notice when it is back. */
const KEEP_ALIVE_MS = 1000;

/** The packages that can serve each kind of address, the preferred one first. */
const CLIENTS: Record<
  ServerAddress['kind'],
  Record<string, (driver: never, target: Target) => Connect>
> = {
  postgres: { pg },
  mysql: { mysql2 },
  redis: { ioredis, redis },
  mongodb: { mongodb, mongoose: ({ mongo }: { mongo: Mongodb }, target) => mongodb(mongo, target) },
};

/** @throws MissingDriver */
export function clientFor(target: Target, folders: string[]): { driver: string; connect: Connect } {
  const { name, driver } = loadDriver(Object.keys(CLIENTS[target.kind]), folders);
  return { driver: name, connect: CLIENTS[target.kind][name](driver as never, target) };
}

type PgClient = DriverClient<PgLogin, 'connect' | 'query' | 'end'>;

function pg(driver: { Client: new (options: object) => PgClient }, target: Target): Connect {
  const storesOn = sqlStores((borrow) => postgresStore({ totalCount: 1, connect: borrow }));
  return (lost) => {
    const client = new driver.Client({
      ...pgOptions(target),
      fallback_application_name: 'nestjs-snowflake-id',
      keepAlive: true,
      keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
    });
    client.on('error', lost).on('end', () => lost(closedByServer()));
    if (target.tls.given.channelBinding) requireChannelBinding(client, lost);
    // A pooler accepts the login by itself, so only a statement shows that the database answers.
    const ready = client.connect().then(() => client.query('SELECT 1'));
    // pg-native has no socket to show.
    const socket = client.connection?.stream.unref();
    return {
      ...storesOn(client),
      ready,
      quit: () => client.end(),
      destroy: () => socket?.destroy(),
    };
  };
}

type MysqlConnection = DriverClient<{ stream: Socket }, 'connect' | 'end'>;

function mysql2(
  driver: { createConnection(options: object): MysqlConnection },
  target: Target,
): Connect {
  const storesOn = sqlStores((borrow) =>
    mysqlStore({
      getConnection: (done: (error: null, connection: object) => void) =>
        borrow().then((connection) => done(null, connection)),
      releaseConnection() {},
    }),
  );
  return (lost) => {
    const connection = driver.createConnection({
      ...mysqlOptions(target),
      // Its timer would keep the process alive.
      connectTimeout: 0,
      // Set below, which also covers a socket that `mysqlOptions` has made.
      enableKeepAlive: false,
    });
    const socket = connection.stream.unref().setKeepAlive(true, KEEP_ALIVE_MS);
    connection.on('error', lost);
    socket.on('close', () => lost(closedByServer()));
    return {
      ...storesOn(connection),
      ready: promisify((done) => void connection.connect(done))(),
      quit: promisify((done) => void connection.end(done)),
      destroy: () => socket.destroy(),
    };
  };
}

/** Lends a connection to one borrower at a time, who calls `release()` on it, as with a pool. */
type Borrow = () => Promise<object>;

/**
 * One SQL store serves the calls of all connections in turn, because it remembers where its table
 * is, and which statements are still running in the server. Each connection also gets a store of its
 * own, through which it is checked while the previous connection still serves.
 */
function sqlStores(
  makeStore: (borrow: Borrow) => NodeStore,
): (connection: object) => Pick<Client, 'store' | 'takeOver'> {
  let borrowCurrent: Borrow;
  const lastingStore = makeStore(() => borrowCurrent());
  return (connection) => {
    let released: Promise<unknown> = Promise.resolve();
    const borrow: Borrow = () =>
      new Promise((lend) => {
        released = released.then(
          () => new Promise((release) => lend(Object.assign(connection, { release }))),
        );
      });
    return {
      store: makeStore(borrow),
      takeOver() {
        borrowCurrent = borrow;
        return lastingStore;
      },
    };
  };
}

type IoRedis = DriverClient<RedisClient & { stream: Socket }, 'connect' | 'disconnect'>;

function ioredis(Redis: new (url: string, options: object) => IoRedis, target: Target): Connect {
  return (lost) => {
    const given = ioredisOptions(target);
    const client = new Redis(given.url, {
      ...given.options,
      lazyConnect: true,
      retryStrategy: null,
      connectTimeout: CONNECT_MS,
      keepAlive: KEEP_ALIVE_MS,
      // While Redis loads its data, ioredis would sleep for up to 10 s before it asks again.
      maxLoadingRetryTime: 500,
    });
    // The real reason for a failure comes only as an event. Without this listener, ioredis would
    // also carry on in database 0 when it cannot select the one in the address.
    client.on('error', lost).on('end', () => lost(closedByServer()));
    client.on('connect', () => client.stream.unref());
    return {
      store: redisStore(client),
      ready: client.connect(),
      destroy: () => client.disconnect(),
    };
  };
}

type NodeRedis = DriverClient<RedisClient & { unref(): void }, 'connect' | 'disconnect'>;

function redis(driver: { createClient(options: object): NodeRedis }, target: Target): Connect {
  return (lost) => {
    const given = redisOptions(target);
    // disconnect() does not close a socket that is still connecting.
    const connecting = new AbortController();
    const socket = {
      ...given.socket,
      reconnectStrategy: false,
      connectTimeout: CONNECT_MS,
      signal: connecting.signal,
      // Version 4 reads the delay from the first of these, and later versions from the second.
      keepAlive: KEEP_ALIVE_MS,
      keepAliveInitialDelay: KEEP_ALIVE_MS,
    };
    const client = driver.createClient({ ...given, socket });
    client.on('error', lost).unref();
    return {
      store: redisStore(client),
      ready: client.connect(),
      destroy() {
        connecting.abort();
        return client.disconnect();
      },
    };
  };
}

interface Mongodb {
  MongoClient: new (url: string, options: object) => DriverClient<MongoClient, 'connect' | 'close'>;
}

/** This driver has no way to let the process exit while it is open. */
function mongodb(driver: Mongodb, target: Target): Connect {
  return (lost) => {
    const given = mongoOptions(target);
    const client = new driver.MongoClient(given.url, {
      ...given.options,
      minPoolSize: 0,
      maxPoolSize: 1,
      serverSelectionTimeoutMS: MONGO_SELECTION_MS,
    });
    client.on('error', lost);
    return { store: mongoStore(client), ready: client.connect(), destroy: () => client.close() };
  };
}

function closedByServer(): Error {
  return Object.assign(new Error('the server closed the connection'), { code: 'ECONNRESET' });
}
