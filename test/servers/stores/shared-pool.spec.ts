// The store shares its pool and its server with the application, which leaves state on connections
// and takes locks.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { postgresStore } from 'nestjs-snowflake-id/core';
import { useCleanup } from '../../support/cleanup.js';
import { startHangingProxy } from '../../support/hanging-proxy.js';
import { startPgBouncer } from '../../support/servers.js';
import { until } from '../../support/until.js';
import { sqlClients, valuesIn } from './sql-clients.js';

const later = useCleanup();
const { pgPool, dataSource, DATABASES } = sqlClients(later);

const DIALECTS = {
  postgres: {
    option: 'schema',
    use: (place) => `SET search_path TO ${place}`,
    current: 'SELECT current_schema() AS place',
    urlOf: (url, place) => `${url}?options=-c%20search_path%3D${place}`,
    onConnect: (pool, sql) => pool.on('connect', (connection) => connection.query(sql)),
    odd: '"Or""d`ers.:a ?$1 é"',
    waiting: "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'",
  },
  mariadb: {
    option: 'database',
    use: (place) => `USE ${place}`,
    current: 'SELECT DATABASE() AS place',
    urlOf: (url, place) => url.replace(/\w+$/, place),
    onConnect: (pool, sql) => pool.on('connection', (connection) => connection.query(sql)),
    odd: '`Or"d``ers.:a ?$1 é`',
    waiting: "SELECT 1 FROM information_schema.PROCESSLIST WHERE state = 'Updating'",
  },
};

describe.each(DATABASES)('the $name store', ({ start, type, storeOf, pool, rows, borrow }) => {
  const { option, use, current, urlOf, onConnect, odd, waiting } = DIALECTS[type];
  let server;
  let count = 0;
  beforeAll(async () => void (server = await start()));
  afterAll(() => server.stop());

  /** Two new places, and a pool of one connection that opens in the first. */
  async function setUp() {
    const [home, tenant] = [`home${++count}`, `tenant${count}`];
    const admin = pool(server.url);
    for (const place of [home, tenant]) await admin.query(`CREATE SCHEMA ${place}`);
    const url = urlOf(server.url, home);
    return {
      home,
      tenant,
      admin,
      url,
      single: pool(url, 1),
      seed: (place) => storeOf(pool(urlOf(server.url, place))).compareAndSet('s', 'k', null, place),
      placesWithTable: async () => {
        const found = await admin.query(
          `SELECT table_schema AS place FROM information_schema.tables
            WHERE table_name = 'snowflake_nodes' AND table_schema IN ('${home}', '${tenant}')`,
        );
        return rows(found).map(({ place }) => place);
      },
    };
  }

  describe('when a request leaves a connection pointing elsewhere', () => {
    it('stays on its table, and leaves the connection as it is', async () => {
      const { home, tenant, single, placesWithTable } = await setUp();
      const store = storeOf(single);
      await store.compareAndSet('s', 'k', null, 'first');
      await single.query(use(tenant));
      expect(await store.compareAndSet('s', 'k', 'first', 'second')).toBe(true);
      expect(await store.compareAndSet('s', 'l', null, 'new')).toBe(true);
      expect(await valuesIn(store, 's')).toEqual({ k: 'second', l: 'new' });
      expect(await placesWithTable()).toEqual([home]);
      expect(rows(await single.query(current))).toEqual([{ place: tenant }]);
    });

    it.each(['a pool', 'a DataSource'])('finds its table at start-up, on %s', async (kind) => {
      const { home, tenant, url, single, seed } = await setUp();
      await seed(home);
      const client = kind === 'a pool' ? single : await dataSource({ type, url, poolSize: 1 });
      await client.query(use(tenant));
      expect(await valuesIn(storeOf(client), 's')).toEqual({ k: home });
      expect(await storeOf(client).warnings()).toEqual([]);

      await seed(tenant);
      expect(await valuesIn(storeOf(client), 's')).toEqual({ k: home });
      expect(await storeOf(client).warnings()).toEqual([
        expect.stringMatching(`snowflake_nodes in "${home}".* Pass \\{ ${option} \\}`),
      ]);
    });

    it('creates its table where a new connection would', async () => {
      const { home, tenant, single, placesWithTable } = await setUp();
      await single.query(use(tenant));
      await storeOf(single).compareAndSet('s', 'k', null, 'v');
      expect(await placesWithTable()).toEqual([home]);
      expect(rows(await single.query(current))).toEqual([{ place: tenant }]);
    });
  });

  describe('when the application points its connections elsewhere on purpose', () => {
    it('follows a hook of the pool', async () => {
      const { home, tenant, single, seed, placesWithTable } = await setUp();
      onConnect(single, use(tenant));
      await storeOf(single).compareAndSet('s', 'k', null, 'ours');
      expect(await placesWithTable()).toEqual([tenant]);
      await seed(home);
      expect(await valuesIn(storeOf(single), 's')).toEqual({ k: 'ours' });
    });

    it('keeps to the only table there is', async () => {
      const { tenant, single, seed } = await setUp();
      await seed(tenant);
      await single.query(use(tenant));
      expect(await valuesIn(storeOf(single), 's')).toEqual({ k: tenant });
      expect(await storeOf(single).warnings()).toEqual([expect.stringContaining(`in "${tenant}"`)]);
    });

    it('takes the place that it is given, as text', async () => {
      const { admin, single, placesWithTable } = await setUp();
      const store = storeOf(single, { [option]: 'Or"d`ers.:a ?$1 é' });
      await expect(store.compareAndSet('s', 'k', null, 'v')).rejects.toThrow(/cannot create/);
      await admin.query(`CREATE SCHEMA ${odd}`);
      await store.compareAndSet('s', 'k', null, 'v');
      expect(await valuesIn(store, 's')).toEqual({ k: 'v' });
      expect(rows(await admin.query(`SELECT 1 FROM ${odd}.snowflake_nodes`))).toHaveLength(1);
      expect(await placesWithTable()).toEqual([]);
    });
  });

  /** Locks the one record of a new table. */
  async function setUpLocked() {
    const place = await setUp();
    await place.seed(place.home);
    const locker = later(await borrow(pool(place.url)), (it) => it.release());
    await locker.query('BEGIN');
    await locker.query('SELECT 1 FROM snowflake_nodes FOR UPDATE');
    return {
      ...place,
      write: (store) => store.compareAndSet('s', 'k', place.home, 'next'),
      backends: async () => rows(await place.admin.query(waiting)).length,
      unlock: later(
        () => locker.query('ROLLBACK'),
        (it) => it(),
      ),
    };
  }

  it('leaves one backend behind while a write blocks, and restarts leave no more than ten', async () => {
    const { url, home, write, backends, unlock } = await setUpLocked();
    const urls = [url];
    if (type === 'postgres') {
      const bouncer = later(await startPgBouncer(server), (it) => it.stop());
      urls.push(bouncer.url);
    }
    const open = (i = 0) => storeOf(pool(urls[i] ?? url, 2), { [option]: home });
    const stores = Array.from({ length: 10 }, (_, i) => open(i));
    await Promise.all(stores.map((store) => expect(write(store)).rejects.toThrow(/no answer/)));

    for (const store of stores) {
      await expect(write(store)).rejects.toThrow(/earlier write .* is still waiting/);
      expect(await valuesIn(store, 's')).toEqual({ k: home });
    }
    await expect(write(open())).rejects.toThrow(/still waiting/);
    expect(await backends()).toBe(10);

    await unlock();
    await until('the backends end', async () => (await backends()) === 0);
    for (const [i, store] of stores.entries()) {
      await until('it writes', () =>
        store.compareAndSet('s', `${i}`, null, 'v').catch(() => false),
      );
    }
  });

  if (type !== 'postgres') return;

  it('stops asking a pool that lends no connection', async () => {
    const single = pgPool(server.url, { max: 1 });
    const store = postgresStore(single, { schema: 'public' });
    const taken = await single.connect();
    const waiting = Array.from({ length: 10 }, () => store.read('s'));
    await sleep(10_100);
    const refused = store.read('s').catch((error) => error.message);
    await sleep(10);
    const { waitingCount } = single;
    taken.release();
    await Promise.all(waiting);
    expect([waitingCount, await refused]).toEqual([10, expect.stringMatching(/still waiting/)]);
  });

  it("leaves one backend behind under pg's query_timeout", async () => {
    const { url, write, backends } = await setUpLocked();
    const store = postgresStore(pgPool(url, { query_timeout: 1500 }));
    await expect(write(store)).rejects.toThrow(/timeout/);
    for (let i = 0; i < 5; i++) await expect(write(store)).rejects.toThrow(/still waiting/);
    expect(await backends()).toBe(1);
  });

  it("takes a dead connection out of the pool after pg's query_timeout", async () => {
    const proxy = later(await startHangingProxy(server), (it) => it.stop());
    const extra = { max: 1, query_timeout: 1500 };
    const clients = [pgPool(proxy.url, extra), await dataSource({ type, url: proxy.url, extra })];
    const stores = clients.map((client) => postgresStore(client));
    for (const store of stores) await store.read('s');
    proxy.strand();
    await Promise.all(stores.map((store) => expect(store.read('s')).rejects.toThrow(/timeout/)));
    for (const client of clients) await client.query('SELECT 1');
    for (const store of stores) expect(await valuesIn(store, 's')).toEqual({});
  });
});
