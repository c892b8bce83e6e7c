// The first two steps from settings to a generator: parse the settings, and lay the code's options
// over them, key by key. Nothing here refuses a value, so that one error at start-up can list them all.
import { hideAddress } from '../passwords.js';
import { isRecord, Problems } from '../problems.js';
import { isUnset, tidy } from '../typed-text.js';
import type { GeneratorOptions } from './generator-options.js';
import { layoutOfSettings } from './layout-setting.js';
import type { UnreadSetting } from './lost-settings.js';
import { ROWS, SETTINGS, type Option } from './option-table.js';

/** A value, and the name by which the user gave it: that of an option, a variable or a flag. */
export interface Given {
  readonly name: string;
  readonly value: unknown;
  readonly isSetting?: true;
  /** What is wrong with a setting, if its value cannot show that. */
  readonly faults?: Problems;
}

/** What options remember of the settings that they were made from. */
export interface Settings {
  /** The settings that are set, and that the code has not overridden. */
  readonly given: Partial<Record<Option, Given>>;
  readonly unread: readonly UnreadSetting[];
}

/** A symbol survives a spread such as `{ ...options, store }`. It holds a function, which no log opens. */
const ORIGIN = Symbol.for('nestjs-snowflake-id.origin');

/** Options as a user gave them, before any check. */
export type Options = Record<string, unknown> & { [ORIGIN]?: () => Settings };

export function optionsFromSettings(
  lookup: (setting: string) => Given,
  overrides: Options = {},
  unread: readonly UnreadSetting[] = [],
): GeneratorOptions {
  const given = parseSettings(lookup);
  const settings = { given, unread: unread.filter(({ option }) => !given[option]) };
  const options: Options = { ...overrides, [ORIGIN]: () => settings };
  for (const option of SETTINGS.values()) {
    const own = optionAt(overrides, option);
    if (!isUnset(own)) delete given[option];
    // Empty text in code is left for start-up to refuse, where the setting would change the IDs.
    const isOpen = own === undefined || !ROWS[option].ifChanged;
    if (given[option] && isOpen && !ROWS[option].isHidden) {
      setOption(options, option, given[option].value);
    }
  }
  return options as GeneratorOptions;
}

export function settingsOf(options: Options): Settings | undefined {
  return options[ORIGIN]?.();
}

/** The code's value for `option`, or else the setting's. An empty value is no value. */
export function givenFor(options: Options, option: Option): Given {
  const setting = settingsOf(options)?.given[option];
  const value = optionAt(options, option);
  if (isUnset(value)) {
    return (ROWS[option].isHidden && setting) || { name: option, value: undefined };
  }
  return value === setting?.value ? setting! : { name: option, value: safeToShow(option, value) };
}

function parseSettings(lookup: (setting: string) => Given): Settings['given'] {
  const given: Settings['given'] = {};
  for (const [setting, option] of SETTINGS) {
    const found = lookup(setting);
    if (isUnset(found.value)) continue;
    const { parse = (text) => text } = ROWS[option];
    const value = safeToShow(option, found.value);
    const parsed = typeof value === 'string' ? parse(tidy(value)) : value;
    given[option] = { ...found, value: parsed, isSetting: true };
  }
  const { layout = given.tickMs && { ...given.tickMs, value: 'twitter' } } = given;
  if (!layout) return given;
  const faults = new Problems();
  const epoch = given.epoch ?? { name: lookup('SNOWFLAKE_EPOCH').name, value: undefined };
  const value = layoutOfSettings(layout, epoch, given.tickMs, faults) ?? layout.value;
  return { ...given, layout: { ...layout, value, faults } };
}

/** An address in the wrong option would be repeated in an error, with its password. */
function safeToShow(option: Option, value: unknown): unknown {
  // The checks of these two look for a password themselves.
  return option === 'storeUrl' || option === 'lease.namespace' ? value : hideAddress(value);
}

function optionAt(options: Options, option: Option): unknown {
  const [key, leaseKey] = option.split('.');
  return leaseKey ? (options.lease as Options | undefined)?.[leaseKey] : options[key];
}

function setOption(options: Options, option: Option, value: unknown): void {
  const [key, leaseKey] = option.split('.');
  const lease = options.lease ?? {};
  if (!leaseKey) options[key] = value;
  else if (isRecord(lease)) options.lease = { ...lease, [leaseKey]: value };
}
