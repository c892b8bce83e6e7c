import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { describe, expect, it } from '@jest/globals';
import { Redis } from 'ioredis';
import { createGenerator, redisStore, SnowflakeConfigError } from 'nestjs-snowflake-id/core';
import pg from 'pg';
import { createClient } from 'redis';
import { useCleanup } from '../../support/cleanup.js';
import { useDriverProjects } from '../../support/driver-projects.js';
import { startMongodb } from '../../support/mongodb.js';
import {
  freePort,
  launch,
  makeHome,
  startMariadb,
  startPostgres,
  startRedis,
  type Server,
} from '../../support/servers.js';
import { until } from '../../support/until.js';

const REDIS_DRIVERS = ['ioredis', 'redis', 'redis-4'];
const { open, tryAddress } = useDriverProjects();
const later = useCleanup();
const started = async (starting: Promise<Server>) => later(await starting, (it) => it.stop());
const withLogin = (url: string, login: string) => url.replace(/\/\/(\w+@)?/, () => `//${login}@`);

async function expectFault(driver: string, url: string, message: RegExp) {
  const error = await tryAddress(driver, url);
  expect([driver, error.message]).toEqual([driver, expect.stringMatching(message)]);
  expect(error).toBeInstanceOf(SnowflakeConfigError);
  expect(inspect(error)).not.toContain('hunter2');
}

async function onRedis(url: string, command: string, ...args: string[]) {
  const client = new Redis(url);
  return client.call(command, ...args).finally(() => client.disconnect());
}

describe('a refused login is named as such', () => {
  const REFUSED = /^The store refused the login \(.+\)\. Check the user name and the password/;

  it('by PostgreSQL', async () => {
    const { url } = await started(startPostgres());
    await expectFault('pg', withLogin(url, 'nobody:hunter2'), REFUSED);
    await expectFault('pg', url.replace(/postgres$/, '${DB}'), /\$\{DB\}, a variable/);

    const admin = later(new pg.Client(url), (it) => it.end());
    await admin.connect();
    const { hba_file } = (await admin.query('SHOW hba_file')).rows[0];
    await admin.query(`COPY (VALUES ('host all all all scram-sha-256')) TO '${hba_file}'`);
    await admin.query('SELECT pg_reload_conf()');
    await until('a password is needed', async () => (await tryAddress('pg', url)) !== 'disable');
    await expectFault('pg', url, REFUSED);
    await expectFault('pg', withLogin(url, 'postgres:hunter2'), REFUSED);
    const unexpanded = withLogin(url, 'postgres:${hunter2}');
    await expectFault('pg', unexpanded, /refused the login.*variable that was not replaced/);
  });

  it('by MariaDB, and start-up shows it as it is', async () => {
    const storeUrl = withLogin((await started(startMariadb())).url, 'root:hunter2');
    await expectFault('mysql2', storeUrl, REFUSED);
    await expect(createGenerator({ storeUrl })).rejects.toThrow(REFUSED);
  });

  it('by Redis', async () => {
    const { url } = await started(startRedis(['--requirepass', 'right']));
    for (const driver of REDIS_DRIVERS) {
      for (const address of [url, withLogin(url, ':hunter2'), withLogin(url, 'hunter2')]) {
        await expectFault(driver, address, REFUSED);
      }
    }
  });

  it('by MongoDB', async () => {
    const { url } = await started(startMongodb(['--auth']));
    await expectFault('mongodb', withLogin(url, 'app:hunter2'), /refused the login.*authSource/);
  });
});

it('a Redis Cluster works while one server has every slot, and is named when it has not', async () => {
  const startNode = async () => {
    const busPort = `${await freePort()}`;
    const flags = ['--cluster-enabled', 'yes', '--cluster-port', busPort];
    return { busPort, ...(await started(startRedis(flags))) };
  };
  const [owner, other] = [await startNode(), await startNode()];
  await onRedis(owner.url, 'CLUSTER', 'ADDSLOTSRANGE', '0', '16383');
  await onRedis(other.url, 'CLUSTER', 'MEET', '127.0.0.1', `${owner.port}`, owner.busPort);
  for (const { url } of [owner, other]) {
    await until('it is up', async () =>
      /state:ok/.test(String(await onRedis(url, 'CLUSTER', 'INFO'))),
    );
  }
  for (const driver of REDIS_DRIVERS) {
    expect(await tryAddress(driver, owner.url)).toBe('disable');
    await expectFault(driver, other.url, /is a Redis Cluster.*MOVED.*redisStore\(client\)/);
    await expectFault(driver, `${owner.url}/2`, /is a Redis Cluster/);
  }
});

it('a Sentinel is named', async () => {
  const home = makeHome('redis');
  const config = join(home.folder, 'sentinel.conf');
  writeFileSync(config, '');
  chmodSync(config, 0o666);
  const { url } = await started(
    launch({
      home,
      program: 'redis-server',
      args: (port) => [config, '--sentinel', '--bind', '127.0.0.1', '--port', `${port}`],
      url: (port) => `redis://127.0.0.1:${port}`,
      ready: /Sentinel ID is/,
    }),
  );
  for (const driver of REDIS_DRIVERS) {
    await expectFault(driver, url, /is a Redis Sentinel.*'eval'\)\. .*redisStore\(client\)/i);
    await expectFault(driver, `${url}/1`, /is a Redis Sentinel/);
  }
});

it('the change that a refusal advises finds the records that each driver wrote', async () => {
  const { url } = await started(startRedis());
  const storeAt = (driver: string, rest: string) =>
    later(open(driver, url + rest), (it) => it.close()).store;
  const clients = {
    ioredis: later(new Redis(`${url}?db=2`), (it) => it.disconnect()),
    redis: later(await createClient({ url: `${url}?db=2` }).connect(), (it) => it.destroy()),
  };
  for (const [driver, client] of Object.entries(clients)) {
    await redisStore(client).compareAndSet('db', 'writer', null, driver);
  }
  await expect(createGenerator({ storeUrl: `${url}?db=2` })).rejects.toThrow('redis://host/2');
  for (const driver of Object.keys(clients)) {
    expect((await storeAt(driver, '/2').read('db')).values).toEqual({ writer: 'ioredis' });
    expect((await storeAt(driver, '').read('db')).values).toEqual({ writer: 'redis' });
  }
});
