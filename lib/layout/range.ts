import { SnowflakeConfigError } from '../errors.js';
import { showTime } from '../show.js';
import { readInstant } from './instant.js';
import type { IdRange } from './layout.js';
import type { Shape } from './shape.js';

/** The bounds of the IDs whose timestamp is in [from, to), in every version of the layout. */
export function range(shape: Shape, from: unknown, to: unknown): IdRange {
  const [start, end] = [readInstant('from', from), readInstant('to', to)];
  if (end < start) {
    throw new SnowflakeConfigError(
      `The range ends (${showTime(end)}) before it starts (${showTime(start)}). Give the earlier time first.`,
    );
  }
  const [gte, lt] = [boundAt(shape, start), boundAt(shape, end)];
  const other = shape.previous.find(
    (old) => boundAt(old, start) !== gte || boundAt(old, end) !== lt,
  );
  if (other) {
    throw new SnowflakeConfigError(
      `No single range of IDs is exact for layout "${shape.name}", because its previous version "${other.name}" keeps that period elsewhere. Query each version with its own range and constants, or filter on a time column.`,
    );
  }
  return { gte: String(gte), lt: String(lt) };
}

/** A number that IDs from before `ms` are under, and that all others are at or over. */
export function boundAt(shape: Shape, ms: number): bigint {
  const tick = Math.min(
    Math.max(Math.ceil((ms - shape.epoch) / shape.tickMs), 0),
    shape.lastTick + 1,
  );
  const shift = BigInt(shape.timestamp!.shift);
  const constantsAbove = shape.pack(0, 0, 0) >> shift;
  const bound = (constantsAbove + BigInt(tick)) << shift;
  const columnMax = (1n << (shape.bits <= 64 ? 63n : 128n)) - 1n;
  return bound < columnMax ? bound : columnMax;
}

/** The previous version, if any, whose IDs from before `ms` sort above IDs made at `ms`. */
export function versionSortingAbove(shape: Shape, ms: number): Shape | undefined {
  if (!shape.timestamp) return undefined;
  const newest = shape.pack(shape.tickAt(ms), 0, 0);
  return shape.previous.find((old) => {
    const tick = Math.min(old.tickAt(shape.startOf(shape.tickAt(ms))) - 1, old.lastTick);
    return tick >= 0 && old.pack(tick, 0, 0) > newest;
  });
}
