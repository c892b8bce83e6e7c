import { SOURCES, type Sources } from './option-names.js';
import type { GeneratorOptions } from './generator-options.js';
import { checkOptions } from './resolve-options.js';
import { readEpoch } from '../layout/instant.js';
import { Problems } from '../problems.js';
import { digitsToNumber, isUnset, tidy } from '../typed-text.js';
import { readLayoutSetting, type Given } from './layout-setting.js';

export type Setting =
  'LAYOUT' | 'EPOCH' | 'TICK_MS' | 'NODE' | 'NAMESPACE' | 'LEASE_MS' | 'MAX_DRIFT_MS' | 'STORE_URL';

export type Lookup = (setting: `SNOWFLAKE_${Setting}`) => Given;

/**
 * Turns settings into options, leaving out what is not set. Whether the options are complete, and
 * fit one another, is for `createGenerator` to say, since the caller may yet add to them.
 *
 * @throws SnowflakeConfigError that lists every setting that is wrong.
 */
export function optionsFromSettings(lookup: Lookup): GeneratorOptions {
  const problems = new Problems();
  const sources: Sources = {};
  const read = <T>(
    setting: Setting,
    option: string,
    convert: (name: string, value: unknown) => T,
  ): T | undefined => {
    const { name, value } = lookup(`SNOWFLAKE_${setting}`);
    if (isUnset(value)) return undefined;
    const converted = problems.attempt(() =>
      convert(name, typeof value === 'string' ? tidy(value) : value),
    );
    sources[option] = { name, value: converted };
    return converted;
  };
  const atLeast = (min: number) => (name: string, value: unknown) =>
    problems.integer(name, digitsToNumber(value), min);

  const epoch = read('EPOCH', 'epoch', (name, value) => new Date(readEpoch(name, value)));
  const tickMs = read('TICK_MS', 'tickMs', atLeast(1));
  const before = problems.count;
  const layout = readLayoutSetting(
    lookup('SNOWFLAKE_LAYOUT'),
    lookup('SNOWFLAKE_EPOCH'),
    { epoch, tickMs },
    problems,
  );
  const layoutKnown = problems.count === before;
  const node = read(
    'NODE',
    'node',
    (_, value) => digitsToNumber(value) as GeneratorOptions['node'],
  );
  const namespace = read('NAMESPACE', 'lease.namespace', (_, value) =>
    typeof value === 'number' ? String(value) : (value as string),
  );
  const durationMs = read('LEASE_MS', 'lease.durationMs', atLeast(1));
  const maxDriftMs = read('MAX_DRIFT_MS', 'maxDriftMs', (name, value) =>
    value === Infinity || (typeof value === 'string' && /^infinity$/i.test(value))
      ? Infinity
      : atLeast(0)(name, value),
  );

  const storeUrl = read('STORE_URL', 'storeUrl', (_, value) => value as string);

  const lease =
    namespace === undefined && durationMs === undefined
      ? undefined
      : defined({ namespace, durationMs });
  const options = {
    ...defined({ layout, epoch, node, storeUrl, lease, maxDriftMs }),
    [SOURCES]: sources,
  };
  if (problems.count > 0) {
    // Start-up ends here, so this is the only chance to list what createGenerator would have found.
    // A store may yet be added, and a node cannot be held against a layout that is itself wrong.
    const mayBeNode = layoutKnown || (typeof node === 'string' && !node.includes('='));
    checkOptions({ ...options, node: mayBeNode ? node : undefined }, true, problems);
    problems.throwIfAny();
  }
  return options;
}

function defined<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;
}
