import mysql from 'mysql2/promise';
import { mysqlStore, postgresStore } from 'nestjs-snowflake-id/core';
import pg from 'pg';
import { DataSource } from 'typeorm';
import { startMariadb, startPostgres } from '../../support/servers.js';

/** Clients that `later` ends, and rows for `describe.each` with what differs between databases. */
export function sqlClients(later) {
  const pgPool = (url, options = {}) =>
    later(
      new pg.Pool({ connectionString: url, ...options }).on('error', () => {}),
      (it) => it.end(),
    );
  const mysqlPool = (url, options = {}) =>
    later(mysql.createPool({ uri: url, ...options }), (it) => it.end());
  const dataSource = async (options) =>
    later(await new DataSource(options).initialize(), (it) => it.destroy());

  const DATABASES = [
    {
      name: 'PostgreSQL',
      start: startPostgres,
      type: 'postgres',
      storeOf: postgresStore,
      pool: (url, size = 10) => pgPool(url, { max: size }),
      rows: (result) => result.rows,
      borrow: (pool) => pool.connect(),
      role: (name) => name,
    },
    {
      name: 'MySQL',
      start: startMariadb,
      type: 'mariadb',
      storeOf: mysqlStore,
      pool: (url, size = 10) => mysqlPool(url, { connectionLimit: size }),
      rows: ([rows]) => rows,
      borrow: (pool) => pool.getConnection(),
      role: (name) => `${name}@'127.0.0.1'`,
    },
  ];
  return { pgPool, mysqlPool, dataSource, DATABASES };
}

export const valuesIn = async (store, scope) => (await store.read(scope)).values;
export const historyOf = async (store) => (await store.read('s')).history;
