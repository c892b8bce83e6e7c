/** The name by which the user knows an option, such as `SNOWFLAKE_NODE` for `node`. */
export type NameOf = (option: string) => string;

/** Every setting, and the option that it gives. The tick ends up inside `layout`. */
export const OPTION_OF = {
  SNOWFLAKE_LAYOUT: 'layout',
  SNOWFLAKE_EPOCH: 'epoch',
  SNOWFLAKE_TICK_MS: 'tickMs',
  SNOWFLAKE_NODE: 'node',
  SNOWFLAKE_NAMESPACE: 'lease.namespace',
  SNOWFLAKE_LEASE_MS: 'lease.durationMs',
  SNOWFLAKE_MAX_DRIFT_MS: 'maxDriftMs',
  SNOWFLAKE_STORE_URL: 'storeUrl',
  SNOWFLAKE_LEASE_RANGE: 'lease.range',
  SNOWFLAKE_FENCE: 'lease.fence',
} as const;

export type Setting = keyof typeof OPTION_OF;

/**
 * Options that were read from settings carry, under this key, the setting's name and value for each
 * option. A symbol survives `{ ...options, store }`, and is not an option itself.
 */
export const SOURCES = Symbol.for('nestjs-snowflake-id.sources');

export type Sources = Record<string, { name: string; value: unknown }>;

/**
 * They also carry what can be judged only once the options are final. It is behind a function, so
 * that logging the options shows no address.
 */
export const SETTINGS = Symbol.for('nestjs-snowflake-id.settings');

export interface Settings {
  /** The settings that are set, as they were given. */
  readonly values: ReadonlyMap<Setting, unknown>;
  /** Why a setting that is not among them was probably meant to be. */
  readonly doubts: readonly { setting: Setting; message: string }[];
}

export type Options = Record<string, unknown> & {
  [SOURCES]?: Sources;
  [SETTINGS]?: () => Settings;
};

/** The value of an option such as `node` or `lease.range`. */
export function optionAt(options: Options, option: string): unknown {
  const [key, leaseKey] = option.split('.');
  return leaseKey ? (options.lease as Options | undefined)?.[leaseKey] : options[key];
}

/** Whether `options` have a value of their own for what `setting` gives. */
export function hasOptionFor(options: Options, setting: Setting): boolean {
  if (setting === 'SNOWFLAKE_STORE_URL' && options.store) return true;
  return (optionAt(options, OPTION_OF[setting]) ?? undefined) !== undefined;
}

export function optionNames(options: Options): NameOf {
  return (option) => {
    const source = options[SOURCES]?.[option];
    // A value that was replaced in code is no longer the setting's.
    return source && optionAt(options, option) === source.value ? source.name : option;
  };
}
