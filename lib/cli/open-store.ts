import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { SnowflakeConfigError } from '../errors.js';
import { processHost, TIMED_OUT, within } from '../host.js';
import type { NodeStore } from '../stores/node-store.js';
import { show, showCause } from '../show.js';
import { fileStore } from '../stores/file-store.js';
import { mysqlStore, type MysqlPool } from '../stores/sql/mysql-store.js';
import { postgresStore, type PostgresPool } from '../stores/sql/postgres-store.js';
import type { RedisClient } from '../stores/redis/redis-client.js';
import { redisStore } from '../stores/redis/redis-store.js';
import { tidy } from '../typed-text.js';
import { withoutPasswords } from './passwords.js';

const DEADLINE_MS = 10_000;
const CLOSE_MS = 1000;

interface Opened {
  store: NodeStore;
  connect?(): Promise<unknown>;
  close(): unknown;
}

type Client<T, Ending extends string> = T &
  Record<Ending, () => unknown> & {
    on(event: 'error', listener: (error: unknown) => void): unknown;
  };
type Connects = { connect(): Promise<unknown> };

/** Its message is ours and has nothing of the URL, so a password such as "redis" must not blot it. */
class MissingDriver extends Error {}

const OPENERS: Record<string, (url: string) => Opened> = {
  'postgres:': openPostgres,
  'postgresql:': openPostgres,
  'mysql:': openMysql,
  'mariadb:': openMysql,
  'redis:': openRedis,
  'rediss:': openRedis,
};

/**
 * Runs `work` on the store at `address`, with the driver that the project in the working directory
 * has. No error from here holds the address, or a password from it.
 */
export async function withStore<T>(
  address: string,
  work: (store: NodeStore) => Promise<T>,
): Promise<T> {
  const text = tidy(address);
  if (/^file:/i.test(text) || !/^[a-z][\w+.:-]*:\/\//i.test(text)) return work(openDirectory(text));
  const url = readUrl(text);
  let opened: Opened | undefined;
  try {
    const { store } = (opened = OPENERS[url.protocol](url.href));
    const done = Promise.resolve(opened.connect?.()).then(() => work(store));
    const result = await within(processHost, DEADLINE_MS, done, true);
    if (result === TIMED_OUT) throw new Error(`no answer within ${DEADLINE_MS / 1000} s.`);
    return result;
  } catch (error) {
    if (error instanceof MissingDriver) throw error;
    throw new Error(`The store could not be read: ${withoutPasswords(showCause(error), url)}`);
  } finally {
    const closed = Promise.resolve().then(() => opened?.close());
    await within(processHost, CLOSE_MS, closed, true).catch(ignore);
  }
}

function readUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && Object.hasOwn(OPENERS, url.protocol)) {
    // An unescaped / ? or # ends the login early, and the rest of the password lands in other parts.
    const isCutShort = /@/.test(url.pathname + url.hash + url.search.replace(/[?&]user=[^&]*/, ''));
    if (!isCutShort) return url;
  }
  throw new SnowflakeConfigError(
    '--store is not a URL that can be read, and is not shown as it may hold a password. Write it as ' +
      'postgres://user:password@host:port/database, or likewise with mysql://, redis:// or rediss://. ' +
      'In a password, write / ? # @ % as %2F %3F %23 %40 %25.',
  );
}

/** A file store that is missing reads as empty, which would hide a mistyped path. */
function openDirectory(text: string): NodeStore {
  let path = text.replace(/^file:/i, '');
  try {
    if (/^file:\//i.test(text)) path = fileURLToPath(text);
    if (statSync(path).isDirectory()) return fileStore(path);
  } catch {
    // Refused below.
  }
  const shown = /^[./\\][^@=]*$/.test(path) ? `${show(path)}, which is ` : '';
  throw new SnowflakeConfigError(
    `--store is ${shown}neither a directory nor a postgres://, mysql:// or redis:// URL.`,
  );
}

function openPostgres(url: string): Opened {
  type Pg = { Pool: new (options: object) => Client<PostgresPool, 'end'> };
  const pool = new (loadDriver('pg').driver as Pg).Pool({ connectionString: url, max: 1 });
  pool.on('error', ignore);
  return { store: postgresStore(pool), close: () => pool.end() };
}

function openMysql(url: string): Opened {
  type Mysql = { createPool(url: string): MysqlPool & { promise(): { end(): unknown } } };
  const pool = (loadDriver('mysql2').driver as Mysql).createPool(url);
  return { store: mysqlStore(pool), close: () => pool.promise().end() };
}

function openRedis(url: string): Opened {
  type Redis = Client<RedisClient & Connects, 'disconnect'>;
  const { name, driver } = loadDriver('ioredis', 'redis');
  const client =
    name === 'ioredis'
      ? new (driver as new (url: string, options: object) => Redis)(url, {
          lazyConnect: true,
          retryStrategy: null,
        })
      : (driver as { createClient(options: object): Redis }).createClient({
          url,
          socket: { reconnectStrategy: false },
        });
  // The reason comes as an event: ioredis itself says only that the connection closed, and carries
  // on in database 0 if it cannot select the one asked for.
  const connect = (): Promise<unknown> =>
    new Promise((resolve, reject) => {
      client.on('error', reject);
      client.connect().then(resolve, reject);
    });
  return { store: redisStore(client), connect, close: () => client.disconnect() };
}

/** The first of `names` that the project in the working directory has. */
function loadDriver(...names: string[]): { name: string; driver: unknown } {
  const load = createRequire(resolve('package.json'));
  for (const name of names) {
    try {
      load.resolve(name);
    } catch {
      continue;
    }
    return { name, driver: load(name) };
  }
  throw new MissingDriver(
    `This store needs the package ${names.join(' or ')}, which ${process.cwd()} does not have. Run this in your project, or: npm install ${names[0]}`,
  );
}

function ignore(): void {}
