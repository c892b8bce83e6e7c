import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { Redis } from 'ioredis';
import { createGenerator, redisStore } from 'nestjs-snowflake-id/core';
import { createSentinel } from 'redis';
import { DETAILS } from '../../../lib/stores/node-store.js';
import { useCleanup } from '../../support/cleanup.js';
import { launch, makeHome, startRedis } from '../../support/servers.js';
import { until } from '../../support/until.js';

const later = useCleanup();
const own = async (starting) => later(await starting, (it) => it.stop());
const ioredis = (options) =>
  later(
    new Redis(options).on('error', () => {}),
    (it) => it.disconnect(),
  );

function startSentinel(primary) {
  const home = makeHome('redis');
  const config = join(home.folder, 'sentinel.conf');
  const lines = [`monitor ids 127.0.0.1 ${primary.port} 1`, 'down-after-milliseconds ids 3000'];
  writeFileSync(config, lines.map((line) => `sentinel ${line}\n`).join(''));
  chmodSync(config, 0o666);
  return launch({
    home,
    program: 'redis-server',
    args: (port) => [config, '--sentinel', '--bind', '127.0.0.1', '--port', `${port}`],
    url: (port) => `redis://127.0.0.1:${port}`,
    ready: /\+slave slave/,
  });
}

const FAILOVERS = {
  'a crash': (primary) => primary.kill(),
  async 'a planned SENTINEL FAILOVER'(primary, sentinel) {
    // Sentinel demotes the old primary after ten seconds. Here it never can, so the clients must leave.
    await ioredis(primary.url).call('ACL', 'SETUSER', 'default', '-slaveof', '-replicaof');
    const operator = ioredis(sentinel.url);
    await until('Sentinel agrees', () =>
      operator.call('SENTINEL', 'FAILOVER', 'ids').catch(() => {}),
    );
  },
};

it.each(Object.keys(FAILOVERS))(
  'generators on clients of Sentinel follow %s, and repeat no ID',
  async (cause) => {
    const failoverDetector = readFileSync('docs/stores.md', 'utf8').includes(
      'sentinels, failoverDetector: true',
    );
    const primary = await own(startRedis(['--repl-diskless-sync-delay', '0']));
    const replica = await own(startRedis(['--replicaof', '127.0.0.1', `${primary.port}`]));
    const follower = ioredis(replica.url);
    await until('the replica follows', async () => /link_status:up/.test(await follower.info()));
    const sentinel = await own(startSentinel(primary));

    const sentinels = [{ host: '127.0.0.1', port: sentinel.port }];
    const nodeRedis = createSentinel({ name: 'ids', sentinelRootNodes: sentinels });
    await later(nodeRedis, (it) => it.destroy())
      .on('error', () => {})
      .connect();
    const stores = [ioredis({ name: 'ids', sentinels, failoverDetector }), nodeRedis].map((it) =>
      redisStore(it),
    );
    const start = async (store) => {
      const lease = { durationMs: 6000, maxSkewMs: 2000 };
      return later(await createGenerator({ store, lease, onEvent() {} }), (it) => it.close());
    };
    const fleet = await Promise.all(stores.map(start));
    expect(await Promise.all(stores.map((store) => store[DETAILS].location()))).toEqual([
      `the primary "ids" of Sentinel 127.0.0.1:${sentinel.port}, database 0, keys "snowflake:*"`,
      `127.0.0.1:${primary.port}, database 0, keys "snowflake:*"`,
    ]);
    const issued = [];
    function serve() {
      try {
        for (const ids of fleet) issued.push(...ids.nextIds(3));
      } catch {
        // On a busy machine the failover can outlast a lease. A refusal repeats no ID.
      }
    }
    later(setInterval(serve, 5), clearInterval);

    const noDetector = expect.stringContaining('failoverDetector: true');
    expect(await redisStore(ioredis({ name: 'ids', sentinels })).warnings()).toContainEqual(
      noDetector,
    );

    await ioredis(primary.url).wait(1, 10_000);
    await FAILOVERS[cause](primary, sentinel);
    await until('both notice', () => fleet.every((ids) => ids.metrics().losses > 0), 90_000);
    const promoted = Date.now();
    fleet.push(...(await Promise.all(stores.map(start))));
    await until('all have renewed on the new primary', () =>
      fleet.every((ids) => ids.status().lease.ceiling > promoted + 6000),
    );

    issued.push(...fleet.map((ids) => ids.nextId()));
    expect(await stores[0].warnings()).not.toContainEqual(noDetector);
    expect(await follower.info()).toMatch(/role:master/);
    expect(new Set(fleet.map((ids) => ids.status().node)).size).toBe(4);
    expect(new Set(issued).size).toBe(issued.length);
  },
);
