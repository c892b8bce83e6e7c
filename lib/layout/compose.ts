import { SnowflakeConfigError } from '../errors.js';
import { isRecord, Problems } from '../problems.js';
import { show, showTime } from '../show.js';
import { MAX_TIME, readInstant } from './instant.js';
import { readNode } from './node.js';
import { packNode, type Shape } from './shape.js';

/** The ID with the given parts, each checked against its field. */
export function compose(shape: Shape, parts: unknown): string {
  if (!isRecord(parts)) {
    throw new SnowflakeConfigError(
      `compose needs { timestamp, node, sequence }, not ${show(parts)}.`,
    );
  }
  const problems = new Problems();
  // All that `decode` returns may be passed back in.
  const time = shape.timestamp ? ['timestamp', 'date'] : [];
  problems.unknownKeys('part', parts, [...time, 'node', 'sequence', 'id', 'fields']);
  const tick = shape.timestamp ? problems.attempt(() => readTick(shape, parts.timestamp)) : 0;
  const node = packNode(shape.nodeFields, readNode('node', parts.node, shape, problems));
  const sequence = problems.integer(
    'sequence',
    parts.sequence ?? 0,
    0,
    2 ** shape.sequence.bits - 1,
  );
  problems.throwIfAny();
  return String(shape.pack(tick!, node, sequence!));
}

function readTick(shape: Shape, timestamp: unknown): number {
  const ms = readInstant('timestamp', timestamp);
  const last = Math.min(shape.startOf(2 ** shape.timestamp!.bits) - 1, MAX_TIME);
  if (ms >= shape.epoch && Math.floor(ms) <= last) return shape.tickAt(ms);
  throw new SnowflakeConfigError(
    `timestamp is ${showTime(ms)}, but layout "${shape.name}" runs from ${showTime(shape.epoch)} to ${showTime(last)}.`,
  );
}
