import { describe, expect, it } from '@jest/globals';
import { mysqlStore, postgresStore } from 'nestjs-snowflake-id/core';
import { useCleanup } from '../../support/cleanup.js';
import { until } from '../../support/until.js';
import { replicaPairs } from './replica-pairs.js';
import { sqlClients } from './sql-clients.js';

const later = useCleanup();
const { pgPool, mysqlPool } = sqlClients(later);
const pairs = replicaPairs(later);

const WAITING = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
const WRITES = [
  ['new', null, 'v'],
  ['changed', 'v', 'w'],
  ['same', 'v', 'v'],
];

async function seed(store) {
  for (const key of ['changed', 'same']) await store.compareAndSet('s', key, null, 'v');
}

describe('a write while the synchronous replica is cut off', () => {
  it('waits on PostgreSQL despite synchronous_commit = local, and fails if the wait is cancelled', async () => {
    const settings = ['synchronous_commit=local', 'client_min_messages=error'];
    const { url, admin, cutOffReplica } = await pairs.postgres({ synchronous: true, settings });
    const pool = pgPool(url, { max: 1 });
    const store = postgresStore(pool);
    await seed(store);
    await cutOffReplica();

    for (const write of WRITES) {
      let outcome;
      const writing = store.compareAndSet('s', ...write).then(String, String);
      void writing.then((result) => (outcome = result));
      const cancel = `SELECT pg_cancel_backend(pid) FROM (${WAITING}) AS waiting`;
      await until('it waits', async () => outcome ?? (await admin.query(cancel)).rowCount);
      expect(await writing).toMatch(/wait for the synchronous standby was cancelled/);
      await until('its backend has gone', async () => !(await admin.query(WAITING)).rowCount);
    }
    await store.compareAndSet('s', 'absent', 'v', 'w');
    expect((await pool.query('SHOW synchronous_commit')).rows).toEqual([
      { synchronous_commit: 'local' },
    ]);
  });

  it('waits on MariaDB, even if it changes nothing', async () => {
    const { url, admin, link, cutOffReplica } = await pairs.mariadb({ synchronous: true });
    const store = mysqlStore(mysqlPool(url));
    await seed(store);
    const waiting =
      "SELECT 1 FROM information_schema.PROCESSLIST WHERE state LIKE '%semi-sync ACK%'";

    for (const write of WRITES) {
      await cutOffReplica();
      let done = false;
      const writing = store.compareAndSet('s', ...write).finally(() => (done = true));
      await until('it waits', async () => done || (await admin.query(waiting))[0].length);
      expect(done).toBe(false);
      link.resume();
      expect(await writing).toBe(true);
    }
  });
});
