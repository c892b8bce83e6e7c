import { optionsFromSettings } from '../../options/from-settings.js';
import { SnowflakeConfigError } from '../../errors.js';
import type { GeneratorOptions } from '../../options/generator-options.js';
import { show } from '../../show.js';

/**
 * Reads `SNOWFLAKE_LAYOUT`, `SNOWFLAKE_EPOCH`, `SNOWFLAKE_TICK_MS`, `SNOWFLAKE_NODE`,
 * `SNOWFLAKE_NAMESPACE`, `SNOWFLAKE_LEASE_MS` and `SNOWFLAKE_MAX_DRIFT_MS` from a `ConfigService`.
 * A setting that is absent or empty is left out of the result.
 *
 * @throws SnowflakeConfigError that lists every setting that is wrong.
 * @example
 * SnowflakeModule.forRootAsync({
 *   imports: [ConfigModule],
 *   inject: [ConfigService],
 *   useFactory: optionsFromConfig,
 * });
 */
export function optionsFromConfig(config: { get(key: string): unknown }): GeneratorOptions {
  if (typeof config?.get !== 'function') {
    throw new SnowflakeConfigError(
      `optionsFromConfig was given ${show(config)}, but needs a ConfigService. Put inject: [ConfigService] beside useFactory.`,
    );
  }
  return optionsFromSettings((name) => ({ name, value: config.get(name) }));
}
