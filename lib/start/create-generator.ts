import { processHost } from '../host.js';
import type { AnyLayout } from '../layout/layout.js';
import type { LayoutName } from '../layout/presets.js';
import type { SnowflakeGenerator } from '../generator/generator.js';
import type { GeneratorOptions, LayoutOf } from '../options/generator-options.js';
import { resolveOptions } from '../options/resolve-options.js';
import { startGenerator } from './start-generator.js';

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
export async function createGenerator<const L extends LayoutName | AnyLayout = 'twitter'>(
  options: GeneratorOptions<L>,
): Promise<SnowflakeGenerator<LayoutOf<L>>> {
  const managed = await startGenerator(
    resolveOptions(options === undefined ? {} : options, processHost),
  );
  const {
    retire: _retire,
    awaitRenewal: _awaitRenewal,
    fencedUntil: _fencedUntil,
    driftWarning: _driftWarning,
    now: _now,
    ...generator
  } = managed;
  return { ...generator, layout: managed.layout as LayoutOf<L> } as SnowflakeGenerator<LayoutOf<L>>;
}
