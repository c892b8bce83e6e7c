import cluster from 'node:cluster';
import { isMainThread } from 'node:worker_threads';
import { newCursor, Sequencer, type Cursor } from './sequencer.js';
import { systemClock, type ResolvedOptions } from '../options/resolve-options.js';

/** Cursors by clock, then by layout and node. On `globalThis`, so that all copies of this package see it. */
const CURSORS = Symbol.for('nestjs-snowflake-id.cursors');

type Registry = { [CURSORS]?: WeakMap<object, Map<string, Cursor>> };

/** A generator without a store, which has only this process's memory to keep it from repeating. */
export function storelessSequencer(options: ResolvedOptions): Sequencer {
  const { structure, candidates, clock, emit } = options;
  if (cluster.isWorker || !isMainThread) {
    emit(
      'config-warning',
      `This ${isMainThread ? 'cluster worker' : 'worker thread'} has the fixed node ${candidates.nodeAt(0)}. If its siblings have the same node, IDs will repeat. Leave node out, and set store: fileStore(directory).`,
    );
  }
  // The process that this one replaces may have issued IDs up to the moment that this one started.
  // A thread may replace another at any time.
  const startTick = structure.tickAt(clock() - (isMainThread ? process.uptime() * 1000 : 0));
  return new Sequencer(options, sharedCursor(options), Math.max(startTick + 1, 0));
}

/** Importing a module twice is a common slip, and must not give one node two sequences. */
function sharedCursor({ structure, candidates, clock }: ResolvedOptions): Cursor {
  const registry = ((globalThis as Registry)[CURSORS] ??= new WeakMap());
  const owner = clock === systemClock ? globalThis : clock;
  const cursors = registry.get(owner) ?? new Map<string, Cursor>();
  registry.set(owner, cursors);

  // Names do not reach the bits, so they are no part of the key.
  const { epoch, tickMs, timestamp, sequence } = structure;
  const origin = structure.pack(0, candidates.nodeAt(0), 0);
  const key = [epoch, tickMs, timestamp!.shift, sequence.shift, sequence.bits, origin].join(' ');
  const cursor = cursors.get(key) ?? newCursor();
  cursors.set(key, cursor);
  return cursor;
}
