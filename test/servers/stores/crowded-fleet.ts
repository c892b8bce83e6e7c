import { expect } from '@jest/globals';
import { createGenerator, type NodeStore } from 'nestjs-snowflake-id/core';

/** Starts 200 generators together, over eight clients from `open`, and expects a node for each. */
export async function expectCrowdToStart(open: () => NodeStore | Promise<NodeStore>) {
  const stores = await Promise.all(Array.from({ length: 8 }, async () => open()));
  const starts = Array.from({ length: 200 }, (_, i) =>
    createGenerator({ store: stores[i % 8], onEvent() {} }),
  );
  try {
    const all = await Promise.all(starts);
    expect(new Set(all.map((ids) => ids.status().node)).size).toBe(200);
    expect(new Set(all.flatMap((ids) => ids.nextIds(10))).size).toBe(2000);
  } finally {
    await Promise.allSettled(starts.map(async (start) => (await start).close()));
  }
}
