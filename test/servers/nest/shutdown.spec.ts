import { fork } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, it } from '@jest/globals';
import { ClientProxyFactory, Transport } from '@nestjs/microservices';
import { Queue } from 'bullmq';
import { createGenerator } from 'nestjs-snowflake-id/core';
import { useCleanup } from '../../support/cleanup.js';
import { freePort, startRedis } from '../../support/servers.js';
import { until } from '../../support/until.js';

const later = useCleanup();
const host = '127.0.0.1';

const SENDERS = {
  async 'BullMQ job'(port: number) {
    const queue = new Queue('orders', { connection: { host, port } });
    await later(queue, (it) => it.close()).add('create', {});
  },
  async 'TCP handler'(port: number) {
    const client = ClientProxyFactory.create({ transport: Transport.TCP, options: { host, port } });
    later(client, (it) => it.close())
      .send('create', {})
      .subscribe({ error() {} });
  },
};

describe.each(Object.keys(SENDERS))('a %s that is running at SIGTERM', (kind) => {
  it.each([
    ['first', 'a store', 'held'],
    ['last', 'a store', 'released'],
    ['last', 'no store', undefined],
  ])('gets its IDs with SnowflakeModule imported %s, and %s', async (place, _, state) => {
    const redis = later(await startRedis(), (it) => it.stop());
    const port = kind === 'BullMQ job' ? redis.port : await freePort();
    const options = { node: 7, storeUrl: state && redis.url };
    const plan = { kind, port, options, snowflakeLast: place === 'last' };
    const service = fork(new URL('busy-service.js', import.meta.url), [JSON.stringify(plan)], {
      execArgv: [],
    });
    later(service, (it) => it.kill('SIGKILL'));
    const messages = [];
    service.on('message', (message) => messages.push(message));
    const closed = once(service, 'close');

    await until('it is ready', () => messages.includes('ready'));
    await SENDERS[kind](port);
    await until('it works', () => messages.includes('working'));
    service.kill('SIGTERM');
    const { ids, ...rest } = await until('it is done', () => messages[2]);
    await closed;
    expect(rest).toEqual({ state });
    expect(new Set(ids).size).toBe(10_002);
    if (!state) return;

    const events = [];
    const next = await createGenerator({ ...options, onEvent: ({ type }) => events.push(type) });
    expect(later(next, (it) => it.close()).nextBigInt()).toBeGreaterThan(BigInt(ids.at(-1)));
    expect(events).toEqual(['lease-acquired']);
  });
});
