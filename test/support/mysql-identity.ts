// What MariaDB and MySQL must both do. They keep a table's details in quite different ways.
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { setTimeout as sleep } from 'node:timers/promises';
import mysql from 'mysql2/promise';
import { mysqlStore } from 'nestjs-snowflake-id/core';
import { DETAILS } from '../../lib/stores/node-store.js';
import { dumpMysql } from './dumps.js';

export function testMysqlIdentity(start, later) {
  let server;
  beforeAll(async () => void (server = await start()));
  afterAll(() => server?.stop());

  const pool = (url = server.url) =>
    later(mysql.createPool({ uri: url, connectionLimit: 1, multipleStatements: true }), (it) =>
      it.end(),
    );
  const identityIn = async (client = pool()) => (await mysqlStore(client).read('s')).identity;
  const createTable = () => mysqlStore(pool()).compareAndSet('s', 'k', null, 'v');

  it('is the same for a plain user in another time zone, until a dump is restored', async () => {
    expect(await identityIn()).toBeUndefined();
    await createTable();
    await pool().query(`CREATE USER app@'127.0.0.1';
      GRANT SELECT, INSERT, UPDATE ON snowflake_nodes TO app@'127.0.0.1'`);
    const plain = pool(server.url.replace('root', 'app'));
    await plain.query("SET time_zone = '+05:45', NAMES latin1, sql_mode = 'ANSI'");
    const first = await identityIn(plain);
    expect(first).toMatch(/^\d+$/);

    const restore = await dumpMysql(server.url);
    await sleep(1100);
    await mysqlStore(plain).compareAndSet('s', 'k', 'v', 'lost');
    await pool().query('ANALYZE TABLE snowflake_nodes; FLUSH TABLES');
    expect(await identityIn()).toBe(first);

    await restore();
    const { values, identity } = await mysqlStore(plain).read('s');
    expect(values).toEqual({ k: 'v' });
    expect(Number(identity)).toBeGreaterThan(Number(first));
    expect(await identityIn()).toBe(identity);
  });

  it('is never another one in the hour that a time zone repeats', async () => {
    await createTable();
    const identity = await identityIn();
    for (const [id, changeAt] of [
      [9001, Number(identity) - 60],
      [9002, Number(identity) + 60],
    ]) {
      const local = pool();
      await local.query(`INSERT INTO mysql.time_zone VALUES (${id}, 'N');
        INSERT INTO mysql.time_zone_name VALUES ('Zone${id}', ${id});
        INSERT INTO mysql.time_zone_transition_type VALUES (${id}, 0, 7200, 1, 'S'), (${id}, 1, 3600, 0, 'W');
        INSERT INTO mysql.time_zone_transition VALUES (${id}, 1000000000, 0), (${id}, ${changeAt}, 1);
        SET time_zone = 'Zone${id}'`);
      expect([identity, undefined]).toContain(await identityIn(local));
    }
  });

  it('outlives a restart, and is absent with innodb_read_only, which makes no primary', async () => {
    await createTable();
    const identity = await identityIn();
    await server.restart('SIGTERM', ['--innodb-read-only']);
    const store = mysqlStore(pool());
    const refusal = /server is read-only\. Connect the node store to the primary/;
    await expect(store[DETAILS].checkPrimary()).rejects.toThrow(refusal);
    await expect(store.compareAndSet('s', 'new', null, 'v')).rejects.toThrow(refusal);
    await expect(store.compareAndSet('s', 'k', 'v', 'w')).rejects.toThrow(refusal);
    await expect(store.compareAndSet('s', 'k', 'v', 'v')).rejects.toThrow(refusal);
    expect(await store.read('s')).toEqual({ now: expect.any(Number), values: { k: 'v' } });
    expect(await store.warnings()).toEqual([
      expect.stringMatching(/reads from a read-only server/),
    ]);

    await server.restart('SIGTERM');
    expect(await identityIn()).toBe(identity);
  });
}
