import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { createGenerator, LeaseError, SnowflakeConfigError } from 'nestjs-snowflake-id/core';
import { useCleanup } from '../../support/cleanup.js';
import { startHangingProxy } from '../../support/hanging-proxy.js';
import { openStore } from '../../support/open-store.js';
import { freePort } from '../../support/servers.js';
import { SERVERS, STORE_HOMES } from '../../support/store-homes.js';
import { until } from '../../support/until.js';
import { expectCrowdToStart } from './crowded-fleet.js';

const later = useCleanup();
const open = async (url) => later(await openStore(url), (it) => it.close()).store;
const generator = async (options) => later(await createGenerator(options), (it) => it.close());

describe.each(STORE_HOMES)('generators on %s', (_, start) => {
  let home;
  beforeAll(async () => void (home = await start()));
  afterAll(() => home.stop());

  // First, so that they also race to create the table.
  it('all start when 200 start together', () => expectCrowdToStart(() => open(home.url)));

  it('never run out in 800 clean restarts on 32 nodes', async () => {
    const store = await open(home.url);
    const lease = { namespace: 'restarts', range: [0, 31] };
    const issued = new Set();
    const restartOften = async () => {
      for (let i = 0; i < 100; i++) {
        const ids = await createGenerator({ store, lease });
        issued.add(ids.nextId());
        await ids.close();
      }
    };
    await Promise.all(Array.from({ length: 8 }, restartOften));
    expect(issued.size).toBe(800);
  });

  it('make no store call for a million IDs, and one write for a renewal', async () => {
    const store = await open(home.url);
    const ids = await generator({ store, lease: { namespace: 'calls', durationMs: 12_000 } });
    // The first renewal also looks for exclusions.
    await until('it has', async () => (await store.read('excluded:0:calls')).values.searched);
    const spies = [jest.spyOn(store, 'read'), jest.spyOn(store, 'compareAndSet')];
    const { ceiling } = ids.status().lease;
    for (let i = 0; i < 1_000_000; i++) ids.nextId();
    expect(spies.map(({ mock }) => mock.calls.length)).toEqual([0, 0]);
    await until('it renews', () => ids.nextIds(1000) && ids.status().lease.ceiling > ceiling);
    // The fence, the record, and one more read after the write.
    expect(spies.map(({ mock }) => mock.calls.length)).toEqual([3, 1]);
  });

  it.each([
    ['damaged', 'v1 soon someone', /record "3" in scope .* is damaged/],
    ['newer', 'v2 {"ceiling":1}', /newer format .* Upgrade/],
  ])('refuse a %s record, and leave it as it is', async (namespace, text, message) => {
    const store = await open(home.url);
    const lease = { namespace, range: [3, 3] };
    const scope = `nodes:0:${namespace}`;
    await store.compareAndSet(scope, '3', null, text);
    for (const node of [3, undefined]) {
      await expect(generator({ store, lease, node })).rejects.toThrow(message);
    }
    expect((await store.read(scope)).values).toEqual({ 3: text });
  });

  it('refuse a changed epoch', async () => {
    const options = { store: await open(home.url), lease: { namespace: 'epoch' } };
    await generator({ ...options, epoch: '2024-01-01' });
    const changed = generator({ ...options, epoch: '2025-01-01' });
    await expect(changed).rejects.toThrow(SnowflakeConfigError);
    await expect(changed).rejects.toThrow(
      /has the epoch 2025-01-01.*was started with.* 2024-01-01/,
    );
  });

  it('refuse a live twin, and name it', async () => {
    const lease = { namespace: 'twin', durationMs: 6000 };
    await generator({ store: await open(home.url), node: 7, lease });
    const twin = generator({ store: await open(home.url), node: 7, lease, onEvent() {} });
    await expect(twin).rejects.toThrow(
      new RegExp(`Node 7 is in use by .+:${process.pid}, which is alive`),
    );
  });

  it('treat a namespace as data', async () => {
    const store = await open(home.url);
    for (const namespace of ["o'brien\\", '../../x', '{a}*?', '$1 ? :x', '订单', 'Case', 'case']) {
      const ids = await generator({ store, node: 1, lease: { namespace } });
      expect(ids.status().lease).toMatchObject({ namespace, state: 'held' });
    }
  });

  if (!SERVERS.some(([, other]) => other === start)) return;

  it('do not start when nothing listens', async () => {
    const url = home.url.replace(`:${home.port}`, `:${await freePort()}`);
    const starting = generator({ store: await open(url), lease: { startTimeoutMs: 0 } });
    await expect(starting).rejects.toThrow(LeaseError);
    await expect(starting).rejects.toThrow(
      /Start-up could not use.*(ECONNREFUSED|max retries|no answer)/,
    );
  });

  it('do not start when the server never answers', async () => {
    const proxy = later(await startHangingProxy(home), (it) => it.stop());
    proxy.hang();
    const starting = generator({ store: await open(proxy.url), lease: { startTimeoutMs: 0 } });
    await expect(starting).rejects.toThrow(/Start-up could not use.*no answer within 5000 ms/);
    proxy.resume();
  });
});
