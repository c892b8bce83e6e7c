// The cases of "Where an ID gets damaged" in the manual: each shows the damage, then the safe form.
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { startRedis, type Server } from '../support/servers.js';

let server: Server;
let redis: Redis;
let queue: Queue;

beforeAll(async () => {
  server = await startRedis();
  redis = new Redis(server.url);
  queue = new Queue('orders', { connection: redis });
});

afterAll(async () => {
  await queue.close();
  await redis.quit();
  await server.stop();
});

describe("BullMQ's jobId", () => {
  const refused = '2136508157504000000';

  it('takes most IDs, but refuses one that a number spells the same way', async () => {
    await queue.add('ship', {}, { jobId: '2136508157504000001' });
    await expect(queue.add('ship', {}, { jobId: refused })).rejects.toThrow('cannot be integers');
  });

  it('takes any ID behind a prefix that has no colon', async () => {
    await queue.add('ship', { id: refused }, { jobId: `order-${refused}` });
    expect((await queue.getJob(`order-${refused}`))?.data).toEqual({ id: refused });
    await expect(queue.add('ship', {}, { jobId: `order:${refused}` })).rejects.toThrow('contain :');
  });
});

describe('a Redis sorted set', () => {
  const ids = ['999999999999999999', '2136508157504000001', '2136508157504000002'];

  it('rounds a score, so that a page after one ID misses the next', async () => {
    for (const id of ids) await redis.zadd('scored', id, `order ${id}`);
    expect(await redis.zrangebyscore('scored', `(${ids[1]}`, '+inf')).toEqual([]);
    expect(await redis.zrangebyscore('scored', ids[1], ids[1])).toHaveLength(2);
  });

  it('keeps padded members exact and in order', async () => {
    const member = (id: string) => id.padStart(19, '0');
    for (const id of ids) await redis.zadd('padded', 0, member(id));
    const after = async (id: string) =>
      (await redis.zrange('padded', `(${member(id)}`, '+', 'BYLEX')).map((text) =>
        String(BigInt(text)),
      );
    expect(await after('0')).toEqual(ids);
    expect(await after(ids[1])).toEqual([ids[2]]);
  });
});
