import { afterEach } from '@jest/globals';
import { createGenerator, defineLayout } from 'nestjs-snowflake-id/core';

export const START = Date.UTC(2026, 0, 1);

/** A layout with four IDs to a tick. */
export function tinyLayout(tickMs = 1, timestampBits = 41) {
  return defineLayout({
    name: 'tiny',
    epoch: START - 10 * 86_400_000,
    tickMs,
    fields: [
      { name: 'timestamp', bits: timestampBits },
      { name: 'node', bits: 2 },
      { name: 'sequence', bits: 2 },
    ],
  });
}

const open = [];
afterEach(() => Promise.all(open.splice(0).map((ids) => ids.close())));

/** A generator on node 1 whose clock moves only when the test sets `clock.now`. */
export async function clockedGenerator(options = {}, now = START) {
  const clock = { now };
  const events = [];
  const ids = await createGenerator({
    node: 1,
    clock: () => clock.now,
    onEvent: (event) => events.push(event),
    ...options,
  });
  open.push(ids);
  return { ids, clock, events };
}

export function isAscending(ids) {
  return ids.every((id, i) => i === 0 || BigInt(id) > BigInt(ids[i - 1]));
}
