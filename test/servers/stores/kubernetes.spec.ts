import { readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { createGenerator, kubernetesStore, SnowflakeConfigError } from 'nestjs-snowflake-id/core';
import { checkNodeStore } from 'nestjs-snowflake-id/testing';
import { useCleanup } from '../../support/cleanup.js';
import { MANIFEST, startKubernetes, type Cluster } from '../../support/kubernetes.js';
import { until } from '../../support/until.js';
import { expectCrowdToStart } from './crowded-fleet.js';
import { expectFleetToOutlive } from './outage.js';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/orders/leases';
const later = useCleanup();

let cluster: Cluster;
let options: Awaited<ReturnType<Cluster['deploy']>>['options'];
beforeAll(async () => {
  cluster = await startKubernetes();
  ({ options } = await cluster.deploy('orders'));
});
afterAll(() => cluster?.stop());

async function leaseOf(scope: string) {
  const { items } = await cluster.call('GET', LEASES);
  return items.find(({ metadata }) => metadata.annotations['nestjs-snowflake-id/scope'] === scope);
}

describe("kubernetesStore, as the manifest's service account", () => {
  it('keeps a record in a Lease of a form that never changes', async () => {
    await kubernetesStore(options).compareAndSet('nodes:0:form', '7', null, 'v1 1 a b:1');
    expect(await leaseOf('nodes:0:form')).toMatchObject({
      metadata: {
        name: 'snowflake-06f1eca481d5459699e5f25e-7902699be42c8a8e46fbbb45',
        labels: { 'nestjs-snowflake-id/scope': '06f1eca481d5459699e5f25e' },
        annotations: { 'nestjs-snowflake-id/key': '7' },
      },
      spec: { holderIdentity: 'v1 1 a b:1' },
    });
  });

  it('starts 200 generators together', () => expectCrowdToStart(() => kubernetesStore(options)));

  it('writes while others relabel its Lease, and keeps their labels', async () => {
    const store = kubernetesStore(options);
    await store.compareAndSet('labelled', 'key', null, '0');
    const path = `${LEASES}/${(await leaseOf('labelled')).metadata.name}`;
    const relabel = (team: string) =>
      cluster.call('PATCH', path, { metadata: { labels: { team } } });
    await relabel('first');
    let isDone = false;
    const rival = until('the writes are done', () => relabel(`t${Date.now()}`).then(() => isDone));
    const won = [];
    for (let i = 0; i < 100; i++) {
      won.push(await store.compareAndSet('labelled', 'key', `${i}`, `${i + 1}`));
    }
    isDone = true;
    await rival;
    expect(won).not.toContain(false);
    expect((await leaseOf('labelled')).metadata.labels).toHaveProperty('team');
  });

  it('does not take a Lease that was emptied by hand for a free node', async () => {
    const store = kubernetesStore(options);
    await store.compareAndSet('nodes:0:emptied', '3', null, 'v1 1 a b:1');
    const lease = await leaseOf('nodes:0:emptied');
    await cluster.call('PUT', `${LEASES}/${lease.metadata.name}`, { ...lease, spec: {} });
    const starting = createGenerator({ store, node: 3, lease: { namespace: 'emptied' } });
    await expect(starting).rejects.toThrow(/record "3" .* is damaged/);
  });

  it("tells the server's time, when the local clock is an hour off", async () => {
    const before = Date.now();
    later(jest.spyOn(Date, 'now').mockReturnValue(before + 3_600_000), (spy) => spy.mockRestore());
    const { now } = await kubernetesStore(options).read('clock');
    expect(Math.abs(now - before)).toBeLessThan(120_000);
  });

  it('takes up a rotated token', async () => {
    const { options: own } = await cluster.deploy('rotating');
    const token = readFileSync(own.tokenFile);
    const store = kubernetesStore(own);
    writeFileSync(own.tokenFile, 'expired');
    await expect(store.read('scope')).rejects.toThrow(/answered 401: Unauthorized/);
    writeFileSync(own.tokenFile, token);
    expect((await store.read('scope')).values).toEqual({});
  });

  it.each(['get', 'list', 'create', 'update'])(
    'does not start without the verb %s, and does with the Role that it prints',
    async (verb) => {
      const lacking = MANIFEST.replace(new RegExp(`(verbs:.*)${verb}`), '$1watch');
      const store = kubernetesStore((await cluster.deploy(`no-${verb}`, lacking)).options);
      const error = await createGenerator({ store, node: 1 }).catch((error) => error);
      expect(error).toBeInstanceOf(SnowflakeConfigError);
      expect(error.message).toContain(`cannot ${verb} resource "leases"`);

      await cluster.apply(`no-${verb}`, error.message.slice(error.message.indexOf('---')));
      const ids = await until('it starts', () => createGenerator({ store }).catch(() => undefined));
      expect(later(ids, () => ids.close()).status().lease.state).toBe('held');
    },
  );

  it('keeps its records through a crash of the API server and etcd', () =>
    expectFleetToOutlive(kubernetesStore(options), () => cluster.restart()));

  it('is a NodeStore', () =>
    expect(checkNodeStore(kubernetesStore(options))).resolves.toBeUndefined());
});
