// Set-ups that gave duplicates without a word, on a real Redis.
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Redis } from 'ioredis';
import { createGenerator, LeaseError, optionsFromConfig, redisStore } from 'nestjs-snowflake-id';
import { useCleanup } from '../../support/cleanup.js';
import { startRedis } from '../../support/servers.js';
import { until } from '../../support/until.js';

const later = useCleanup();
let server;
let client: Redis;

beforeAll(async () => {
  server = await startRedis();
  client = new Redis(server.url);
});
afterAll(async () => {
  client.disconnect();
  await server.stop();
});

async function start(options, settings = {}) {
  const given = { store: redisStore(client), onEvent() {}, ...options };
  const ids = await createGenerator(optionsFromConfig(new Map(Object.entries(settings)), given));
  return later(ids, (it) => it.close());
}

describe('a generator whose only node is taken after a FLUSHALL', () => {
  it('refuses IDs from when it notices, and recovers once the node is free', async () => {
    // The holder is cut off for a moment, so that the newcomer is the first to reach the empty store.
    let isCutOff = false;
    const store = redisStore(client);
    const cutOff = {
      ...store,
      read: (...args) => (isCutOff ? Promise.reject(new Error('cut off')) : store.read(...args)),
    };
    const lease = { namespace: 'flushed', range: [5, 5], durationMs: 18_000 };
    const holder = await start({ store: cutOff, lease });
    isCutOff = true;
    await client.flushall();
    const newcomer = await start({ lease });
    isCutOff = false;
    await until('the holder notices', () => holder.status().lease.state === 'lost');

    const theirs = newcomer.nextIds(1000);
    expect(() => holder.nextId()).toThrow(LeaseError);
    await newcomer.close();
    await until('the holder recovers', () => holder.status().canIssue);
    expect(holder.nextBigInt()).toBeGreaterThan(BigInt(theirs.at(-1)));
  });
});

describe('SNOWFLAKE_LEASE_RANGE beside a store in code', () => {
  it('keeps replicas off the lower nodes', async () => {
    const replicas = [];
    for (let i = 0; i < 4; i++) {
      replicas.push(await start({}, { SNOWFLAKE_LEASE_RANGE: '1020-1023' }));
    }
    const nodes = replicas.map((ids) => ids.status().node);
    expect(nodes.sort((a, b) => a - b)).toEqual([1020, 1021, 1022, 1023]);
  });
});

describe('SNOWFLAKE_MAX_DRIFT_MS', () => {
  it('leaves the fence on', async () => {
    const settings = { SNOWFLAKE_MAX_DRIFT_MS: '5000', SNOWFLAKE_NAMESPACE: 'drift' };
    await start({}, settings);
    expect(await client.hexists('snowflake:pins:drift', 'fence:0')).toBe(1);
  });
});
