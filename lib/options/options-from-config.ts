import { SnowflakeConfigError } from '../errors.js';
import { hideAddress } from '../passwords.js';
import { isRecord } from '../problems.js';
import { show } from '../show.js';
import { checkNotCut, parseEnvFile, readEnvFile, usualEnvFiles } from './env-file.js';
import type { GeneratorOptions } from './generator-options.js';
import { unreadSettings, type UnreadSetting } from './lost-settings.js';
import { optionsFromSettings } from './settings.js';

interface Config {
  get(key: string): unknown;
}

/**
 * Reads the `SNOWFLAKE_*` settings from a `ConfigService`, or in a script from `process.env`. One
 * that is empty counts as not set. The settings are checked when the generator starts.
 *
 * The result carries the store's address out of sight, so you can log it.
 *
 * @param overrides Options that win over the settings. `lease` is merged key by key, which a spread
 * would not do.
 * @example
 * SnowflakeModule.forRootAsync({ inject: [ConfigService], useFactory: optionsFromConfig });
 * @example
 * SnowflakeModule.forRootAsync({
 *   inject: [ConfigService],
 *   useFactory: (config: ConfigService) => optionsFromConfig(config, { lease: { range: [16, 1023] } }),
 * });
 * @example
 * const ids = await createGenerator(optionsFromConfig(process.env));
 */
export function optionsFromConfig(
  config: Config | Readonly<Record<string, string | undefined>>,
  overrides?: GeneratorOptions,
): GeneratorOptions {
  if (!isRecord(config)) {
    throw new SnowflakeConfigError(
      `optionsFromConfig was given ${show(hideAddress(config))}, but needs a ConfigService, or process.env. Put inject: [ConfigService] beside useFactory.`,
    );
  }
  const { get } = config as Partial<Config>;
  const valueOf = (name: string): unknown =>
    typeof get === 'function' ? get.call(config, name) : Reflect.get(config, name);
  const envText = usualEnvFiles().map(readEnvFile).join('\n');
  return optionsFromSettings(
    (name) => checkNotCut({ name, value: valueOf(name) }, envText),
    // Nest passes every injected value to a factory.
    isPlainObject(overrides) ? overrides : {},
    unreadBy(config),
  );
}

/** The settings that a script has not loaded from `./.env`. `mend` says how to load them. */
export function unloadedSettings(env: NodeJS.ProcessEnv, mend: string): UnreadSetting[] {
  const unloaded = Object.entries(parseEnvFile(readEnvFile('.env'))).filter(
    ([name]) => !(name in env),
  );
  const because = 'it is only in .env, which has not been loaded';
  return unreadSettings(Object.fromEntries(unloaded), { because, mend, isOnlyHere: true });
}

function unreadBy(config: object): UnreadSetting[] {
  if (config === process.env) {
    const mend = 'run the script with node --env-file=.env, or import "dotenv/config" first';
    return [...unreadSettings(process.env), ...unloadedSettings(process.env, mend)];
  }
  // A config of another kind, such as a Map, may leave the environment aside on purpose.
  if (!('getOrThrow' in config)) return unreadSettings(process.env);
  return unreadSettings(process.env, {
    because: 'it is in the environment, but ConfigService does not have it',
    mend: "add it to the schema in ConfigModule's validate",
  });
}

function isPlainObject(value: unknown): value is Record<string, unknown> {
  const prototype: unknown = isRecord(value) && Object.getPrototypeOf(value);
  // Not a comparison with Object.prototype, of which Jest has two.
  return prototype === null || (isRecord(prototype) && Object.getPrototypeOf(prototype) === null);
}
