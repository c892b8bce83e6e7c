import { SnowflakeConfigError } from '../errors.js';
import { processHost, type Host } from '../host.js';
import type { AnyLayout } from '../layout/layout.js';
import type { LayoutName } from '../layout/presets.js';
import { show } from '../show.js';
import { AsyncQueue } from './async-queue.js';
import type { IdSource, NextIdOptions, SnowflakeGenerator } from './generator.js';
import type { GeneratorOptions, LayoutOf } from '../options/generator-options.js';
import { resolveOptions, type ResolvedOptions } from '../options/resolve-options.js';
import { startSource } from './start.js';

const MAX_COUNT = 1_000_000;

/**
 * Starts a generator, and resolves when its first `nextId()` can succeed.
 *
 * @throws SnowflakeConfigError that lists every wrong option, or if the store has another layout pinned.
 * @throws LeaseError if the store is unreachable, has no node free, or holds an unreadable record.
 * @throws LayoutExpiredError if the layout has run out.
 * @example
 * const ids = await createGenerator({ store: postgresStore(pool) });
 * ids.nextId(); // '2003456789012345856'
 * await ids.close();
 */
export function createGenerator<const L extends LayoutName | AnyLayout = 'twitter'>(
  options: GeneratorOptions<L>,
): Promise<SnowflakeGenerator<LayoutOf<L>>> {
  return createGeneratorOn(processHost, options) as Promise<SnowflakeGenerator<LayoutOf<L>>>;
}

export async function createGeneratorOn(
  host: Host,
  options: unknown = {},
): Promise<SnowflakeGenerator<AnyLayout>> {
  return startGenerator(resolveOptions(options, host));
}

export async function startGenerator(
  options: ResolvedOptions,
): Promise<SnowflakeGenerator<AnyLayout>> {
  for (const warning of options.warnings) options.emit('config-warning', warning);
  return generatorOver(await startSource(options), options.layout);
}

/** The public face of a source. Its functions can be passed around on their own. */
export function generatorOver(source: IdSource, layout: AnyLayout): SnowflakeGenerator<AnyLayout> {
  const queue = new AsyncQueue(source);
  let closing: Promise<void> | undefined;
  return {
    layout,
    nextId: () => source.nextId(),
    nextBigInt: () => source.nextBigInt(),
    nextIds: (count) => source.nextIds(checkCount(count)),
    async nextIdAsync(options) {
      const ids = queue.take(1, signalOf(options));
      return (Array.isArray(ids) ? ids : await ids)[0];
    },
    nextIdsAsync: async (count, options) => await queue.take(checkCount(count), signalOf(options)),
    status: () => source.status(),
    close() {
      closing ??= source.close();
      queue.close();
      return closing;
    },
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
