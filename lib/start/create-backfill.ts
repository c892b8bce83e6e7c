import { SequenceExhaustedError, SnowflakeConfigError } from '../errors.js';
import { readInstant, type Instant } from '../layout/instant.js';
import type { AnyLayout, PerIdValues } from '../layout/layout.js';
import { readNode } from '../layout/node.js';
import type { LayoutName } from '../layout/presets.js';
import { packNode, perIdFields, structureOf, type IdStructure } from '../layout/id-structure.js';
import { isRecord } from '../problems.js';
import { showTime } from '../show.js';
import { IdWriter } from '../generator/id-writer.js';
import { add, perIdReader, valuesMissing } from '../generator/with-values.js';
import type { GeneratorOptions, LayoutOf } from '../options/generator-options.js';
import { OptionReader } from '../options/option-reader.js';

/** What `createBackfill` takes. `node` must be one that no generator, and no other backfill, uses. */
export type BackfillOptions<L extends LayoutName | AnyLayout = LayoutName | AnyLayout> = Pick<
  GeneratorOptions<L>,
  'layout' | 'epoch'
> &
  Required<Pick<GeneratorOptions<L>, 'node'>>;

/** Gives old rows IDs from their creation times. */
export interface Backfill {
  /**
   * The next ID, dated `date`. When rows outnumber a tick's sequence, the rest spill into the ticks
   * that follow. A call that throws changes nothing.
   *
   * @throws SnowflakeConfigError if `date` is unreadable, outside the layout's life, or before the last.
   * @throws SequenceExhaustedError if rows spill past the layout's last tick.
   */
  idAt(this: void, date: Instant): string;
}

/**
 * Starts a backfill. It reads no clock and no store, so the same dates in the same order always
 * give the same IDs. Keep generators off its node with the command `nodes exclude`.
 *
 * @throws SnowflakeConfigError that lists every wrong option.
 * @example
 * const backfill = createBackfill({ node: 1023 });
 * for (const row of rowsOldestFirst) row.id = backfill.idAt(row.createdAt);
 */
export function createBackfill<const L extends LayoutName | AnyLayout = 'twitter'>(
  options: BackfillOptions<L>,
): Backfill & {
  /**
   * `idAt` for IDs that carry these values in the layout's `perId` fields. Dates must ascend across
   * all values, which share one sequence.
   *
   * @throws SnowflakeConfigError if a value is missing or out of range, or a name is not such a field.
   * @example
   * row.id = backfill.with({ shard: row.shard }).idAt(row.createdAt);
   */
  with(this: void, values: PerIdValues<LayoutOf<L>>): Backfill;
} {
  const { structure, node } = readOptions(isRecord(options) ? options : {});
  const idAt = datedIds(structure, node);
  const amountOf = perIdReader(structure);
  const refuse = (): never => {
    throw valuesMissing(structure, 'idAt(date)');
  };
  return {
    idAt: perIdFields(structure).length > 0 ? refuse : idAt,
    with(values) {
      const amount = amountOf(values);
      return { idAt: (date) => add(idAt(date), amount) };
    },
  };
}

function datedIds(structure: IdStructure, node: number): Backfill['idAt'] {
  const writer = new IdWriter(structure, node);
  let lastMs = -Infinity;
  let tick = -1;
  let sequence = 0;
  return (date) => {
    // Order is judged in whole milliseconds, as that is all that a Date or an ID can tell apart.
    const ms = Math.floor(readInstant('date', date));
    checkDate(structure, ms, lastMs);
    if (structure.tickAt(ms) > tick) {
      [tick, sequence] = [structure.tickAt(ms), 0];
    } else if (sequence + 1 < structure.sequence.size) {
      sequence++;
    } else if (tick < structure.lastTick) {
      [tick, sequence] = [tick + 1, 0];
    } else {
      throw new SequenceExhaustedError(
        `The last tick of layout "${structure.name}" is used up. Backfill the rest on another node.`,
      );
    }
    lastMs = ms;
    return writer.text(tick, sequence);
  };
}

function readOptions(options: Record<string, unknown>): { structure: IdStructure; node: number } {
  const reader = new OptionReader(options);
  const { problems } = reader;
  problems.unknownKeys('option', options, ['layout', 'epoch', 'node']);
  const structure = structureOf(reader.layout());
  if (structure && !structure.timestamp) {
    problems.add(`A backfill needs a timestamp, but layout "${structure.name}" has none.`);
  }
  const before = problems.count;
  const { name, value } = reader.given('node');
  const values = structure ? readNode(name, value, structure, problems) : {};
  if (
    structure &&
    problems.count === before &&
    Object.keys(values).length < structure.nodeFields.length
  ) {
    problems.add(
      `A backfill needs a complete node of its own, from 0 to ${structure.maxNodes - 1}. Choose one that no generator has used, and keep generators off it with: npx nestjs-snowflake-id nodes exclude NODE --for backfill`,
    );
  }
  problems.throwIfAny();
  return { structure: structure!, node: packNode(structure!.nodeFields, values) };
}

function checkDate({ name, epoch, expiresAt }: IdStructure, ms: number, lastMs: number): void {
  const refuse = (cause: string): never => {
    throw new SnowflakeConfigError(`date is ${showTime(ms)}, which is ${cause}`);
  };
  if (ms < epoch) {
    refuse(
      `before the epoch of layout "${name}", ${showTime(epoch)}. Choose an epoch before the oldest row.`,
    );
  }
  if (ms >= expiresAt) refuse(`after the end of layout "${name}", ${showTime(expiresAt)}.`);
  if (ms < lastMs) {
    refuse(
      `before the last date given, ${showTime(lastMs)}. Dates must come in ascending order: sort the rows by time, then by their old key.`,
    );
  }
}
