// How each driver is set up: one connection, no reconnecting of its own, and a socket that lets the
// process exit. The drivers' time limits for connecting are off, because `AddressPool` has one.
import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import { promisify } from 'node:util';
import { mongoStore, type MongoClient } from '../stores/mongo-store.js';
import type { NodeStore } from '../stores/node-store.js';
import type { Pool } from '../stores/pool.js';
import type { RedisClient } from '../stores/redis/redis-client.js';
import { redisStore } from '../stores/redis/redis-store.js';
import type { MysqlConnection } from '../stores/sql/mysql-driver.js';
import { mysqlStoreOn } from '../stores/sql/mysql-store.js';
import type { PgClient } from '../stores/sql/postgres-driver.js';
import { postgresStoreOn } from '../stores/sql/postgres-store.js';
import type { ServerAddress } from './address.js';
import { requireChannelBinding, type PgLogin } from './channel-binding.js';
import type { Connect } from './connection.js';
import { driverUrl, mysqlOptions, pgOptions, type Target } from './driver-options.js';
import { storeOnStores } from './forwarding-store.js';
import { tlsOptions } from './tls-options.js';

/** A driver's client of type `T`, of which we also call `Methods`. */
type DriverClient<T, Methods extends string> = T &
  EventEmitter &
  Record<Methods, (...args: unknown[]) => Promise<unknown>>;

/** Less than a generator waits at start-up, or the driver would never get to give its reason. */
const MONGO_SELECTION_MS = 3000;
/** A machine that crashes closes no socket. TCP keep-alive probes notice when it is back. */
const KEEP_ALIVE_MS = 1000;
const CLOSED = 'the server closed the connection';

/** A kind of store, and the packages whose connections suit it, the preferred one first. */
interface Connector<T> {
  storeOn(this: void, pool: Pool<T>): NodeStore;
  drivers: Record<string, (driver: never, target: Target) => Connect<T>>;
}

export const CONNECTORS: Record<ServerAddress['kind'], Connector<unknown>> = {
  postgres: { storeOn: postgresStoreOn, drivers: { pg } },
  mysql: { storeOn: mysqlStoreOn, drivers: { mysql2 } },
  redis: { storeOn: storeOnStores, drivers: { ioredis, redis } },
  mongodb: {
    storeOn: storeOnStores,
    drivers: { mongodb, mongoose: ({ mongo }, target) => mongodb(mongo, target) },
  },
};

interface Pg {
  Client: new (options: object) => DriverClient<PgClient & PgLogin, 'connect'>;
}

function pg(driver: Pg, target: Target): Connect<PgClient> {
  return (lost) => {
    const client = new driver.Client({
      ...pgOptions(target),
      fallback_application_name: 'nestjs-snowflake-id',
      keepAlive: true,
      keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
    });
    client.on('error', lost);
    client.on('end', () => lost(new Error(CLOSED)));
    if (target.tls.given.channelBinding) requireChannelBinding(client, lost);
    // A pooler accepts the login by itself, so only a statement shows that the database answers.
    const ready = client.connect().then(() => client.query('SELECT 1'));
    // pg-native has no socket to show.
    const socket = client.connection?.stream.unref();
    return {
      connection: client,
      ready,
      quit: () => client.end(),
      destroy: () => socket?.destroy(),
    };
  };
}

interface Mysql2 {
  createConnection(
    options: object,
  ): DriverClient<MysqlConnection & { stream: Socket }, 'connect' | 'end'>;
}

function mysql2(driver: Mysql2, target: Target): Connect<MysqlConnection> {
  return (lost) => {
    const connection = driver.createConnection({
      ...mysqlOptions(target),
      connectTimeout: 0,
      // Set below, which also covers a socket that `mysqlOptions` has made.
      enableKeepAlive: false,
    });
    const socket = connection.stream.unref().setKeepAlive(true, KEEP_ALIVE_MS);
    connection.on('error', lost);
    socket.on('close', () => lost(new Error(CLOSED)));
    return {
      connection,
      ready: promisify((done) => void connection.connect(done))(),
      quit: promisify((done) => void connection.end(done)),
      destroy: () => socket.destroy(),
    };
  };
}

type IoRedis = DriverClient<RedisClient & { stream: Socket }, 'connect' | 'disconnect'>;

function ioredis(
  Redis: new (url: string, options: object) => IoRedis,
  target: Target,
): Connect<NodeStore> {
  return (lost) => {
    const tls = tlsOptions(target.tls);
    const client = new Redis(driverUrl(target), {
      tls: tls && { ...tls, profile: target.tls.given.driver?.value },
      lazyConnect: true,
      retryStrategy: null,
      connectTimeout: 0,
      keepAlive: KEEP_ALIVE_MS,
      // While Redis loads its data, ioredis would sleep for up to 10 s before it asks again.
      maxLoadingRetryTime: 500,
    });
    // The real reason for a failure comes only as an event. Without this listener, ioredis would
    // also carry on in database 0 when it cannot select the one in the address.
    client.on('error', lost).on('end', () => lost(new Error(CLOSED)));
    client.on('connect', () => client.stream.unref());
    return {
      connection: redisStore(client),
      ready: client.connect(),
      destroy: () => client.disconnect(),
    };
  };
}

type NodeRedis = DriverClient<RedisClient & { unref(): void }, 'connect' | 'disconnect'>;

function redis(
  driver: { createClient(options: object): NodeRedis },
  target: Target,
): Connect<NodeStore> {
  return (lost) => {
    const tls = tlsOptions(target.tls);
    const url = tls ? target.url.replace(/^redis:/, 'rediss:') : target.url;
    // disconnect() does not close a socket that is still connecting.
    const connecting = new AbortController();
    const socket = {
      ...tls,
      reconnectStrategy: false,
      connectTimeout: 0,
      signal: connecting.signal,
      // Version 4 reads the delay from the first of these, and later versions from the second.
      keepAlive: KEEP_ALIVE_MS,
      keepAliveInitialDelay: KEEP_ALIVE_MS,
    };
    const client = driver.createClient({ url, socket });
    client.on('error', lost).unref();
    return {
      connection: redisStore(client),
      ready: client.connect(),
      destroy() {
        connecting.abort();
        return client.disconnect();
      },
    };
  };
}

type Mongo = DriverClient<MongoClient & { topology?: { close(): unknown } }, 'connect' | 'close'>;

interface Mongodb {
  MongoClient: new (url: string, options: object) => Mongo;
}

/** This driver has no way to let the process exit while it is open. */
function mongodb(driver: Mongodb, target: Target): Connect<NodeStore> {
  return (lost) => {
    const tls = tlsOptions(target.tls);
    const client = new driver.MongoClient(driverUrl(target), {
      ...tls,
      tls: tls !== undefined,
      minPoolSize: 0,
      maxPoolSize: 1,
      serverSelectionTimeoutMS: MONGO_SELECTION_MS,
      // Nothing else ends a socket that is still waiting for the server's greeting.
      connectTimeoutMS: MONGO_SELECTION_MS,
    });
    client.on('error', lost);
    return {
      connection: mongoStore(client),
      ready: client.connect(),
      // By itself, close() would wait for the server to end its session, which also expires unasked.
      destroy: () => Promise.all([client.close(true), client.topology?.close()]),
    };
  };
}
