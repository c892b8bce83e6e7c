// A rolling upgrade, and its rollback: version 0.3 and today's code share one store.
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { Test } from '@nestjs/testing';
import { Redis } from 'ioredis';
import * as nest from 'nestjs-snowflake-id';
import * as core from 'nestjs-snowflake-id/core';
import { objectsIn } from '../../unit/cli/command-line.js';
import { useCleanup } from '../../support/cleanup.js';
import { isAscending, START } from '../../support/clocked-generator.js';
import { startHangingProxy } from '../../support/hanging-proxy.js';
import { startKubernetes } from '../../support/kubernetes.js';
import { startMongodb } from '../../support/mongodb.js';
import { openStore } from '../../support/open-store.js';
import { startRedis } from '../../support/servers.js';
import { STORE_HOMES } from '../../support/store-homes.js';
import { typeErrors } from '../../support/type-check.js';
import { until } from '../../support/until.js';
import { buildRelease } from './release.js';

const later = useCleanup();

/** The package in `folder`: its exports, and what a test does with it. */
function copyOf(folder: string, api: typeof core & typeof nest) {
  const { bin } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const program = join(folder, bin['nestjs-snowflake-id']);
  return {
    ...api,
    open: async ({ url, pod }) =>
      pod
        ? api.kubernetesStore(pod.options)
        : later(await openStore(url, api), (it) => it.close()).store,
    start: async (options) =>
      later(await api.createGenerator({ onEvent() {}, ...options }), (it) => it.close()),
    /** A Nest application with these settings. */
    async deploy(settings) {
      const useFactory = () => api.optionsFromConfig({ get: (name) => settings[name] });
      const imports = [api.SnowflakeModule.forRootAsync({ useFactory })];
      const app = later(await Test.createTestingModule({ imports }).compile(), (it) => it.close());
      return app.get(api.SnowflakeService);
    },
    run: ({ url, pod }, ...args: string[]) =>
      promisify(execFile)(process.execPath, [program, ...args, '--store', url], {
        env: { ...process.env, ...pod?.env },
      }),
  };
}

const built = buildRelease();
const today = copyOf('.', { ...core, ...nest });
const release = copyOf(built, {
  ...(await import(join(built, 'dist/esm/core.js'))),
  ...(await import(join(built, 'dist/esm/index.js'))),
});

const ORDERS = [
  ['an upgrade', release, today],
  ['a rollback', today, release],
];

async function startPod() {
  const cluster = await startKubernetes();
  return { url: 'kubernetes:', pod: await cluster.deploy('orders'), stop: () => cluster.stop() };
}

const STORES = [...STORE_HOMES, ['MongoDB', () => startMongodb()], ['Kubernetes', startPod]];

const timestamp = { name: 'timestamp', bits: 41 };
const node = { name: 'node', bits: 8 };
const sequence = { name: 'sequence', bits: 12 };
const CUSTOM = {
  epoch: '2024-01-01',
  tickMs: 10,
  fields: [{ name: 'version', bits: 2, value: 1 }, timestamp, node, sequence],
};
const COUNTER = { fields: [node, { name: 'sequence', bits: 40 }] };

it('has separate copies of the package to compare', () => {
  expect(release.SnowflakeError).not.toBe(today.SnowflakeError);
});

it("compiles the examples in the release's docs against today's package", () => {
  const pages = readdirSync(join(built, 'docs')).filter((name) => name.endsWith('.md'));
  // A block with a comment above it is a quotation, and no whole module.
  const examples = ['README.md', ...pages.map((name) => `docs/${name}`)].flatMap((page) =>
    [...readFileSync(join(built, page), 'utf8').matchAll(/(?<!-->\s*)^```ts\n([^]*?)^```$/gm)].map(
      ([, code], i) => [join(built, `${page}.${i}.ts`), `${code}\nexport {};`],
    ),
  );
  expect(examples.length).toBeGreaterThan(10);
  expect(typeErrors(Object.fromEntries(examples))).toEqual([]);
});

describe.each(STORES)('on %s', (kind, startHome) => {
  describe.each(ORDERS)('in %s, the two versions', (_, first, second) => {
    // A server for each order, so that each copy also works on a table that the other created.
    let home;
    beforeAll(async () => void (home = await startHome()));
    afterAll(() => home?.stop());

    const start = async (copy: typeof today, options) =>
      copy.start({ store: await copy.open(home), ...options });

    // The address `kubernetes:` works only inside a pod.
    if (kind !== 'Kubernetes') {
      const addressOf = ({ url }) => (kind === 'files' ? `file:${url}` : url);

      it.each([
        ['default', [0, 1023], {}],
        ['own-node', [7, 7], { SNOWFLAKE_NODE: '7', SNOWFLAKE_EPOCH: '2024-03-01' }],
        ['ranged', [40, 41], { SNOWFLAKE_LAYOUT: 'sonyflake', SNOWFLAKE_LEASE_RANGE: '40-41' }],
        ['partial', [96, 127], { SNOWFLAKE_NODE: 'datacenter=3', SNOWFLAKE_TICK_MS: '10' }],
      ])(
        'use the same records for the same settings: %s',
        async (namespace, [low, high], given) => {
          const settings = { ...given, SNOWFLAKE_STORE_URL: addressOf(home) };
          if (namespace !== 'default') settings.SNOWFLAKE_NAMESPACE = namespace;
          const store = await today.open(home);
          const issued = [];
          const pins = [];
          for (const copy of [first, second]) {
            const ids = await copy.deploy(settings);
            const { node } = ids.status();
            expect(node).toBeGreaterThanOrEqual(low);
            expect(node).toBeLessThanOrEqual(high);
            const { values } = await store.read(`nodes:0:${namespace}`);
            expect(values[node]).toMatch(new RegExp(`^v1 \\d+ [\\da-f]+ \\S+:${process.pid}$`));
            pins.push((await store.read(`pins:${namespace}`)).values);
            issued.push(ids.nextId());
            await ids.close();
          }
          expect(Object.keys(pins[0])).toContain('version:0');
          expect(pins[1]).toMatchObject(pins[0]);
          expect(new Set(issued).size).toBe(2);
        },
      );

      // A deployed process refuses a file store in the temporary folder.
      const modes = kind === 'files' ? ['test'] : ['test', 'production'];
      it.each(modes)('raise no needless fence, with NODE_ENV=%s', async (NODE_ENV) => {
        later(jest.replaceProperty(process, 'env', { ...process.env, NODE_ENV }), (it) =>
          it.restore(),
        );
        const settings = {
          NODE_ENV,
          SNOWFLAKE_STORE_URL: addressOf(home),
          SNOWFLAKE_NAMESPACE: `calm-${NODE_ENV}`,
          SNOWFLAKE_LEASE_MS: '6000',
        };
        const store = await today.open(home);
        const fenceEnd = async () => {
          const { values } = await store.read(`pins:${settings.SNOWFLAKE_NAMESPACE}`);
          return Number(values['fence:0']?.split(' ')[3] ?? 0);
        };
        const fleet = [await first.deploy(settings)];
        // Only today's code, deployed on an empty store, has a reason for a fence.
        const expected = first === today && NODE_ENV === 'production' ? await fenceEnd() : 0;
        fleet.push(await second.deploy(settings));

        const issued = [];
        const ceilings = fleet.map((ids) => ids.status().lease.ceiling);
        await until(
          'both have renewed',
          async () => {
            issued.push(...fleet.map((ids) => ids.nextId()));
            return fleet.every((ids, i) => ids.status().lease.ceiling > ceilings[i]);
          },
          60_000,
        );
        await fleet[0].close();
        issued.push((await first.deploy(settings)).nextId());

        expect(await fenceEnd()).toBe(expected);
        expect(new Set(issued).size).toBe(issued.length);
      });
    }

    it('lease distinct nodes until none is free, and repeat no ID', async () => {
      const lease = { namespace: 'fleet', range: [0, 7] };
      const fleet = [];
      for (const copy of [first, second]) {
        fleet.push(...(await Promise.all([1, 2, 3, 4].map(() => start(copy, { lease })))));
      }
      expect(new Set(fleet.map((ids) => ids.status().node)).size).toBe(8);
      expect(new Set(fleet.flatMap((ids) => ids.nextIds(5000))).size).toBe(40_000);
      for (const copy of [first, second]) {
        await expect(start(copy, { lease })).rejects.toThrow(/No node is free/);
      }
    });

    it.each([
      ['fixed', { node: 3 }],
      ['leased', {}],
    ])('hand over a %s node, and take it back, above its last ID', async (namespace, options) => {
      const lease = { namespace, range: [3, 3], maxSkewMs: 20_000 };
      const issued = [];
      // Each clock is behind the one before, so only the record keeps the IDs rising.
      for (const [turn, copy] of [first, second, first].entries()) {
        const clock = () => Date.now() - turn * 5000;
        const ids = await start(copy, { ...options, lease, clock });
        issued.push(...ids.nextIds(100));
        await ids.close();
      }
      expect(isAscending(issued)).toBe(true);
    });

    it('take over a fixed node above all that its cut-off holder has reserved', async () => {
      const options = { node: 3, lease: { namespace: 'cut-off', durationMs: 3000 } };
      const store = await first.open(home);
      const cutOff = await first.start({ ...options, store });
      store.read = store.compareAndSet = () => Promise.reject(new Error('no route to the store'));
      const heir = await start(second, options);
      const id = heir.nextId();
      expect(heir.layout.decode(id).timestamp).toBeGreaterThan(cutOff.status().lease.ceiling);
      expect(isAscending([cutOff.nextId(), id])).toBe(true);
    });

    it('refuse a fixed node whose holder is alive, and name it', async () => {
      const options = { node: 3, lease: { namespace: 'twin', durationMs: 6000 } };
      await start(first, options);
      await expect(start(second, options)).rejects.toThrow(
        new RegExp(`Node 3 is in use by .+:${process.pid}`),
      );
    });

    it.each(Object.keys(release.layouts))('agree on the pin of %s', async (layout) => {
      const options = { layout, lease: { namespace: layout } };
      const earlier = await start(first, options);
      // A layout with one node has room for one generator.
      const isAlone = earlier.layout.maxNodes === 1;
      if (isAlone) await earlier.close();
      const { node } = (await start(second, options)).status();
      expect(node === earlier.status().node).toBe(isAlone);
    });

    it('accept the layout that the other pinned, and refuse any other', async () => {
      const startOn = (copy: typeof today, change = {}) =>
        start(copy, {
          layout: copy.defineLayout({ ...CUSTOM, ...change }),
          lease: { namespace: 'pins' },
        });
      const [version] = CUSTOM.fields;
      await startOn(first);
      for (const [change, difference] of [
        [{ epoch: '2025-01-01' }, /epoch.* 2025-01-01.* 2024-01-01/],
        [{ tickMs: 1 }, /tick.* 1 ms.* 10/],
        [{ fields: [version, timestamp, sequence, node] }, /fields differ/],
        [{ fields: [timestamp, version, node, sequence] }, /constants/],
      ]) {
        await expect(startOn(second, change)).rejects.toThrow(difference);
      }
      expect((await startOn(second)).status().canIssue).toBe(true);
    });

    it('count on one node together, and go on above both after a restart', async () => {
      const count = (copy: typeof today) =>
        start(copy, { layout: copy.defineLayout(COUNTER), node: 3, lease: { namespace: 'count' } });
      const pair = [await count(first), await count(second)];
      const issued = [];
      for (const ids of [...pair, ...pair]) issued.push(...(await ids.nextIdsAsync(20_000)));
      expect(new Set(issued).size).toBe(80_000);
      await Promise.all(pair.map((ids) => ids.close()));
      const highest = issued.sort(today.compareIds).at(-1);
      const restarted = [(await count(first)).nextId(), (await count(second)).nextId()];
      expect(isAscending([highest, ...restarted])).toBe(true);
    });

    it("list the other's nodes, held and released, on the command line", async () => {
      const lease = { namespace: 'listed', durationMs: 120_000 };
      await start(first, { node: 1, lease });
      await (await start(first, { node: 2, lease })).close();
      const flags = ['--namespace', 'listed', '--all', '--json'];
      const { stdout, stderr } = await second.run(home, 'nodes', ...flags);
      expect(stderr).toBe('');
      expect(objectsIn(stdout)).toMatchObject([
        { node: 1, held: true, holder: expect.stringContaining(`:${process.pid}`) },
        { node: 2, held: false },
      ]);
    });

    if (first !== today) return;

    it('keep off excluded nodes, whether leased or fixed', async () => {
      const exclude = ['nodes', 'exclude', '0-6', '--for', 'billing-in-java'];
      await today.run(home, ...exclude, '--namespace', 'excluded');
      const store = await today.open(home);
      const { values: exclusions } = await store.read('nodes:0:excluded');
      expect(Object.keys(exclusions)).toHaveLength(7);

      const lease = { namespace: 'excluded', durationMs: 3000 };
      await expect(start(release, { node: 3, lease })).rejects.toThrow(
        /Node 3 is excluded for "billing-in-java"/,
      );
      const leaseUpTo = (last) => start(release, { lease: { ...lease, range: [0, last] } });
      await expect(leaseUpTo(6)).rejects.toThrow(/so are all the other nodes/);
      expect((await leaseUpTo(7)).status().node).toBe(7);
      expect((await store.read('nodes:0:excluded')).values).toMatchObject(exclusions);
    });
  });
});

it.each(ORDERS)('in %s, a claim starts above one that Redis has lost', async (_, first, second) => {
  const server = later(await startRedis(['--appendonly', 'no']), (it) => it.stop());
  const relay = later(await startHangingProxy(server), (it) => it.stop());
  const lease = { range: [5, 5], fence: 'on' };
  await (await first.start({ storeUrl: server.url, lease })).close();
  const admin = new Redis(server.url);
  await admin.save().finally(() => admin.disconnect());
  const old = await first.start({ storeUrl: relay.url, lease });
  const { ceiling } = old.status().lease;

  relay.hang();
  await server.restart('SIGKILL');
  const young = await second.start({ storeUrl: server.url, lease });
  expect(young.layout.timestampOf(young.nextId())).toBeGreaterThan(ceiling);
  relay.resume();
});

describe.each([
  ['0.3', release, today],
  ["today's code", today, release],
])('in one process, after %s', (_, first, second) => {
  it.each([
    ['a preset', () => first.layouts.sonyflake],
    ['a defined layout', () => first.defineLayout(CUSTOM)],
  ])('issue the IDs of %s that the other made', async (_, make) => {
    const layout = make();
    const ids = await second.start({ layout, node: 5, clock: () => START });
    expect(layout.decode(ids.nextId())).toMatchObject({ node: 5, timestamp: START });
  });

  it("fill the per-ID field of the other's layout", async () => {
    const fields = [timestamp, sequence, { name: 'shard', bits: 8, perId: true }];
    const layout = first.defineLayout({ epoch: '2024-01-01', fields });
    const id = (await second.start({ layout, node: 0 })).with({ shard: 7 }).nextId();
    expect(layout.decode(id).fields.shard).toBe(7);
  });

  it('decode the IDs of a previous version that the other defined', () => {
    const old = first.defineLayout(CUSTOM);
    const fields = [{ name: 'version', bits: 2, value: 2 }, timestamp, node, sequence];
    const next = second.defineLayout({ epoch: '2025-01-01', fields, previous: [old] });
    const id = old.compose({ timestamp: START, node: 5 });
    expect(next.decode(id)).toEqual(old.decode(id));
  });

  it.each([
    ['the system clock', undefined],
    ['a clock that stands still', () => START],
  ])('repeat no ID on one node without a store, on %s', async (_, clock) => {
    const options = { node: 9, clock };
    const pair = [await first.start(options), await second.start(options)];
    const issued = Array.from({ length: 10_000 }, (_, i) => pair[i % 2].nextId());
    issued.push(...pair.flatMap((ids) => ids.nextIds(5000)));
    expect(isAscending(issued)).toBe(true);
  });
});
