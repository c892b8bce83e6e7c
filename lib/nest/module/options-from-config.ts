import { relative } from 'node:path';
import { SnowflakeConfigError } from '../../errors.js';
import { readEnvFile } from '../../options/env-file.js';
import { optionsFromSettings } from '../../options/from-settings.js';
import { GAP_SETTINGS } from '../../options/gap-settings.js';
import type { GeneratorOptions } from '../../options/generator-options.js';
import { settingLike } from '../../options/lost-settings.js';
import { OPTION_OF, SETTINGS, type Setting, type Settings } from '../../options/option-names.js';
import { isRecord } from '../../problems.js';
import { show } from '../../show.js';
import { hideAddress } from '../../stores/address/passwords.js';
import { isUnset } from '../../typed-text.js';

/** What a `ConfigService` keeps to itself. If that changes, no more than a warning is lost. */
interface ConfigInternals {
  internalConfig?: object;
  envFilePaths?: string[];
}

/**
 * Reads the `SNOWFLAKE_*` settings from a `ConfigService`. One that is absent or empty is left out.
 *
 * `SNOWFLAKE_STORE_URL`, `SNOWFLAKE_LEASE_RANGE` and `SNOWFLAKE_FENCE` are no keys of the result.
 * They travel with it, and fill only what the options lack when the generator starts.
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
  const values = new Map<Setting, unknown>();
  for (const name of Object.keys(OPTION_OF) as Setting[]) {
    try {
      const value = config.get(name);
      // An address in the wrong setting would be repeated in the error.
      if (!isUnset(value))
        values.set(name, /_URL|_NAMESPACE/.test(name) ? value : hideAddress(value));
    } catch (error) {
      // Some configs throw for a key that they do not declare.
      if (!GAP_SETTINGS.includes(name)) throw error;
    }
  }
  const options = optionsFromSettings(
    (name) => ({ name, value: values.get(name) }),
    // Nest passes every injected value to a factory.
    isPlainObject(overrides) ? overrides : {},
  );
  const doubts = doubtsAbout(config as ConfigInternals).filter(
    ({ setting }) => !values.has(setting),
  );
  return Object.assign(options, { [SETTINGS]: (): Settings => ({ values, doubts }) });
}

function isPlainObject(value: unknown): value is Record<string, unknown> {
  const prototype: unknown = isRecord(value) && Object.getPrototypeOf(value);
  // Not a comparison with Object.prototype, of which Jest has two.
  return prototype === null || (isRecord(prototype) && Object.getPrototypeOf(prototype) === null);
}

/** For each variable that is a setting or nearly one, what to say if that setting has not arrived. */
function doubtsAbout(config: ConfigInternals): Settings['doubts'] {
  return [...variablesAround(config)].flatMap(([variable, place]) => {
    const setting = settingLike(variable);
    if (!setting || (variable === setting && !config.internalConfig)) return [];
    const message =
      variable === setting
        ? `${setting} is set in ${place}, but has no effect, because ConfigService does not have it. If ConfigModule's validate strips it, add it to the schema, or use z.looseObject().`
        : `${variable} is not read. If it is meant for this generator, rename it to ${setting}.`;
    return [{ setting, message }];
  });
}

/** The variables that have a value, and where. What `validate` strips never leaves the .env file. */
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
