import { isMainThread } from 'node:worker_threads';
import { newCursor, Sequencer, type Cursor, type Pace } from '../generator/sequencer.js';
import { systemClock, type Runtime } from '../host.js';
import type { IdStructure } from '../layout/id-structure.js';

/** Cursors by clock, then by layout and node. On `globalThis`, so that all copies of this package see it. */
const CURSORS = Symbol.for('nestjs-snowflake-id.cursors');

const HOUR_MS = 3_600_000;
/** Longer than the step of a coarse clock, such as that of Windows. */
const WATCH_MS = 20;

type Registry = { [CURSORS]?: WeakMap<object, Map<string, Cursor>> };

/** A generator without a store, which has only this process's memory to keep it from repeating. */
export async function storelessSequencer(
  structure: IdStructure,
  node: number,
  pace: Pace,
  runtime: Runtime,
): Promise<Sequencer> {
  const { clock, host } = runtime;
  // The process that this one replaces may have issued IDs up to the moment that this one started.
  // A thread may replace another at any time.
  const now = clock();
  const startTick = structure.tickAt(now - (isMainThread ? process.uptime() * 1000 : 0));
  const owner = (await tellsRealTime(runtime, now)) ? globalThis : clock;
  const cursor = sharedCursor(owner, structure, node);
  return new Sequencer(structure, pace, host, {
    node,
    cursor,
    firstTick: Math.max(startTick + 1, 0),
  });
}

/**
 * All clocks that tell the real time share a cursor. A test's clock gets a cursor of its own, so that
 * the test has the same IDs on every run. Such a clock is set to another time, or does not move.
 */
async function tellsRealTime({ clock, host }: Runtime, reading: number): Promise<boolean> {
  if (clock === systemClock) return true;
  if (!(Math.abs(reading - Date.now()) < HOUR_MS)) return false;
  for (let waitedMs = 0; waitedMs < WATCH_MS; waitedMs += 2) {
    await host.sleep(2);
    if (clock() !== reading) return true;
  }
  return false;
}

/** Importing a module twice is a common slip, and must not give one node two sequences. */
function sharedCursor(owner: object, structure: IdStructure, node: number): Cursor {
  const registry = ((globalThis as Registry)[CURSORS] ??= new WeakMap());
  const cursors = registry.get(owner) ?? new Map<string, Cursor>();
  registry.set(owner, cursors);

  // The key has what decides the bits of an ID, so it leaves out the names of the layout and its fields.
  const { epoch, tickMs, timestamp, sequence } = structure;
  const origin = structure.pack(0, node, 0);
  const key = [epoch, tickMs, timestamp!.shift, sequence.shift, sequence.bits, origin].join(' ');
  const cursor = cursors.get(key) ?? newCursor();
  cursors.set(key, cursor);
  return cursor;
}
