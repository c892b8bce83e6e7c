import { relative } from 'node:path';
import { SnowflakeConfigError } from '../../errors.js';
import { readEnvFile } from '../../options/env-file.js';
import { optionsFromSettings } from '../../options/from-settings.js';
import type { GeneratorOptions } from '../../options/generator-options.js';
import { misspeltSetting } from '../../options/lost-settings.js';
import type { LostSetting } from '../../options/origins.js';
import { SETTINGS, type Setting } from '../../options/settings.js';
import { isRecord } from '../../problems.js';
import { show } from '../../show.js';
import { hideAddress } from '../../passwords.js';
import { isUnset } from '../../typed-text.js';

/** Private parts of a `ConfigService`. If a new release changes them, only a warning is lost. */
interface ConfigInternals {
  internalConfig?: object;
  envFilePaths?: string[];
}

/**
 * Reads the `SNOWFLAKE_*` settings from a `ConfigService`. One that is absent or empty is left out.
 *
 * `SNOWFLAKE_STORE_URL`, `SNOWFLAKE_LEASE_RANGE`, `SNOWFLAKE_FENCE` and `SNOWFLAKE_START_TIMEOUT_MS`
 * do not show as keys of the result. Each is used when the generator starts, unless your code has
 * set its option by then.
 *
 * @param overrides Options that win over the settings. `lease` is merged key by key, which a spread
 * would not do.
 * @throws SnowflakeConfigError that lists every setting that is wrong.
 * @example
 * SnowflakeModule.forRootAsync({ inject: [ConfigService], useFactory: optionsFromConfig });
 * @example
 * SnowflakeModule.forRootAsync({
 *   inject: [ConfigService],
 *   useFactory: (config: ConfigService) => optionsFromConfig(config, { lease: { range: [16, 1023] } }),
 * });
 */
export function optionsFromConfig(
  config: { get(key: string): unknown },
  overrides?: GeneratorOptions,
): GeneratorOptions {
  if (typeof config?.get !== 'function') {
    throw new SnowflakeConfigError(
      `optionsFromConfig was given ${show(hideAddress(config))}, but needs a ConfigService. Put inject: [ConfigService] beside useFactory.`,
    );
  }
  return optionsFromSettings(
    (name) => ({ name, value: valueIn(config, name) }),
    // Nest passes every injected value to a factory.
    isPlainObject(overrides) ? overrides : {},
    possiblyLost(config as ConfigInternals),
  );
}

function valueIn(config: { get(key: string): unknown }, name: Setting): unknown {
  try {
    return config.get(name);
  } catch (error) {
    // Some configs throw for a key that they do not declare, and older programs declare no fallback.
    if (SETTINGS[name].isFallback) return undefined;
    throw error;
  }
}

function isPlainObject(value: unknown): value is Record<string, unknown> {
  const prototype: unknown = isRecord(value) && Object.getPrototypeOf(value);
  // Not a comparison with Object.prototype, of which Jest has two.
  return prototype === null || (isRecord(prototype) && Object.getPrototypeOf(prototype) === null);
}

/** For each variable that is a setting or nearly one, what to say if that setting has not arrived. */
function possiblyLost(config: ConfigInternals): LostSetting[] {
  return [...variablesAround(config)].flatMap(([variable, place]) => {
    if (!Object.hasOwn(SETTINGS, variable)) return misspeltSetting(variable) ?? [];
    if (!config.internalConfig) return [];
    const message = `${variable} is set in ${place}, but has no effect, because ConfigService does not have it. If ConfigModule's validate strips it, add it to the schema, or use z.looseObject().`;
    return { setting: variable as Setting, message };
  });
}

/** The variables that have a value, and where. One that `validate` strips is only in the .env file. */
function variablesAround({
  internalConfig = {},
  envFilePaths,
}: ConfigInternals): Map<string, string> {
  const isValidated = Reflect.ownKeys(internalConfig).some((key) =>
    String(key).includes('ENV_VALIDATED'),
  );
  const files = isValidated ? (envFilePaths?.length ? envFilePaths : ['.env']) : [];
  const places = [
    ...files.map((path) => [relative('.', path), readEnvFile(path)] as const),
    ['the environment', process.env] as const,
  ];
  return new Map(
    places.flatMap(([place, variables]) =>
      Object.keys(variables).flatMap((name) =>
        isUnset(variables[name]) ? [] : [[name, place] as const],
      ),
    ),
  );
}
