// Generators on an address, while the server behind it changes.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from '@jest/globals';
import { createGenerator } from 'nestjs-snowflake-id/core';
import { useCleanup } from '../../support/cleanup.js';
import { startHangingProxy } from '../../support/hanging-proxy.js';
import { openStore } from '../../support/open-store.js';
import { startMariadb, startRedis } from '../../support/servers.js';
import { until } from '../../support/until.js';
import { diagnose } from '../../unit/cli/diagnose.js';
import { KINDS, sideBySide, useServers } from './address-servers.js';

const LEASE_MS = 4500;
const FOLLOWED = ['postgres', 'mysql', 'redis'];

const later = useCleanup();
const [oldServers, newServers] = [useServers(FOLLOWED), useServers(FOLLOWED)];

/** The generators of one namespace. Every few ms, each is asked for IDs. */
function fleet(storeUrl: string, lease: object) {
  const members = [];
  const issued = new Set();
  const tally = { duplicates: 0, refusals: 0 };
  const events = [];
  function serve(ids) {
    try {
      for (const id of ids.nextIds(3)) {
        if (issued.has(id)) tally.duplicates++;
        issued.add(id);
      }
    } catch {
      tally.refusals++;
    }
  }
  later(
    setInterval(() => members.forEach(serve), 5),
    clearInterval,
  );
  return {
    tally,
    count: (type: string) => events.filter((event) => event.type === type).length,
    async start() {
      const ids = await createGenerator({ storeUrl, lease, onEvent: (it) => events.push(it) });
      members.push(later(ids, () => ids.close()));
      return ids;
    },
  };
}

/** An address that leads to the old server of `kind`, with one generator on its only node. */
async function runningOn(kind: string, namespace: string) {
  const address = later(await startHangingProxy(oldServers[kind]), (it) => it.stop());
  const service = fleet(address.url, { namespace, durationMs: LEASE_MS, range: [5, 5] });
  const holder = await service.start();
  const [from, to] = await Promise.all(
    [oldServers, newServers].map(
      async (servers) => later(await openStore(servers[kind].url), (it) => it.close()).store,
    ),
  );
  const recordIn = async (store) => (await store.read(`nodes:0:${namespace}`)).values[5];
  return {
    address,
    service,
    holder,
    oldRecord: () => recordIn(from),
    newRecord: () => recordIn(to),
    /** As a migration would, just before the cut-over. */
    copyRecords: async () => {
      for (const scope of [`pins:${namespace}`, `nodes:0:${namespace}`]) {
        for (const [key, value] of Object.entries((await from.read(scope)).values)) {
          await to.compareAndSet(scope, key, null, value);
        }
      }
    },
  };
}

async function changes(read: () => Promise<unknown>) {
  const before = await read();
  await until('the record changes', async () => (await read()) !== before);
}

describe('a generator on an address', () => {
  it('follows it to a new primary while the old one is still writable, and repeats no ID', () =>
    sideBySide(FOLLOWED, async (kind) => {
      const { address, service, oldRecord, newRecord, copyRecords } = await runningOn(
        kind,
        'moved',
      );
      await copyRecords();
      address.sendNewTo(newServers[kind]);
      // By now the copied lease has ended, unless its holder has renewed it on the new server.
      await sleep(LEASE_MS * 1.5);
      const [left, newcomer] = [await oldRecord(), service.start().catch(() => {})];
      await sleep(LEASE_MS * 2);
      await newcomer;
      expect(service.tally.duplicates).toBe(0);
      await changes(newRecord);
      expect(await oldRecord()).toBe(left);
    }));

  it('finds the new primary when the old one turns read-only, even as a superuser', () =>
    sideBySide(FOLLOWED, async (kind) => {
      const { address, service, holder, newRecord, copyRecords } = await runningOn(kind, 'switch');
      later(oldServers[kind].url, KINDS[kind].promote);
      await KINDS[kind].demote(oldServers[kind].url);
      await until('it cannot renew', () => holder.status().lease.state !== 'held');
      // A Redis replica refuses our reads too.
      if (kind !== 'redis') await copyRecords();
      address.sendNewTo(newServers[kind]);
      await changes(newRecord);
      await until('it holds its node', () => holder.status().lease.state === 'held');
      expect(service.tally.duplicates).toBe(0);
    }));

  it('stays with the primary when the name alternates between it and a read-only server', () =>
    sideBySide(FOLLOWED, async (kind) => {
      const { address, service, oldRecord, newRecord } = await runningOn(kind, 'alternating');
      later(newServers[kind].url, KINDS[kind].promote);
      await KINDS[kind].demote(newServers[kind].url);
      address.sendNewTo(newServers[kind], oldServers[kind]);
      const accepted = address.accepted();
      await until('it has met each twice', () => address.accepted() >= accepted + 5);
      await changes(oldRecord);
      expect(['lease-lost', 'store-fenced'].map(service.count)).toEqual([0, 0]);
      await KINDS[kind].promote(newServers[kind].url);
      expect(await newRecord()).toBeUndefined();
    }));

  it('stays with the writer beside a reader with innodb_read_only, which doctor refuses', async () => {
    const reader = later(await startMariadb(), (it) => it.stop());
    await (await createGenerator({ storeUrl: reader.url, onEvent() {} })).close();
    await reader.restart('SIGTERM', ['--innodb-read-only']);
    const { address, service, oldRecord } = await runningOn('mysql', 'reader');
    address.sendNewTo(reader, oldServers['mysql']);
    const accepted = address.accepted();
    await until('it has met each twice', () => address.accepted() >= accepted + 5);
    await changes(oldRecord);
    expect(['lease-lost', 'store-fenced'].map(service.count)).toEqual([0, 0]);

    const { primary } = await diagnose('fails', { SNOWFLAKE_STORE_URL: reader.url });
    expect(primary.status).toBe('problem');
  });

  it('says so, and keeps issuing, when the name alternates between two primaries', () =>
    sideBySide(FOLLOWED, async (kind) => {
      const { address, service, holder, copyRecords } = await runningOn(kind, 'split');
      await copyRecords();
      address.sendNewTo(newServers[kind], oldServers[kind]);
      const accepted = address.accepted();
      await until('it has met each twice', () => address.accepted() >= accepted + 5);
      expect(service.count('store-fenced')).toBeGreaterThan(0);
      expect(await holder.nextIdAsync()).toMatch(/^\d+$/);
      expect(service.tally.duplicates).toBe(0);
    }));
});

describe('when Redis restarts without persistence', () => {
  it('running generators notice before their next renewal, and starting ones repeat no ID', async () => {
    const redis = later(await startRedis(['--appendonly', 'no']), (it) => it.stop());
    // No renewal or replacement is due for ten minutes, so only the reconnection can tell them.
    const service = fleet(redis.url, { durationMs: 3_600_000, range: [0, 7] });
    const startFour = () => Promise.all([1, 2, 3, 4].map(() => service.start()));
    const running = await startFour();
    await redis.kill();
    const starting = startFour();
    await until('the new ones wait', () => service.count('store-waiting') === 4);
    await redis.restart();
    await until('all have noticed', () => running.every((ids) => ids.metrics().losses > 0));
    const all = [...running, ...(await starting)];
    await sleep(500);
    expect(service.tally.duplicates).toBe(0);
    expect(new Set(all.map((ids) => ids.status().node)).size).toBe(8);
  });
});
