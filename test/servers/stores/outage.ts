import { expect } from '@jest/globals';
import { createGenerator, type NodeStore } from 'nestjs-snowflake-id/core';
import { until } from '../../support/until.js';

/**
 * Runs three generators through `outage`. Each must renew after it, no ID may repeat, and a write
 * from just before it must still be there.
 */
export async function expectFleetToOutlive(store: NodeStore, outage: () => Promise<unknown>) {
  const namespace = `outage-${Date.now()}`;
  const options = { store, lease: { namespace, durationMs: 6000 }, onEvent() {} };
  const fleet = await Promise.all([1, 2, 3].map(() => createGenerator(options)));
  const issued: string[] = [];
  const traffic = setInterval(() => issued.push(...fleet.flatMap((ids) => ids.nextIds(5))), 20);
  try {
    expect(await store.compareAndSet(namespace, 'last', null, 'kept')).toBe(true);
    await outage();
    const ceilings = fleet.map((ids) => ids.status().lease.ceiling);
    await until('all have renewed', () =>
      fleet.every((ids, i) => ids.status().lease.ceiling > ceilings[i]),
    );
    expect((await store.read(namespace)).values).toEqual({ last: 'kept' });
    issued.push(...fleet.map((ids) => ids.nextId()));
    expect(new Set(issued).size).toBe(issued.length);
  } finally {
    clearInterval(traffic);
    await Promise.all(fleet.map((ids) => ids.close()));
  }
}
