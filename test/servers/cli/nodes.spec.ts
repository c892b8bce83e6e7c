import { once } from 'node:events';
import { mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Redis } from 'ioredis';
import mysql from 'mysql2/promise';
import { createGenerator, mysqlStore, postgresStore, redisStore } from 'nestjs-snowflake-id/core';
import pg from 'pg';
import { objectsIn, scratchShell } from '../../unit/cli/command-line.js';
import { startMariadb, startPostgres, startRedis, type Server } from '../../support/servers.js';

const { folder, shell } = scratchShell();

/** Runs the bin in a project that has `driver` and no other. */
function nodes(driver: string, url: string, flags = '') {
  return shell(`cd ${driver} && nestjs-snowflake-id nodes --store "$URL" ${flags}`, { URL: url });
}

const viaRedis = (url: string) => {
  const client = new Redis(url);
  return { store: redisStore(client), contents: () => client.keys('*'), end: () => client.quit() };
};

const DRIVERS = [
  {
    driver: 'pg',
    start: startPostgres,
    open: (url: string) => {
      const pool = new pg.Pool({ connectionString: url });
      const tables = "SELECT 1 FROM pg_tables WHERE schemaname = 'public'";
      return {
        store: postgresStore(pool),
        contents: async () => (await pool.query(tables)).rows,
        end: () => pool.end(),
      };
    },
  },
  {
    driver: 'mysql2',
    start: startMariadb,
    open: (url: string) => {
      const pool = mysql.createPool(url);
      return {
        store: mysqlStore(pool),
        contents: async () => (await pool.query('SHOW TABLES'))[0],
        end: () => pool.end(),
      };
    },
  },
  { driver: 'ioredis', start: startRedis, open: viaRedis },
  { driver: 'redis', start: startRedis, open: viaRedis },
];

beforeAll(() => {
  for (const { driver } of DRIVERS) {
    mkdirSync(join(folder, driver, 'node_modules'), { recursive: true });
    symlinkSync(
      realpathSync(`node_modules/${driver}`),
      join(folder, driver, 'node_modules', driver),
    );
  }
});

describe.each(DRIVERS)('nodes with $driver', ({ driver, start, open }) => {
  let server: Server;
  beforeAll(async () => {
    server = await start();
  });
  afterAll(() => server?.stop());

  it('leaves an empty store empty, and lists a node once it is leased', async () => {
    const { store, contents, end } = open(server.url);
    try {
      expect(await nodes(driver, server.url)).toEqual({
        status: 0,
        stdout: expect.stringContaining('No node has been reserved'),
        stderr: '',
      });
      expect(await contents()).toEqual([]);
      const ids = await createGenerator({ store });
      expect(objectsIn((await nodes(driver, server.url, '--json')).stdout)).toMatchObject([
        { node: ids.status().node, held: true, holder: expect.stringContaining(`:${process.pid}`) },
      ]);
      await ids.close();
    } finally {
      await end();
    }
  });

  it('gives the reason for a refused login, without the password', async () => {
    // The servers repeat the user's name, so here it is the password too.
    const url = Object.assign(new URL(server.url), { username: 'hunter2', password: 'hunter2' });
    const { status, stdout, stderr } = await nodes(driver, url.href);
    expect([status, stdout]).toEqual([1, '']);
    expect(stderr).toMatch(/^The store refused the login .*(\*\*\*|WRONGPASS).*\n$/);
    expect(stderr).not.toContain('hunter2');
  });
});

it('refuses an address without a host, as a service does', async () => {
  const command = 'cd pg && nestjs-snowflake-id nodes --store postgres:///postgres';
  const { stdout, stderr } = await shell(command, { PGHOST: '127.0.0.1', PGPORT: '1' });
  expect([stdout, stderr]).toEqual(['', expect.stringMatching(/^--store .*host/)]);
});

it('gives up on a server that never answers, with each driver', async () => {
  const silent = createServer((socket) => socket.resume().on('error', () => {})).listen(
    0,
    '127.0.0.1',
  );
  await once(silent, 'listening');
  const { port } = silent.address() as AddressInfo;
  const schemes = ['postgres', 'mysql', 'redis', 'redis'];
  const results = await Promise.all(
    DRIVERS.map(({ driver }, i) => nodes(driver, `${schemes[i]}://app@127.0.0.1:${port}`)),
  );
  silent.close();
  for (const result of results) {
    expect(result).toEqual({
      status: 1,
      stdout: '',
      stderr: expect.stringMatching(/no answer|time/i),
    });
  }
});
