import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { MongoClient } from 'mongodb';
import { Mongoose } from 'mongoose';
import { createGenerator, mongoStore } from 'nestjs-snowflake-id/core';
import { checkNodeStore } from 'nestjs-snowflake-id/testing';
import { openStore } from '../../../lib/connect/open-store.js';
import { useCleanup } from '../../support/cleanup.js';
import { startMongodb, startReplicaSet } from '../../support/mongodb.js';
import type { Server } from '../../support/servers.js';
import { expectCrowdToStart } from './crowded-fleet.js';
import { expectFleetToOutlive } from './outage.js';

const later = useCleanup();
const client = (url: string) => later(new MongoClient(url), (it) => it.close());
const mongoose = () => later(new Mongoose(), (it) => it.disconnect());

describe('mongoStore on one server', () => {
  let server: Server;
  beforeAll(async () => void (server = await startMongodb()));
  afterAll(() => server?.stop());

  it('starts 200 generators together', () =>
    expectCrowdToStart(() => mongoStore(client(`${server.url}?maxPoolSize=10`))));

  it('is a NodeStore, also under the strict Stable API', () => {
    const strict = new MongoClient(server.url, { serverApi: { version: '1', strict: true } });
    return expect(
      checkNodeStore(mongoStore(later(strict, () => strict.close()))),
    ).resolves.toBeUndefined();
  });

  it('keeps one form of record, through a client, a Db or a Mongoose connection', async () => {
    const url = server.url.replace('/app', '/forms');
    const db = client(server.url).db('forms');
    const stores = [client(url), db, mongoose().createConnection(server.url, { dbName: 'forms' })];
    for (const [i, each] of stores.entries()) {
      await mongoStore(each).compareAndSet('scope', `${i}`, null, 'value');
    }
    expect(await db.collection('snowflake_nodes').find().toArray()).toEqual(
      [0, 1, 2].map((i) => ({ _id: `scope\n${i}`, value: 'value' })),
    );
  });

  it('says that a Mongoose connection was never opened', async () => {
    const starting = createGenerator({ store: mongoStore(mongoose().connection) });
    await expect(starting).rejects.toThrow(/has not been opened. Call mongoose.connect/);
  });

  it('carries a fleet through a crash', () =>
    expectFleetToOutlive(mongoStore(client(server.url)), () => server.restart()));
});

it.each([
  ['a standalone server', () => startMongodb().then((it) => ({ ...it, members: [it] }))],
  ['a replica set of one', () => startReplicaSet(1)],
])('%s keeps a write that it acknowledged just before a crash', async (_, start) => {
  const { url, members } = later(await start(), (it) => it.stop());
  const store = mongoStore(client(url));
  for (const key of ['a', 'b', 'c']) {
    await store.compareAndSet('crash', key, null, '0');
    for (let i = 0; i < 5; i++) await store.compareAndSet('crash', key, `${i}`, `${i + 1}`);
    await members[0].restart();
    expect((await store.read('crash', key)).values).toEqual({ [key]: '5' });
  }
});

describe('mongoStore on a replica set', () => {
  let set: Awaited<ReturnType<typeof startReplicaSet>>;
  beforeAll(async () => void (set = await startReplicaSet(3)));
  afterAll(() => set?.stop());
  const secondaries = async () => {
    const primary = await set.primary();
    return set.members.filter((member) => member !== primary);
  };

  it("stays out of Mongoose's transaction", async () => {
    const odm = mongoose().set('transactionAsyncLocalStorage', true);
    const connection = await odm.createConnection(set.url).asPromise();
    const store = mongoStore(connection);
    const rolledBack = connection.transaction(async () => {
      await store.compareAndSet('transaction', 'key', null, 'kept');
      throw new Error('roll back');
    });
    await expect(rolledBack).rejects.toThrow('roll back');
    expect((await store.read('transaction')).values).toEqual({ key: 'kept' });
  });

  it('refuses to read from a secondary', async () => {
    const [{ url }] = await secondaries();
    const store = mongoStore(client(`${url}?directConnection=true`));
    await expect(store.read('scope')).rejects.toThrow(/is a secondary/);
  });

  it('carries a fleet through a failover, by its address', async () => {
    const { store } = later(await openStore(set.url), (it) => it.close());
    const old = await set.primary();
    await expectFleetToOutlive(store, () => old.kill().then(set.primary));
    await old.restart();
  });

  it('neither acknowledges nor shows a write that only the primary has, whatever the URL says', async () => {
    const lax = '&w=1&journal=false&readConcernLevel=local&retryWrites=false';
    const store = mongoStore(client(set.url + lax));
    await store.compareAndSet('alone', 'key', null, 'shared');
    // A locked member still votes, so the primary stays one.
    for (const { url } of await secondaries()) {
      const admin = client(`${url}?directConnection=true`).db('admin');
      await admin.command({ fsync: 1, lock: true });
      later(admin, () => admin.command({ fsyncUnlock: 1 }));
    }
    await expect(store.compareAndSet('alone', 'key', 'shared', 'mine')).rejects.toThrow(
      /timed out|time limit/,
    );
    expect((await store.read('alone')).values).toEqual({ key: 'shared' });
  });
});
