import type { AnyLayout, LayoutField } from '../layout/layout.js';
import { layouts } from '../layout/presets.js';
import { isRecord, Problems } from '../problems.js';
import { hideAddress } from '../passwords.js';
import { isUnset, tidy } from '../typed-text.js';
import type { GeneratorOptions } from './generator-options.js';
import { layoutOfFields, withTick } from './layout-setting.js';
import {
  ENVIRONMENT,
  SOURCES,
  type Environment,
  type LostSetting,
  type Options,
  type Sources,
} from './origins.js';
import { checkOptions } from './resolve-options.js';
import { SETTING_NAMES, SETTINGS, type Setting } from './settings.js';

/** A setting's value, and the name by which the user gave it: that of a variable, or of a flag. */
export type Lookup = (setting: Setting) => { name: string; value: unknown };

/**
 * Turns settings into options, and lays `overrides` over them. It does not check that the options
 * are complete or fit one another, since the caller may yet add to them. Fallback settings travel
 * with the result, and are read when the generator starts.
 *
 * @param misspelt Variables that look like a setting. Start-up warns if that setting is not set.
 * @throws SnowflakeConfigError that lists every setting that is wrong.
 */
export function optionsFromSettings(
  lookup: Lookup,
  overrides: Options = {},
  misspelt: readonly LostSetting[] = [],
): GeneratorOptions {
  const problems = new Problems();
  const values = new Map<Setting, unknown>();
  const names = {} as Record<Setting, string>;
  const sources: Sources = {};
  for (const setting of SETTING_NAMES) {
    const { option, read, isFallback } = SETTINGS[setting];
    const { name, value } = lookup(setting);
    names[setting] = name;
    if (isUnset(value)) continue;
    // An address in the wrong setting would be repeated in an error, with its password.
    const typed = /_URL|_NAMESPACE/.test(setting) ? value : hideAddress(value);
    values.set(setting, typed);
    if (isFallback) continue;
    const text = typeof typed === 'string' ? tidy(typed) : typed;
    sources[option] = { name, value: problems.attempt(() => read(text, name)) };
  }

  const { layout: _layoutSource, ...optionSources } = sources;
  const layout = layoutFrom(sources, names, problems);
  const doubts = misspelt.filter(({ setting }) => !values.has(setting));
  const options: Options = {
    ...merge({ ...optionsIn(optionSources), layout }, overrides),
    [SOURCES]: optionSources,
    [ENVIRONMENT]: (): Environment => ({ values, doubts }),
  };
  if (problems.count > 0) {
    // Start-up ends here, so this is the only chance to list what else is wrong. A node cannot be
    // checked against a layout that is itself wrong, unless no layout would accept that node.
    const { node } = options;
    const isCheckable =
      layout || !sources.layout || (typeof node === 'string' && !node.includes('='));
    checkOptions({ ...options, node: isCheckable ? node : undefined }, problems, 'maybe-later');
    problems.throwIfAny();
  }
  return options as GeneratorOptions;
}

/** The layout that its three settings make together, or `undefined` to leave the default. */
function layoutFrom(
  sources: Sources,
  names: Record<Setting, string>,
  problems: Problems,
): AnyLayout | undefined {
  const tickMs = sources.tickMs?.value as number | undefined;
  if (!sources.layout) return tickMs === undefined ? undefined : withTick(layouts.twitter, tickMs);
  const given = sources.layout.value as AnyLayout | LayoutField[] | undefined;
  if (!Array.isArray(given)) return given && withTick(given, tickMs);
  return layoutOfFields(
    given,
    { epoch: sources.epoch?.value as Date | undefined, tickMs, isEpochSet: 'epoch' in sources },
    { layout: names.SNOWFLAKE_LAYOUT, epoch: names.SNOWFLAKE_EPOCH },
    problems,
  );
}

function optionsIn({ tickMs: _tickMs, ...sources }: Sources): Options {
  const options: Options = {};
  for (const [option, { value }] of Object.entries(sources)) {
    const [key, leaseKey] = option.split('.');
    options[key] = leaseKey
      ? { ...(options[key] as object), ...defined({ [leaseKey]: value }) }
      : value;
  }
  return options;
}

/** Merges `lease` key by key. An override that is `undefined` leaves the setting in place. */
function merge(options: Options, overrides: Options): Options {
  const merged = { ...defined(options), ...defined(overrides) };
  if (!isRecord(overrides.lease)) return merged;
  return { ...merged, lease: { ...(options.lease as object), ...defined(overrides.lease) } };
}

function defined<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;
}
