import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { PGlite } from '@electric-sql/pglite';
import { PGLiteSocketServer } from '@electric-sql/pglite-socket';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import mysqlCallbacks from 'mysql2';
import {
  createGenerator,
  mysqlStore,
  postgresStore,
  SnowflakeConfigError,
} from 'nestjs-snowflake-id/core';
import { checkNodeStore } from 'nestjs-snowflake-id/testing';
import { useCleanup } from '../../support/cleanup.js';
import { startHangingProxy } from '../../support/hanging-proxy.js';
import { freePort, startMariadb, startPgBouncer, startPostgres } from '../../support/servers.js';
import { historyOf, sqlClients, valuesIn } from './sql-clients.js';

const later = useCleanup();
const { pgPool, mysqlPool, dataSource, DATABASES } = sqlClients(later);

/** The SQL block of the manual under `heading`. */
function documentedTable(heading) {
  const manual = readFileSync(new URL('../../../docs/stores.md', import.meta.url), 'utf8');
  return /```sql\n(.*?)```/s.exec(manual.slice(manual.indexOf(`## ${heading}`)))[1];
}

describe.each(DATABASES)(
  'the $name store',
  ({ name, start, type, storeOf, pool, rows, borrow, role }) => {
    let server;
    let databases = 0;
    beforeAll(async () => void (server = await start()));
    afterAll(() => server.stop());

    async function newDatabase() {
      const database = `db${++databases}`;
      await pool(server.url).query(`CREATE DATABASE ${database}`);
      return server.url.replace(/\w+$/, database);
    }

    it('conforms on a pool', async () => {
      await expect(checkNodeStore(storeOf(pool(server.url)))).resolves.toBeUndefined();
    });

    it('conforms on a DataSource, and ignores its replicas', async () => {
      const [master, replica] = [await newDatabase(), await newDatabase()];
      const replication = {
        master: { url: master },
        slaves: [{ url: replica }],
        defaultMode: 'slave',
      };
      await checkNodeStore(storeOf(await dataSource({ type, replication })));
      await expect(pool(replica).query('SELECT 1 FROM snowflake_nodes')).rejects.toThrow(/exist/);
    });

    it('creates its table when many write at once, and not for a read', async () => {
      const admin = pool(await newDatabase(), 30);
      const store = storeOf(admin);
      for (let round = 0; round < 5; round++) {
        const keys = Array.from({ length: 30 }, (_, i) => `${i}`);
        await Promise.all(keys.map((key) => store.read('s', key)));
        await expect(admin.query('SELECT 1 FROM snowflake_nodes')).rejects.toThrow(/exist/);
        const done = await Promise.all(keys.map((key) => store.compareAndSet('s', key, null, 'v')));
        expect(done).toEqual(keys.map(() => true));
        await admin.query('DROP TABLE snowflake_nodes');
      }
    });

    it('gives a role without DDL rights the statements to run, and then works', async () => {
      const url = await newDatabase();
      const admin = pool(url);
      await admin.query(`CREATE USER ${role('limited')}`);
      await admin.query('CREATE TABLE orders (id BIGINT)');
      await admin.query(`GRANT SELECT ON orders TO ${role('limited')}`);
      if (type === 'postgres') await admin.query('REVOKE CREATE ON SCHEMA public FROM PUBLIC');
      const store = storeOf(pool(url.replace(/\/\/\w+/, '//limited')));

      const error = await createGenerator({ store }).catch((error) => error);
      expect(error).toBeInstanceOf(SnowflakeConfigError);
      expect(error.message).toMatch(/cannot create or use its table \(.*denied/);
      const statements = error.message.slice(error.message.indexOf('\n') + 1);
      expect(documentedTable(name).trim()).toBe(
        statements.replace(/\S+\.(?=snowflake_nodes)/g, ''),
      );

      const [create, grant] = statements.replace('<role>', role('limited')).split(';');
      await admin.query(create);
      await expect(createGenerator({ store })).rejects.toThrow(
        /denied.*GRANT SELECT, INSERT, UPDATE/s,
      );
      await admin.query(grant);
      await (await createGenerator({ store })).close();
      await checkNodeStore(store);
      expect(await historyOf(store)).toEqual(expect.any(String));
      expect(await historyOf(store)).toBe(await historyOf(storeOf(admin)));
    });

    it('reads and writes the table of the first release', async () => {
      const admin = pool(await newDatabase());
      const columns = {
        postgres: 'scope text, name text, value text',
        mariadb: 'scope VARBINARY(128), name VARBINARY(64), value VARBINARY(255)',
      };
      await admin.query(
        `CREATE TABLE snowflake_nodes (${columns[type]}, PRIMARY KEY (scope, name))`,
      );
      await admin.query("INSERT INTO snowflake_nodes VALUES ('nodes:0:é', '7', 'v1 5 ab web:1')");
      const store = storeOf(admin);
      expect(await valuesIn(store, 'nodes:0:é')).toEqual({ 7: 'v1 5 ab web:1' });
      await store.compareAndSet('nodes:0:é', '8', null, 'v1 6 cd web:2');
      const [row] = rows(await admin.query("SELECT * FROM snowflake_nodes WHERE name = '8'"));
      expect(Object.values(row).map(String)).toEqual(['nodes:0:é', '8', 'v1 6 cd web:2']);
    });

    it("keeps a write that was made during a caller's transaction that rolls back", async () => {
      const source = await dataSource({ type, url: server.url });
      const store = storeOf(source);
      const transaction = source.transaction(async (manager) => {
        // As libraries do that carry a transaction in the async context.
        source.query = (sql, values) => manager.query(sql, values);
        await store.compareAndSet('rollback', 'k', null, 'kept');
        throw new Error('undo');
      });
      await expect(transaction).rejects.toThrow('undo');
      expect(await valuesIn(store, 'rollback')).toEqual({ k: 'kept' });
    });

    it('refuses a connection that came back to the pool inside a transaction', async () => {
      const single = pool(server.url, 1);
      await single.query('BEGIN');
      const write = () => storeOf(single).compareAndSet('leak', 'k', null, 'v');
      await expect(write()).rejects.toThrow(/open transaction/);
      await single.query('ROLLBACK');
      expect(await write()).toBe(true);
    });

    it('refuses a single connection, and an EntityManager', async () => {
      const connection = later(await borrow(pool(server.url)), (it) => it.release());
      const { manager } = await dataSource({ type, url: server.url });
      for (const client of [connection, manager]) {
        expect(() => storeOf(client)).toThrow(/A single connection will not do/);
      }
    });

    it("cuts a connection that hangs, and so frees the application's pool", async () => {
      const proxy = later(await startHangingProxy(server), (it) => it.stop());
      const clients = [pool(proxy.url, 1), await dataSource({ type, url: proxy.url, poolSize: 1 })];
      const stores = clients.map((client) => storeOf(client));
      for (const store of stores) await store.read('hang');
      proxy.strand();
      await Promise.all(
        stores.map((store) => expect(store.read('hang')).rejects.toThrow(/no answer/)),
      );
      for (const client of clients) await client.query('SELECT 1');
      for (const store of stores) expect(await valuesIn(store, 'hang')).toEqual({});
    });

    it('has no warning about a server with its usual settings', async () => {
      expect(await storeOf(pool(server.url)).warnings()).toEqual([]);
    });
  },
);

describe('the PostgreSQL store', () => {
  const serverWith = async (...settings) =>
    later(await startPostgres(settings.flatMap((setting) => ['-c', setting])), (it) => it.stop());

  it('conforms through PgBouncer in transaction mode', async () => {
    const bouncer = later(await startPgBouncer(await serverWith()), (it) => it.stop());
    await expect(checkNodeStore(postgresStore(pgPool(bouncer.url)))).resolves.toBeUndefined();
  });

  it('conforms with serializable transactions and another time zone, and distrusts fsync off', async () => {
    const server = await serverWith(
      'default_transaction_isolation=serializable',
      'timezone=Asia/Tokyo',
      'fsync=off',
    );
    const store = postgresStore(pgPool(server.url));
    await checkNodeStore(store);
    expect(await store.warnings()).toEqual([expect.stringMatching(/fsync off/)]);

    const history = await historyOf(store);
    await server.restart('SIGINT');
    expect(await historyOf(postgresStore(pgPool(server.url)))).not.toBe(history);
  });

  it('has a new history after a crash, but not after a clean restart', async () => {
    const server = await serverWith();
    const now = () => historyOf(postgresStore(pgPool(server.url)));
    const first = await now();
    await server.restart('SIGINT');
    expect(await now()).toBe(first);
    await server.restart();
    expect(await now()).not.toBe(first);
  });

  it('gives one history whatever the session, and none to a role that may not ask', async () => {
    const { url } = await serverWith();
    const admin = pgPool(url);
    const options = '-c timezone=Asia/Tokyo -c datestyle=German -c extra_float_digits=-10';
    const odd = postgresStore(pgPool(url, { options }));
    expect(await historyOf(odd)).toBe(await historyOf(postgresStore(admin)));

    await admin.query('CREATE USER app; GRANT CREATE ON SCHEMA public TO app');
    const [running, starting] = [0, 1].map(() =>
      postgresStore(pgPool(url.replace('//postgres', '//app'))),
    );
    expect(await historyOf(running)).toEqual(expect.any(String));
    await admin.query('REVOKE EXECUTE ON FUNCTION pg_control_system FROM PUBLIC');
    await admin.query('REVOKE SELECT ON pg_stat_activity, pg_settings FROM PUBLIC');
    expect(await starting.read('s')).toEqual({ now: expect.any(Number), values: {} });
    await starting.compareAndSet('s', 'k', null, 'v');
    expect(await running.read('s')).toEqual({
      now: expect.any(Number),
      values: { k: 'v' },
      identity: expect.any(String),
    });
    const [warning, ...others] = await starting.warnings();
    expect([warning, others]).toEqual([expect.stringMatching(/failover can go unnoticed/), []]);
    await admin.query(/GRANT .*/.exec(warning)[0].replace('<role>', 'app'));
    expect(await historyOf(running)).toEqual(expect.any(String));

    await admin.query('ALTER FUNCTION pg_walfile_name RENAME TO gone');
    expect(await postgresStore(admin).read('s')).not.toHaveProperty('history');
    expect(await postgresStore(admin).warnings()).toEqual([
      expect.stringMatching(/does not exist.*go unnoticed.*synchronous replication/),
    ]);
  });

  it('keeps its history and its table after the database refused connections', async () => {
    const { url } = await serverWith();
    const admin = pgPool(url);
    await admin.query('CREATE DATABASE app');
    const [old, fresh] = [0, 1].map(() => pgPool(url.replace(/\w+$/, 'app'), { max: 1 }));
    const [running, starting] = [old, fresh].map((pool) => postgresStore(pool));
    const history = await historyOf(running);
    (await old.connect()).release(true);

    await admin.query('ALTER DATABASE app ALLOW_CONNECTIONS false');
    for (const store of [running, starting]) {
      await expect(store.read('s')).rejects.toThrow('not currently accepting connections');
    }
    await admin.query('ALTER DATABASE app ALLOW_CONNECTIONS true');

    expect([await historyOf(running), await historyOf(starting)]).toEqual([history, history]);
    await fresh.query('CREATE SCHEMA tenant; SET search_path = tenant');
    await starting.compareAndSet('s', 'k', null, 'v');
    expect((await running.read('s')).values).toEqual({ k: 'v' });
  });

  it('works on PGlite', async () => {
    const db = later(await PGlite.create(), (it) => it.close());
    const port = await freePort();
    await later(new PGLiteSocketServer({ db, port, host: '127.0.0.1' }), (it) => it.stop()).start();
    const store = postgresStore(
      pgPool(`postgres://postgres@127.0.0.1:${port}/postgres`, { max: 1 }),
    );
    const history = await historyOf(store);
    expect(await store.compareAndSet('s', 'k', null, 'v')).toBe(true);
    expect(await store.read('s')).toEqual({
      now: expect.any(Number),
      values: { k: 'v' },
      history,
      identity: expect.any(String),
    });
  });

  it('keeps a write through a crash although synchronous_commit is off', async () => {
    const server = await serverWith('synchronous_commit=off', 'wal_writer_delay=10s');
    const pool = pgPool(server.url, { max: 1 });
    await postgresStore(pool).compareAndSet('s', 'k', null, 'first');
    await postgresStore(pool).compareAndSet('s', 'k', 'first', 'second');
    expect((await pool.query('SHOW synchronous_commit')).rows).toEqual([
      { synchronous_commit: 'off' },
    ]);
    await server.restart();
    expect(await valuesIn(postgresStore(pgPool(server.url)), 's')).toEqual({ k: 'second' });
  });
});

describe('the MySQL store on a server with odd settings', () => {
  let server;
  beforeAll(async () => {
    server = await startMariadb([
      '--autocommit=0',
      '--default-time-zone=+09:00',
      '--sql-mode=ANSI,NO_BACKSLASH_ESCAPES',
      '--innodb-flush-log-at-trx-commit=2',
      '--log-bin=binlog',
    ]);
  });
  afterAll(() => server.stop());

  it.each([
    { flags: ['-FOUND_ROWS'], charset: 'latin1', rowsAsArray: true },
    { nestTables: true, namedPlaceholders: true, supportBigNumbers: true, bigNumberStrings: true },
    { typeCast: false },
  ])('conforms on a callback pool with %j', async (options) => {
    const pool = later(mysqlCallbacks.createPool({ uri: server.url, ...options }), (it) =>
      it.promise().end(),
    );
    await checkNodeStore(mysqlStore(pool));
    expect(await historyOf(mysqlStore(pool))).toBe(
      await historyOf(mysqlStore(mysqlPool(server.url))),
    );
  });

  it('commits with autocommit off, and leaves it off', async () => {
    const pool = mysqlPool(server.url, { connectionLimit: 1 });
    await mysqlStore(pool).compareAndSet('s', 'k', null, 'v');
    expect(await valuesIn(mysqlStore(mysqlPool(server.url)), 's')).toEqual({ k: 'v' });
    expect((await pool.query('SELECT @@autocommit AS a'))[0]).toEqual([{ a: 0 }]);
  });

  it('warns that commits are not flushed', async () => {
    expect(await mysqlStore(mysqlPool(server.url)).warnings()).toEqual([
      expect.stringMatching(/innodb_flush_log_at_trx_commit at 2/),
      expect.stringMatching(/sync_binlog at 0/),
    ]);
  });
});

describe('the history of MySQL', () => {
  it('changes in a restart only if commits can be lost, and is absent on a replica', async () => {
    const server = later(await startMariadb(), (it) => it.stop());
    const now = async (setting) => {
      const pool = mysqlPool(server.url);
      await pool.query(`SET GLOBAL ${setting}`);
      return historyOf(mysqlStore(pool));
    };
    const both = async () => [
      await now('innodb_flush_log_at_trx_commit = 1'),
      await now('innodb_flush_log_at_trx_commit = 2'),
    ];
    const before = await both();
    await sleep(1100);
    expect(await both()).toEqual(before);
    await server.restart();
    const after = await both();
    expect(after[0]).toBe(before[0]);
    expect(after[1]).not.toBe(before[1]);
    expect(await now('read_only = 1')).toBeUndefined();
  });

  it('changes in any restart with a binary log, which may be a fail-back', async () => {
    const server = later(await startMariadb(['--log-bin=binlog', '--sync-binlog=1']), (it) =>
      it.stop(),
    );
    const store = mysqlStore(mysqlPool(server.url));
    const before = await historyOf(store);
    expect(await store.warnings()).toEqual([]);
    await sleep(1100);
    await server.restart();
    expect(await historyOf(mysqlStore(mysqlPool(server.url)))).not.toBe(before);
  });
});
