import { expect, it } from '@jest/globals';
import { typeErrors } from '../../support/type-check.js';

it('takes real clients without a cast, and refuses wrong ones at compile time', () => {
  const source = `
    import { Cluster, Redis } from 'ioredis';
    import callbacks from 'mysql2';
    import promises from 'mysql2/promise';
    import { mysqlStore, postgresStore, redisStore } from 'nestjs-snowflake-id/core';
    import { Client, Pool } from 'pg';
    import { createClient, createClientPool, createCluster, createSentinel } from 'redis';
    import * as redis4 from 'redis-4';
    import { DataSource } from 'typeorm';

    declare const dataSource: DataSource;
    postgresStore(new Pool());
    postgresStore(dataSource);
    mysqlStore(callbacks.createPool({}));
    mysqlStore(promises.createPool({}));
    mysqlStore(dataSource);
    postgresStore(new Pool(), { schema: 'orders' });
    mysqlStore(dataSource, { database: 'orders' });
    redisStore(new Redis());
    redisStore(redis4.createClient({ legacyMode: true }));
    redisStore(redis4.createCluster({ rootNodes: [] }));
    redisStore(new Cluster([]));
    redisStore(createClient());
    redisStore(createClientPool());
    redisStore(createCluster({ rootNodes: [] }));
    redisStore(createSentinel({ name: 'main', sentinelRootNodes: [] }));

    // @ts-expect-error
    postgresStore(new Client());
    // @ts-expect-error
    postgresStore(dataSource.manager);
    // @ts-expect-error
    mysqlStore(callbacks.createConnection({}));
    // @ts-expect-error
    redisStore(new Pool());`;
  expect(typeErrors({ 'clients.ts': source })).toEqual([]);
});
