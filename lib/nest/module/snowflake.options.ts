import type { ConfigurableModuleAsyncOptions } from '@nestjs/common';
import type { GeneratorOptions } from '../../options/generator-options.js';
import type { AnyLayout } from '../../layout/layout.js';
import type { LayoutName } from '../../layout/presets.js';

/** How a generator is provided. Nest needs these before any factory runs. */
export interface RegistrationOptions {
  /** Registers a further generator, for `@InjectSnowflake(name)`. Default `'default'`. */
  name?: string;
  /** Whether every module can use the generator without importing it. Default `true`. */
  isGlobal?: boolean;
}

/** What `SnowflakeModule.forRoot` takes. */
export interface SnowflakeModuleOptions<L extends LayoutName | AnyLayout = LayoutName | AnyLayout>
  extends GeneratorOptions<L>, RegistrationOptions {}

/**
 * A class for `useClass` or `useExisting`.
 *
 * @example
 * class IdOptions implements SnowflakeOptionsFactory {
 *   createSnowflakeOptions(): GeneratorOptions {
 *     return { node: statefulSetOrdinal() };
 *   }
 * }
 */
export interface SnowflakeOptionsFactory {
  createSnowflakeOptions(): GeneratorOptions | Promise<GeneratorOptions>;
}

/** What `SnowflakeModule.forRootAsync` takes: one of `useFactory`, `useClass` and `useExisting`. */
export interface SnowflakeModuleAsyncOptions
  extends
    ConfigurableModuleAsyncOptions<GeneratorOptions, 'createSnowflakeOptions'>,
    RegistrationOptions {}
