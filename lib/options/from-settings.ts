import { OPTION_OF, SOURCES, type Options, type Setting, type Sources } from './option-names.js';
import type { GeneratorOptions } from './generator-options.js';
import { checkOptions } from './resolve-options.js';
import { readEpoch } from '../layout/instant.js';
import { isRecord, Problems } from '../problems.js';
import { digitsToNumber, isUnset, tidy } from '../typed-text.js';
import { readLayoutSetting, type Given } from './layout-setting.js';

export type Lookup = (setting: Setting) => Given;

/**
 * Turns settings into options, leaving out what is not set, and lays `overrides` over them. Whether
 * the options are complete, and fit one another, is for `createGenerator` to say, since the caller
 * may yet add to them. So are the settings that only fill gaps.
 *
 * @throws SnowflakeConfigError that lists every setting that is wrong.
 */
export function optionsFromSettings(lookup: Lookup, overrides: Options = {}): GeneratorOptions {
  const problems = new Problems();
  const sources: Sources = {};
  const read = <T>(
    setting: Setting,
    convert: (name: string, value: unknown) => T,
  ): T | undefined => {
    const { name, value } = lookup(setting);
    if (isUnset(value)) return undefined;
    const converted = problems.attempt(() =>
      convert(name, typeof value === 'string' ? tidy(value) : value),
    );
    sources[OPTION_OF[setting]] = { name, value: converted };
    return converted;
  };
  const atLeast = (min: number) => (name: string, value: unknown) =>
    problems.integer(name, digitsToNumber(value), min);

  const epoch = read('SNOWFLAKE_EPOCH', (name, value) => new Date(readEpoch(name, value)));
  const tickMs = read('SNOWFLAKE_TICK_MS', atLeast(1));
  const before = problems.count;
  const layout = readLayoutSetting(
    lookup('SNOWFLAKE_LAYOUT'),
    lookup('SNOWFLAKE_EPOCH'),
    { epoch, tickMs },
    problems,
  );
  const layoutKnown = problems.count === before;
  const node = read(
    'SNOWFLAKE_NODE',
    (_, value) => digitsToNumber(value) as GeneratorOptions['node'],
  );
  const namespace = read('SNOWFLAKE_NAMESPACE', (_, value) =>
    typeof value === 'number' ? String(value) : (value as string),
  );
  const durationMs = read('SNOWFLAKE_LEASE_MS', atLeast(1));
  const maxDriftMs = read('SNOWFLAKE_MAX_DRIFT_MS', (name, value) =>
    value === Infinity || (typeof value === 'string' && /^infinity$/i.test(value))
      ? Infinity
      : atLeast(0)(name, value),
  );

  const lease =
    namespace === undefined && durationMs === undefined
      ? undefined
      : defined({ namespace, durationMs });
  const options = {
    ...defined({ layout, epoch, node, lease, maxDriftMs }),
    ...defined(overrides),
    ...(isRecord(overrides.lease) && { lease: { ...lease, ...defined(overrides.lease) } }),
    [SOURCES]: sources,
  };
  if (problems.count > 0) {
    // Start-up ends here, so this is the only chance to list what createGenerator would have found.
    // A store may yet be added, and a node cannot be held against a layout that is itself wrong.
    const mayBeNode = layoutKnown || (typeof node === 'string' && !node.includes('='));
    checkOptions({ ...options, node: mayBeNode ? options.node : undefined }, true, problems);
    problems.throwIfAny();
  }
  return options;
}

function defined<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;
}
