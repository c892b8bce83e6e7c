import { expect } from '@jest/globals';
import { createGenerator, type NodeStore } from 'nestjs-snowflake-id/core';

/** Starts 200 generators together, over eight clients from `open`, and expects a node for each. */
export async function expectCrowdToStart(open: () => NodeStore | Promise<NodeStore>) {
  const stores = await Promise.all(Array.from({ length: 8 }, async () => open()));
  // One process does the work of all 200, which can take a while on a busy machine.
  const lease = { startTimeoutMs: 100_000 };
  const starts = Array.from({ length: 200 }, (_, i) =>
    createGenerator({ store: stores[i % 8], lease, onEvent() {} }),
  );
  try {
    const all = await Promise.all(starts);
    expect(new Set(all.map((ids) => ids.status().node)).size).toBe(200);
    expect(new Set(all.flatMap((ids) => ids.nextIds(10))).size).toBe(2000);
  } finally {
    await Promise.allSettled(starts.map(async (start) => (await start).close()));
  }
}
