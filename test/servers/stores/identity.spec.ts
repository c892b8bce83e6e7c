// The identity of a store's table, which shows that a dump was restored.
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { MongoClient } from 'mongodb';
import { mongoStore, postgresStore } from 'nestjs-snowflake-id/core';
import { useCleanup } from '../../support/cleanup.js';
import { dumpMongodb, dumpPostgres } from '../../support/dumps.js';
import { startMongodb } from '../../support/mongodb.js';
import { testMysqlIdentity } from '../../support/mysql-identity.js';
import { startMariadb, startPostgres, startPostgresStandby } from '../../support/servers.js';
import { until } from '../../support/until.js';
import { sqlClients } from './sql-clients.js';

const later = useCleanup();
const { pgPool } = sqlClients(later);
const identityOf = async (store) => (await store.read('s')).identity;

describe("the identity of MariaDB's table", () => {
  testMysqlIdentity(startMariadb, later);
});

describe("the identity of PostgreSQL's table", () => {
  let server;
  beforeAll(async () => void (server = await startPostgres()));
  afterAll(() => server?.stop());
  const open = (url = server.url, options?) => postgresStore(pgPool(url), options);
  const createTable = () => open().compareAndSet('s', 'k', null, 'v');

  it('is the same for a plain role, a standby and after a crash, until a dump is restored', async () => {
    expect(await identityOf(open())).toBeUndefined();
    await createTable();
    await pgPool(server.url).query('CREATE USER app; GRANT SELECT ON snowflake_nodes TO app');
    const before = await open(server.url.replace('//postgres', '//app')).read('s');
    expect(before.identity).toMatch(/^\d+ \d+$/);
    const standby = later(await startPostgresStandby(server.url), (it) => it.stop());
    expect(await identityOf(open(standby.url))).toBe(before.identity);
    await server.restart();
    const { identity, history } = await open().read('s');
    expect(identity).toBe(before.identity);

    const restore = await dumpPostgres(server.url);
    await restore();
    const after = await open().read('s');
    expect(after).toMatchObject({ history, identity: expect.any(String), values: { k: 'v' } });
    expect(after.identity).not.toBe(identity);
  });

  it('is that of the new table for a read that waited for the restore', async () => {
    await createTable();
    const [store, admin] = [open(), pgPool(server.url)];
    const before = await identityOf(store);
    const restoring = later(await admin.connect(), (it) => it.release());
    await restoring.query(`BEGIN; ALTER TABLE snowflake_nodes RENAME TO old;
      CREATE TABLE snowflake_nodes (LIKE old INCLUDING ALL); INSERT INTO snowflake_nodes TABLE old`);
    const reading = identityOf(store);
    await until(
      'the read waits',
      async () => (await admin.query('SELECT 1 FROM pg_locks WHERE NOT granted')).rowCount,
    );
    await restoring.query('COMMIT');
    expect(await reading).not.toBe(before);
    expect(await reading).toBe(await identityOf(store));
  });

  it('differs in a database that was copied from a template', async () => {
    const admin = pgPool(server.url);
    await admin.query('CREATE DATABASE original');
    const [original, copy] = ['original', 'copy'].map((name) => server.url.replace(/\w+$/, name));
    await open(original).compareAndSet('s', 'k', null, 'v');
    await admin.query(
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'original'",
    );
    await admin.query('CREATE DATABASE copy TEMPLATE original');
    expect(await identityOf(open(copy))).not.toBe(await identityOf(open(original)));
  });

  it('is read in a schema with any name', async () => {
    await pgPool(server.url).query(`CREATE SCHEMA "O'd\\d "".$1"`);
    const store = open(server.url, { schema: `O'd\\d ".$1` });
    await store.compareAndSet('s', 'k', null, 'v');
    expect(await identityOf(store)).toMatch(/^\d+ \d+$/);
  });

  it('is absent for a role that may not ask, which still gets the records and the history', async () => {
    await createTable();
    await pgPool(server.url).query(`CREATE USER limited; GRANT SELECT ON snowflake_nodes TO limited;
      REVOKE EXECUTE ON FUNCTION pg_relation_filenode FROM PUBLIC`);
    expect(await open(server.url.replace('//postgres', '//limited')).read('s')).toEqual({
      now: expect.any(Number),
      values: { k: 'v' },
      history: (await open().read('s')).history,
    });
  });
});

describe("the identity of MongoDB's collection", () => {
  let server;
  const as = (user) => `${server.url.replace('//', `//${user}:secret@`)}?authSource=admin`;
  const client = (url, options = {}) => later(new MongoClient(url, options), (it) => it.close());
  const createCollection = () => mongoStore(client(as('root'))).compareAndSet('s', 'k', null, 'v');
  const administer = (command) => client(as('root')).db('admin').command(command);

  beforeAll(async () => {
    server = await startMongodb(['--auth']);
    await client(server.url)
      .db('admin')
      .command({ createUser: 'root', pwd: 'secret', roles: ['root'] });
    await administer({
      createUser: 'app',
      pwd: 'secret',
      roles: [{ role: 'readWrite', db: 'app' }],
    });
  });
  afterAll(() => server?.stop());

  it('is the same for a plain user and after a crash, until a dump is restored', async () => {
    const store = mongoStore(client(as('app'), { serverApi: { version: '1', strict: true } }));
    expect(await identityOf(store)).toBeUndefined();
    await createCollection();
    const first = await identityOf(store);
    expect(first).toMatch(/^[\da-f]{32}$/);
    const restore = await dumpMongodb(as('app'));
    await store.compareAndSet('s', 'k', 'v', 'lost');
    await server.restart();
    expect(await identityOf(mongoStore(client(as('root'))))).toBe(first);

    await restore();
    const after = await store.read('s');
    expect(after).toMatchObject({ identity: expect.any(String), values: { k: 'v' } });
    expect(after.identity).not.toBe(first);
  });

  it('belongs to the values, even if a restore comes in the middle of a read', async () => {
    await createCollection();
    const restore = await dumpMongodb(as('app'));
    const db = client(as('app')).db();
    const store = mongoStore(db);
    await store.compareAndSet('s', 'k', 'v', 'lost');
    const before = await identityOf(store);

    const command = db.command.bind(db);
    let restoring;
    db.command = async (body, options) => {
      if (body.listCollections) await (restoring ??= restore());
      return command(body, options);
    };
    const after = await store.read('s');
    expect(after).toMatchObject({ identity: expect.any(String), values: { k: 'v' } });
    expect(after.identity).not.toBe(before);
  });

  it('is absent for a user who may not list collections, and is asked for only once', async () => {
    await createCollection();
    const resource = { db: 'app', collection: 'snowflake_nodes' };
    const privileges = [{ resource, actions: ['find', 'insert', 'update'] }];
    await administer({ createRole: 'least', privileges, roles: [] });
    await administer({ createUser: 'least', pwd: 'secret', roles: ['least'] });
    const commands = [];
    const limited = client(as('least'), { monitorCommands: true });
    limited.on('commandStarted', ({ commandName }) => commands.push(commandName));
    const store = mongoStore(limited);
    await store.read('s');
    expect(await store.read('s')).toEqual({ now: expect.any(Number), values: { k: 'v' } });
    expect(commands.filter((name) => name === 'listCollections')).toHaveLength(1);
  });
});
