// Servers and drivers for the specs of stores that are opened by address.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { afterAll, beforeAll } from '@jest/globals';
import { Redis } from 'ioredis';
import { MongoClient } from 'mongodb';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { readAddress, type ServerAddress } from '../../../lib/connect/address.js';
import { openServer } from '../../../lib/connect/open-server.js';
import { startMongodb } from '../../support/mongodb.js';
import {
  freePort,
  startMariadb,
  startPostgres,
  startRedis,
  type Server,
} from '../../support/servers.js';

export const PASSWORD = 'hunter2 @:%ü+$&';

export async function onPostgres(url: string, ...statements: string[]) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    let rows;
    for (const statement of statements) ({ rows } = await client.query(statement));
    return rows;
  } finally {
    await client.end();
  }
}

export async function onMysql(url: string, sql: string) {
  const connection = await mysql.createConnection({ uri: url, multipleStatements: true });
  return (await connection.query(sql).finally(() => connection.end()))[0];
}

export async function onRedis(url: string, command: string, ...args: string[]) {
  const client = new Redis(url);
  return client.call(command, ...args).finally(() => client.disconnect());
}

const addMysqlUser = (url: string) =>
  onMysql(url, `CREATE USER app IDENTIFIED BY '${PASSWORD}'; GRANT ALL ON app.* TO app`);

/** Each server has the user `app`, who needs PASSWORD. */
export const KINDS = {
  postgres: {
    start: () => startPostgres(),
    addUser: async (url: string) => {
      const [{ hba_file }] = await onPostgres(url, 'SHOW hba_file');
      const rules =
        "('host all app 127.0.0.1/32 scram-sha-256'), ('host all all 127.0.0.1/32 trust')";
      await onPostgres(
        url,
        `CREATE ROLE app SUPERUSER LOGIN PASSWORD '${PASSWORD}'`,
        `COPY (VALUES ${rules}) TO '${hba_file}'`,
        'SELECT pg_reload_conf()',
      );
    },
    demote: (url: string) =>
      onPostgres(
        url,
        'ALTER SYSTEM SET default_transaction_read_only = on',
        'SELECT pg_reload_conf()',
      ),
    promote: (url: string) =>
      onPostgres(
        url,
        'SET default_transaction_read_only = off',
        'ALTER SYSTEM RESET default_transaction_read_only',
        'SELECT pg_reload_conf()',
      ),
    setPassword: (url: string, password: string) =>
      onPostgres(url, `ALTER ROLE app PASSWORD '${password}'`),
    refusal: /password authentication failed/,
    ormQuery: '?schema=orders&connection_limit=5&pool_timeout=2&pgbouncer=true',
  },
  mysql: {
    start: () => startMariadb(),
    addUser: addMysqlUser,
    demote: (url: string) => onMysql(url, 'SET GLOBAL read_only = 1'),
    promote: (url: string) => onMysql(url, 'SET GLOBAL read_only = 0'),
    setPassword: (url: string, password: string) =>
      onMysql(url, `ALTER USER app IDENTIFIED BY '${password}'`),
    refusal: /Access denied/,
    ormQuery: '?connection_limit=5&pool_timeout=2&connect_timeout=5&charset=utf8mb4',
  },
  redis: {
    start: (flags?: string[]) => startRedis(flags),
    addUser: (url: string) =>
      onRedis(url, 'ACL', 'SETUSER', 'app', 'on', `>${PASSWORD}`, '~*', '+@all'),
    demote: async (url: string) => onRedis(url, 'REPLICAOF', '127.0.0.1', `${await freePort()}`),
    promote: (url: string) => onRedis(url, 'REPLICAOF', 'NO', 'ONE'),
    setPassword: (url: string, password: string) =>
      onRedis(url, 'ACL', 'SETUSER', 'app', 'resetpass', `>${password}`),
    refusal: /WRONGPASS/,
    ormQuery: '/0?family=0',
  },
  mongodb: {
    start: () => startMongodb(),
    addUser: async (url: string) => {
      const client = new MongoClient(url);
      await client.db().command({ createUser: 'app', pwd: PASSWORD, roles: ['readWrite'] });
      await client.close();
    },
    refusal: /Authentication failed/,
    ormQuery: '?retryWrites=true&w=1&minPoolSize=5&appName=@orders@',
  },
};

/** The package in node_modules, and the kind of address that it serves. */
export const DRIVERS = [
  ['pg', 'postgres'],
  ['mysql2', 'mysql'],
  ['ioredis', 'redis'],
  ['redis', 'redis'],
  ['redis-4', 'redis'],
  ['mongodb', 'mongodb'],
  ['mongoose', 'mongodb'],
] as const;

/** One server of each of `kinds`, for the whole spec. */
export function useServers(kinds = Object.keys(KINDS)) {
  const servers: Record<string, Server> = {};
  beforeAll(async () => {
    for (const kind of kinds) {
      servers[kind] = await KINDS[kind].start();
      await KINDS[kind].addUser(servers[kind].url);
    }
  });
  afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())));
  return servers;
}

/** A project folder for each driver, which has that driver and no other. */
export function useDrivers(later) {
  const projects = mkdtempSync(join(tmpdir(), 'snowflake-drivers-'));
  beforeAll(() => {
    for (const [driver] of DRIVERS) {
      const folder = join(projects, driver, 'node_modules');
      mkdirSync(folder, { recursive: true });
      symlinkSync(realpathSync(`node_modules/${driver}`), join(folder, driver.replace('-4', '')));
    }
  });
  afterAll(() => rmSync(projects, { recursive: true }));
  return {
    projects,
    /** The store at `url`, through `driver`. */
    open: (driver: string, url: string) => {
      const opened = openServer(readAddress('storeUrl', url) as ServerAddress, [
        join(projects, driver),
      ]);
      later(opened, () => opened.close());
      return opened;
    },
  };
}

/** Runs `test` for each of `items` side by side. All have ended before a failure is thrown. */
export async function sideBySide<T>(items: readonly T[], test: (item: T) => Promise<unknown>) {
  const results = await Promise.allSettled(items.map(test));
  const failures = results.flatMap((result, i) =>
    result.status === 'rejected'
      ? [`With ${inspect(items[i], { depth: 0 })}: ${result.reason?.stack}`]
      : [],
  );
  if (failures.length > 0) throw new Error(failures.join('\n\n'));
}

export const loggedIn = (url: string, password = PASSWORD, user = 'app') =>
  url.replace(/\/\/(\w+@)?/, () => `//${user}:${password}@`);

export const failureOf = (work: Promise<unknown>) =>
  work.then(
    () => new Error('It worked.'),
    (error) => error,
  );
