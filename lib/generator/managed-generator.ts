import { SnowflakeConfigError } from '../errors.js';
import type { Runtime } from '../host.js';
import { structureOf } from '../layout/id-structure.js';
import type { AnyLayout } from '../layout/layout.js';
import { show } from '../show.js';
import { AsyncQueue } from './async-queue.js';
import {
  AT_ONCE,
  type IdCalls,
  type IdSource,
  type NextIdOptions,
  type SnowflakeGenerator,
} from './generator.js';
import { callsFor } from './with-values.js';

const MAX_COUNT = 1_000_000;

/** A generator, with the few more calls that the Nest module needs. */
export interface ManagedGenerator extends SnowflakeGenerator<AnyLayout> {
  /** As `close`, but it keeps back a few IDs for work that is still in flight. */
  retire(this: void): Promise<void>;
  /** The short wait for a renewal that an async call would make now, if there is one. */
  awaitRenewal(this: void): Promise<unknown> | undefined;
  [AT_ONCE](): string | undefined;
  /** The end of the latest fence in Unix ms, or 0. */
  fencedUntil(this: void): number;
  /** Says how far the timestamps of new IDs are off, if they are. */
  driftWarning(this: void): string | undefined;
  /** The generator's clock. */
  now(this: void): number;
}

/** The generator that users call. It checks arguments and counts, and none of its calls needs `this`. */
export function generatorOver(
  source: IdSource,
  layout: AnyLayout,
  { clock, host }: Pick<Runtime, 'clock' | 'host'>,
  closeStore?: () => Promise<void>,
): ManagedGenerator {
  const counts = { issued: 0, refused: 0 };
  const queue = new AsyncQueue(source, host, counts);
  const issued = <T>(result: T, count: number): T => ((counts.issued += count), result);
  const refused = (error: unknown): never => {
    counts.refused++;
    throw error;
  };
  let releasing: Promise<void> | undefined;
  const retire = (): Promise<void> => (releasing ??= source.release().then(closeStore));

  const plain: IdCalls = {
    nextId() {
      try {
        return issued(source.nextId(), 1);
      } catch (error) {
        return refused(error);
      }
    },
    nextBigInt() {
      try {
        return issued(source.nextBigInt(), 1);
      } catch (error) {
        return refused(error);
      }
    },
    nextIds(count) {
      checkCount(count);
      try {
        return issued(source.nextIds(count), count);
      } catch (error) {
        return refused(error);
      }
    },
    // These two are not `async` functions, which would double the memory of a call that waits.
    nextIdAsync(options) {
      try {
        return queue.take(undefined, signalOf(options));
      } catch (error) {
        return Promise.reject(error);
      }
    },
    nextIdsAsync(count, options) {
      try {
        return queue.take(checkCount(count), signalOf(options));
      } catch (error) {
        return Promise.reject(error);
      }
    },
  };

  return {
    layout,
    ...callsFor(structureOf(layout)!, plain),
    status() {
      const { driftMs, reserve } = source.gauges();
      return { ...source.status(), driftMs, reserve };
    },
    metrics: () => ({ ...counts, ...source.gauges() }),
    close() {
      source.stop();
      queue.close();
      return retire();
    },
    retire,
    awaitRenewal: () => source.awaitRenewal(),
    [AT_ONCE]() {
      return this.nextIdAsync === plain.nextIdAsync ? queue.takeAtOnce() : undefined;
    },
    fencedUntil: () => source.fencedUntil(),
    driftWarning: () => source.driftWarning?.(),
    now: clock,
  };
}

function checkCount(count: number): number {
  if (Number.isInteger(count) && count >= 0 && count <= MAX_COUNT) return count;
  throw new SnowflakeConfigError(
    `count is ${show(count)}, but one call gives from 0 to 1,000,000 IDs.`,
  );
}

function signalOf(options: NextIdOptions | undefined): AbortSignal | undefined {
  const signal = options?.signal ?? undefined;
  if (signal === undefined || typeof signal.throwIfAborted === 'function') return signal;
  throw new SnowflakeConfigError(`signal is ${show(signal)}, but must be an AbortSignal.`);
}
