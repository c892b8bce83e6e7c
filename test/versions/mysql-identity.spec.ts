import { describe, expect, it } from '@jest/globals';
import mysql from 'mysql2/promise';
import { mysqlStore } from 'nestjs-snowflake-id/core';
import { useCleanup } from '../support/cleanup.js';
import { testMysqlIdentity } from '../support/mysql-identity.js';
import { startMysql9 } from '../support/servers.js';

const later = useCleanup();

describe("the identity of MySQL 9's table", () => {
  testMysqlIdentity(startMysql9, later);
});

// Percona's server cannot be installed here, so MySQL reads its variables from a table of ours.
it('takes a server with a wsrep_provider and no global wsrep_on for Galera', async () => {
  const server = later(await startMysql9(), (it) => it.stop());
  const admin = later(mysql.createPool(server.url), (it) => it.end());
  await admin.query('CREATE TABLE global_variables AS TABLE performance_schema.global_variables');
  await admin.query("INSERT INTO global_variables VALUES ('wsrep_provider', 'none')");
  const connection = {
    query(options, done) {
      const sql = options.sql.replace(
        'performance_schema.*/global_variables',
        '*/global_variables',
      );
      admin.pool.query({ ...options, sql }, done);
    },
    release() {},
  };
  const store = mysqlStore({
    getConnection: (done) => done(null, connection),
    releaseConnection() {},
  });
  await store.compareAndSet('s', 'k', null, 'v');
  expect(Object.keys(await store.read('s'))).toEqual(['now', 'values', 'history', 'identity']);

  await admin.query(`UPDATE global_variables SET variable_value = '/usr/lib/galera4/libgalera_smm.so'
    WHERE variable_name = 'wsrep_provider'`);
  expect(Object.keys(await store.read('s'))).toEqual(['now', 'values']);
  expect(await store.warnings()).toEqual([expect.stringMatching(/several primaries \(Galera/)]);
});
