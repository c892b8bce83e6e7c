import { describe, expect, it } from '@jest/globals';
import { Redis } from 'ioredis';
import mysql from 'mysql2/promise';
import {
  fileStore,
  mysqlStore,
  postgresStore,
  redisStore,
  SnowflakeConfigError,
} from 'nestjs-snowflake-id/core';
import pg from 'pg';
import { createClient } from 'redis';
import { DataSource } from 'typeorm';

// None of these clients connects until it is used.
describe('a store given the wrong client', () => {
  it.each([
    [postgresStore, () => undefined, /given undefined, but needs a pg Pool/],
    [postgresStore, () => new pg.Client(), /an instance of Client.*single connection/],
    [postgresStore, () => mysql.createPool({}), /an instance of PromisePool, but needs a pg Pool/],
    [
      postgresStore,
      () => new DataSource({ type: 'mysql', database: 'a' }),
      /type "mysql", but needs .*"postgres"/,
    ],
    [
      mysqlStore,
      () => new DataSource({ type: 'sqljs' }),
      /type "sqljs", but needs .*"mysql" or "mariadb"/,
    ],
    [mysqlStore, () => new pg.Pool(), /needs a mysql2 pool/],
    [mysqlStore, () => mysql.createPoolCluster({}), /needs a mysql2 pool/],
    [redisStore, () => Promise.resolve(createClient()), /a promise \(await it first\)/],
    [redisStore, () => new Redis({ lazyConnect: true }).pipeline(), /an instance of Pipeline/],
    [redisStore, () => createClient().multi(), /needs a client or cluster/],
    [redisStore, () => ({ host: 'cache' }), /given an object/],
    [fileStore, () => undefined, /given undefined, but needs the path of a directory/],
    [fileStore, () => ' ', /needs the path of a directory/],
  ])('says what it needs: case %#', (store, client, message) => {
    expect(() => store(client())).toThrow(SnowflakeConfigError);
    expect(() => store(client())).toThrow(message);
  });

  it.each([
    ['app', /takes options such as \{ schema \}, not text/],
    [{ database: 'app' }, /postgresStore\(\) option.*"database"/],
    [{ schema: '' }, /schema is "", but must be the name of a schema/],
    [{ schema: 'a\0' }, /must be the name of a schema/],
    [{ schema: 1 }, /schema is 1, but must be/],
  ])('refuses the options %j', (options, message) => {
    expect(() => postgresStore(new pg.Pool(), options)).toThrow(message);
  });

  it.each([postgresStore, mysqlStore, redisStore])(
    'does not repeat a URL, which may hold a password: %p',
    (store) => {
      expect(() => store('db://app:secret@db')).toThrow(
        /^\w+\(\) was given text, but needs (?!.*secret)/,
      );
    },
  );
});
