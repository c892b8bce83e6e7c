import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { Cluster, Redis } from 'ioredis';
import { createGenerator, redisStore } from 'nestjs-snowflake-id/core';
import { createClient, createClientPool, createCluster, RESP_TYPES } from 'redis';
import redis4 from 'redis-4';
import { checkNodeStore } from 'nestjs-snowflake-id/testing';
import { useCleanup } from '../../support/cleanup.js';
import { freePort, startRedis } from '../../support/servers.js';
import { until } from '../../support/until.js';

const later = useCleanup();
const serverWith = async (settings = '') =>
  later(await startRedis(settings.split(' ').filter(Boolean)), (it) => it.stop());
const ioredis = (url, options = {}) => later(new Redis(url, options), (it) => it.disconnect());
async function connected(client) {
  await later(client, (it) => (it.destroy ? it.destroy() : it.disconnect())).connect();
  return client;
}
const nodeRedis = (url, options = {}) => connected(createClient({ url, ...options }));
const historyOf = async (store) => (await store.read('s')).history;
const warning = (pattern) => expect.stringMatching(pattern);

/** The ACL rules that the manual's table gives for `purposes`. */
function documentedRights(...purposes) {
  const manual = readFileSync(new URL('../../../docs/stores.md', import.meta.url), 'utf8');
  const rows = [...manual.matchAll(/^\| `([~+].*?)` +\| (.*?) +\|$/gm)];
  return purposes.flatMap((purpose) => {
    const [, rules] = rows.find((row) => purpose.test(row[2]));
    return rules.replaceAll('\\', '').split(' ');
  });
}

describe.each([
  ['ioredis', (url) => ioredis(url)],
  [
    'ioredis with RESP2',
    (url) => ioredis(url, { protocol: 2, stringNumbers: true, keyPrefix: 'app:' }),
  ],
  ['node-redis', (url) => nodeRedis(url)],
  ['node-redis with RESP2', (url) => nodeRedis(url, { RESP: 2 })],
  ['node-redis 4', (url) => connected(redis4.createClient({ url }))],
  [
    'node-redis 4 in legacyMode',
    (url) => connected(redis4.createClient({ url, legacyMode: true })),
  ],
  ['a node-redis pool', (url) => connected(createClientPool({ url }))],
  [
    'node-redis with buffers and maps',
    async (url) =>
      (await nodeRedis(url)).withTypeMapping({
        [RESP_TYPES.BLOB_STRING]: Buffer,
        [RESP_TYPES.MAP]: Map,
      }),
  ],
])('the Redis store on %s', (_, connect) => {
  it('conforms, and has no warning about a server that keeps its writes', async () => {
    const { url } = await serverWith();
    const store = redisStore(await connect(url));
    await checkNodeStore(store);
    expect(await historyOf(store)).toBe(await historyOf(redisStore(ioredis(url))));
    expect(await store.warnings()).toEqual([]);
  });

  it('warns of appendfsync everysec', async () => {
    const store = redisStore(await connect((await serverWith('--appendfsync everysec')).url));
    expect(await store.warnings()).toEqual([warning(/appendfsync everysec/)]);
  });
});

describe('the Redis store', () => {
  it.each([
    ['--appendonly no', [/appendonly off.*lease\.fence: 'strict'/]],
    ['--no-appendfsync-on-rewrite yes', [/no-appendfsync-on-rewrite yes/]],
    ['--maxmemory 100mb --maxmemory-policy allkeys-lru', [/allkeys-lru, so it can evict/]],
    ['--maxmemory 100mb --maxmemory-policy volatile-lru', []],
    ['--maxmemory-policy allkeys-lru', []],
    [
      '--rename-command CONFIG hidden',
      [/would not tell its appendfsync setting \(ERR unknown command/],
    ],
    [
      '--rename-command CONFIG hidden --appendonly no --maxmemory 100mb --maxmemory-policy allkeys-lfu',
      [/appendonly off/, /allkeys-lfu/],
    ],
  ])('starts, and says what is unsafe, with %s', async (settings, patterns) => {
    const events = [];
    const store = redisStore(ioredis((await serverWith(settings)).url));
    await (await createGenerator({ store, onEvent: (event) => events.push(event) })).close();
    const unsafe = events.filter(({ type }) => type === 'store-unsafe');
    expect(unsafe.map(({ message }) => message)).toEqual(patterns.map(warning));
  });

  describe('when deployed', () => {
    async function start(url, lease = {}) {
      jest.replaceProperty(process, 'env', { ...process.env, NODE_ENV: 'production' });
      later(jest, () => jest.restoreAllMocks());
      const said = [];
      const onEvent = ({ type, message }) => type === 'store-unsafe' && said.push(message);
      await (await createGenerator({ storeUrl: url, lease, onEvent })).close();
      return said;
    }

    it('refuses a server that can evict its records, unless the fence is off', async () => {
      const { url } = await serverWith('--maxmemory 100mb --maxmemory-policy allkeys-lru');
      await expect(start(url)).rejects.toMatchObject({
        code: 'SNOWFLAKE_CONFIG',
        message: warning(/allkeys-lru.*On this server.*NODE_ENV is production/),
      });
      expect(await start(url, { fence: 'off' })).toEqual([warning(/allkeys-lru/)]);
      await ioredis(url).config('SET', 'maxmemory-policy', 'volatile-lru');
      expect(await start(url)).toEqual([]);
    });

    it('does not warn of a loss that its fence covers', async () => {
      const { url, port } = await serverWith('--appendonly no');
      await serverWith(`--replicaof 127.0.0.1 ${port}`);
      const admin = ioredis(url);
      await until('the replica connects', async () =>
        /connected_slaves:1/.test(await admin.info()),
      );
      expect(await start(url)).toEqual([]);
      expect(await start(url, { fence: 'on' })).toEqual([
        warning(/appendonly off.*FENCE=strict/),
        warning(/replicates asynchronously.*FENCE=strict/),
      ]);
    });
  });

  it('opens another database than 0 for a user with the documented rights', async () => {
    const { url } = await serverWith();
    const rights = documentedRights(/keys$/, /scripts/, /other than 0/);
    await ioredis(url).call('ACL', 'SETUSER', 'app', 'on', '>test', ...rights);
    const storeUrl = `${url.replace('//', '//app:test@')}/2`;
    await (await createGenerator({ storeUrl, onEvent() {} })).close();
    expect(await ioredis(`${url}/2`).dbsize()).toBeGreaterThan(0);
  });

  it('works for a user with only the documented rights', async () => {
    const { url } = await serverWith();
    const rights = documentedRights(/keys$/, /scripts/);
    await ioredis(url).call('ACL', 'SETUSER', 'app', 'on', '>test', ...rights);
    const store = redisStore(await nodeRedis(url, { username: 'app', password: 'test' }));
    await checkNodeStore(store);
    expect(await store.warnings()).toEqual([
      warning(/would not tell its persistence .*NOPERM.*go unnoticed.*SETUSER <user> \+info/),
    ]);
    expect(await store.read('s')).not.toHaveProperty('history');
  });

  it('does not count on the fence where a script cannot read the history', async () => {
    const primary = await serverWith('--appendonly no');
    await serverWith(`--replicaof 127.0.0.1 ${primary.port}`);
    const [client, plain] = [0, 1].map(() => ioredis(primary.url));
    await until('the replica connects', async () => /connected_slaves:1/.test(await plain.info()));
    // As on a server whose INFO has no such field.
    client.eval = (script, ...args) => plain.eval(script.replace('run_id', 'absent'), ...args);
    const warnings = await redisStore(client).warnings();
    expect(warnings).toEqual([warning(/appendonly off/), warning(/failover can go unnoticed/)]);
    expect(warnings.join()).not.toMatch(/strict|unique/);
  });

  it('has a new history after a restart and after each promotion, but not for a new replica', async () => {
    const first = await serverWith('--repl-diskless-sync-delay 0');
    const second = await serverWith('--repl-diskless-sync-delay 0');
    const [a, b] = [first, second].map(({ url }) => ioredis(url).on('error', () => {}));
    const follow = async (replica, { port }) => {
      await replica.replicaof('127.0.0.1', port);
      await until('it follows', async () => /link_status:up/.test(await replica.info()));
    };
    const seen = [await historyOf(redisStore(a))];
    await follow(b, first);
    expect(await historyOf(redisStore(a))).toBe(seen[0]);

    await b.replicaof('NO', 'ONE');
    seen.push(await historyOf(redisStore(b)));
    await follow(a, second);
    await a.replicaof('NO', 'ONE');
    seen.push(await historyOf(redisStore(a)));
    await first.restart();
    seen.push(await historyOf(redisStore(a)));
    expect(new Set(seen).size).toBe(4);
  });

  it('warns of failover on a primary, and refuses a replica even if it is writable', async () => {
    const primary = await serverWith();
    const replica = await serverWith(
      `--replicaof 127.0.0.1 ${primary.port} --replica-read-only no`,
    );
    const store = redisStore(ioredis(primary.url));
    const warnings = await until('the replica connects', async () => (await store.warnings())[0]);
    expect(warnings).toMatch(/failover can lose/);

    const wrong = redisStore(ioredis(replica.url));
    await expect(createGenerator({ store: wrong })).rejects.toThrow(/This server is a replica/);
    await expect(wrong.compareAndSet('s', 'k', null, 'v')).rejects.toThrow(/is a replica/);
  });

  it('reads and writes the keys of the first release, with no expiry', async () => {
    const client = ioredis((await serverWith()).url);
    await client.hset('snowflake:nodes:0:é', '7', 'v1 5 ab web:1');
    const store = redisStore(client);
    expect((await store.read('nodes:0:é')).values).toEqual({ 7: 'v1 5 ab web:1' });
    await store.compareAndSet('nodes:0:é', '8', null, 'v1 6 cd web:2');
    expect(await client.keys('*')).toEqual(['snowflake:nodes:0:é']);
    expect(await client.hget('snowflake:nodes:0:é', '8')).toBe('v1 6 cd web:2');
    expect(await client.ttl('snowflake:nodes:0:é')).toBe(-1);
  });

  it('says that writes were lost when Redis restarts empty', async () => {
    const server = await serverWith('--appendonly no');
    const events = [];
    const store = redisStore(ioredis(server.url).on('error', () => {}));
    const options = { store, lease: { durationMs: 3000 }, onEvent: (event) => events.push(event) };
    const ids = later(await createGenerator(options), (it) => it.close());
    await server.restart();
    const lost = await until('it notices', () => events.find(({ type }) => type === 'lease-lost'));
    expect(lost.message).toMatch(/the store has lost writes/);
    await until('it claims again', () => ids.status().lease.state === 'held');
  });
});

describe('the Redis store on a cluster of three primaries and a replica', () => {
  const servers = [];
  const admins = [];

  beforeAll(async () => {
    for (const fsync of ['always', 'always', 'no', 'always']) {
      const bus = await freePort();
      const settings = `--cluster-enabled yes --cluster-port ${bus} --appendfsync ${fsync} --repl-diskless-sync-delay 0`;
      servers.push({ ...(await startRedis(settings.split(' '))), bus });
      admins.push(new Redis(servers.at(-1).url));
    }
    const everyNode = (pattern, ...command) =>
      until(`every node says ${pattern}`, async () => {
        const replies = await Promise.all(admins.map((admin) => admin.call(...command)));
        return replies.every((reply) => pattern.test(reply));
      });
    for (const [i, slots] of [
      [0, 5460],
      [5461, 10922],
      [10923, 16383],
    ].entries()) {
      await admins[i].call('CLUSTER', 'ADDSLOTSRANGE', ...slots);
      await admins[3].call('CLUSTER', 'MEET', '127.0.0.1', servers[i].port, servers[i].bus);
    }
    await everyNode(/cluster_state:ok/, 'CLUSTER', 'INFO');
    await admins[3].call('CLUSTER', 'REPLICATE', await admins[0].call('CLUSTER', 'MYID'));
    await everyNode(/slave/, 'CLUSTER', 'NODES');
    // Clients are told of a replica only once it has copied something.
    await until('the replica is listed', async () => {
      await admins[0].set('b', 'in the slots of the first primary');
      return JSON.stringify(await admins[0].call('CLUSTER', 'SLOTS')).includes(
        `,${servers[3].port},`,
      );
    });
  });

  afterAll(async () => {
    for (const admin of admins) admin.disconnect();
    await Promise.all(servers.map((server) => server.stop()));
  });

  it.each([
    [
      'ioredis',
      () => later(new Cluster([servers[0].url], { scaleReads: 'slave' }), (it) => it.disconnect()),
    ],
    [
      'node-redis',
      () => connected(createCluster({ rootNodes: [{ url: servers[0].url }], useReplicas: true })),
    ],
    [
      'node-redis 4',
      () =>
        connected(
          redis4.createCluster({
            rootNodes: [{ url: servers[0].url }],
            useReplicas: true,
            maxCommandRedirections: 0,
          }),
        ),
    ],
  ])('conforms on %s set to read from replicas, and asks each primary', async (_, connect) => {
    const store = redisStore(await connect());
    await checkNodeStore(store);
    expect((await store.warnings()).sort()).toEqual([
      warning(/appendfsync no/),
      warning(/failover/),
    ]);
    for (const admin of admins) expect(await admin.dbsize()).toBeGreaterThan(1);
  });

  it.each([
    [
      'ioredis',
      (redisOptions) =>
        later(new Cluster([servers[0].url], { keyPrefix: 'app:', redisOptions }), (it) =>
          it.disconnect(),
        ),
    ],
    [
      'node-redis',
      (defaults) =>
        connected(
          createCluster({
            rootNodes: [{ url: servers[0].url }],
            keyPrefix: 'app:',
            defaults,
          }),
        ),
    ],
  ])('works on %s with a keyPrefix, for a user with the documented rights', async (_, connect) => {
    const rights = documentedRights(/keyPrefix/, /scripts/, /Cluster/, /failover/);
    for (const admin of admins) {
      await admin.call('ACL', 'SETUSER', 'app', 'reset', 'on', '>test', ...rights);
    }
    const store = redisStore(await connect({ username: 'app', password: 'test' }));
    await checkNodeStore(store);
    expect(await historyOf(store)).toEqual(expect.any(String));
  });
});
