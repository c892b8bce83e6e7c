import {
  ConfigurableModuleBuilder,
  Module,
  type DynamicModule,
  type Provider,
  type Type,
} from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { SnowflakeConfigError, SnowflakeError } from '../../errors.js';
import type { AnyLayout } from '../../layout/layout.js';
import type { LayoutName } from '../../layout/presets.js';
import { isRecord } from '../../problems.js';
import { readFlag, readOptions, unchecked } from '../../read-options.js';
import { show } from '../../show.js';
import { DEFAULT_NAME, findGenerator, readName, tokenOf } from '../generator-name.js';
import { getSnowflakeToken, SnowflakeService } from '../snowflake.service.js';
import { EventHub } from './event-hub.js';
import {
  GENERATOR_FACTORY,
  GENERATOR_NAME,
  GeneratorFactory,
  OPTIONS_LOADER,
  type OptionsLoader,
} from './generator.factory.js';
import { markServiceAsProvided, unprovidedServices } from './other-copies.js';
import type {
  SnowflakeModuleAsyncOptions,
  SnowflakeModuleOptions,
  SnowflakeOptionsFactory,
} from './snowflake.options.js';

// The options are provided as a function, so that the testing module can skip the application's
// factory.
const { ConfigurableModuleClass: OptionsModule } = new ConfigurableModuleBuilder<OptionsLoader>({
  optionsInjectionToken: OPTIONS_LOADER,
  // With deep-hash module IDs, Nest would merge two registrations that differ only in their store.
  alwaysTransient: true,
}).build();

const ASYNC_RULES = {
  useFactory(useFactory: unknown, _: string, { useClass, useExisting }: Record<string, unknown>) {
    if ([useFactory, useClass, useExisting].filter(Boolean).length === 1) return;
    throw new SnowflakeConfigError(
      'forRootAsync needs exactly one of useFactory, useClass, useExisting.',
    );
  },
  ...unchecked('useClass', 'useExisting', 'inject', 'imports', 'provideInjectionTokensFrom'),
  name: readName,
  isGlobal: readFlag,
};

/**
 * Provides a `SnowflakeService`, which is ready before any consumer's constructor runs. Start-up
 * fails with the errors of `createGenerator`.
 *
 * @example
 * @Module({ imports: [SnowflakeModule.forRoot({ node: 1 })] })
 * export class AppModule {}
 */
@Module({})
export class SnowflakeModule {
  /**
   * Registers a generator. It needs a complete `node`, a `store`, or both.
   *
   * @example
   * SnowflakeModule.forRoot({ name: 'events', layout: 'sonyflake', node: 7 });
   */
  static forRoot<const L extends LayoutName | AnyLayout = 'twitter'>(
    options: SnowflakeModuleOptions<L>,
  ): DynamicModule {
    const { name, isGlobal, ...generator } = (options ?? {}) as SnowflakeModuleOptions;
    return register(this, { name, isGlobal, useFactory: () => generator });
  }

  /**
   * Registers a generator whose options come from other providers. `name` and `isGlobal` go beside
   * the factory, not in its result.
   *
   * @throws SnowflakeConfigError if an option is unknown, or there is not exactly one factory.
   * @example
   * SnowflakeModule.forRootAsync({ inject: [ConfigService], useFactory: optionsFromConfig });
   */
  static forRootAsync(options: SnowflakeModuleAsyncOptions): DynamicModule {
    readOptions('forRootAsync', options, ASYNC_RULES);
    return register(this, options);
  }
}

function register(module: Type, options: SnowflakeModuleAsyncOptions): DynamicModule {
  const { imports = [], useClass } = options;
  const isGlobal = readFlag(options.isGlobal, 'isGlobal') ?? true;
  const name = readName(options.name);
  const token = getSnowflakeToken(name);
  const providers: Provider[] = [
    ...optionsProviders(options),
    { provide: GENERATOR_NAME, useValue: name },
    { provide: GENERATOR_FACTORY, useClass: GeneratorFactory },
    {
      provide: token,
      inject: [GENERATOR_NAME, OPTIONS_LOADER, GENERATOR_FACTORY, ModuleRef],
      useFactory: createService,
    },
  ];
  if (useClass) providers.push(useClass);
  const registration = { module, global: isGlobal, imports };
  if (name !== DEFAULT_NAME) return { ...registration, providers, exports: [token] };

  markServiceAsProvided();
  const alias = (provide: symbol | Type): Provider => ({ provide, useExisting: token });
  // Nest reads these when the application starts. By then, every copy of the package is loaded.
  return {
    ...registration,
    get providers() {
      return [...providers, alias(tokenOf(name)), ...unprovidedServices().map(alias)];
    },
    get exports() {
      return [token, ...unprovidedServices()];
    },
  };
}

function optionsProviders(options: SnowflakeModuleAsyncOptions): Provider[] {
  const factoryClass = options.useExisting || options.useClass;
  const factory: Function =
    options.useFactory ||
    ((instance: SnowflakeOptionsFactory) => instance.createSnowflakeOptions());
  return OptionsModule.registerAsync({
    inject: factoryClass ? [factoryClass] : options.inject,
    provideInjectionTokensFrom: options.provideInjectionTokensFrom,
    useFactory:
      (...injected: unknown[]) =>
      async () =>
        refuseRegistrationOptions(await factory(...injected)),
  }).providers!;
}

function refuseRegistrationOptions(options: unknown): unknown {
  const extras = ['name', 'isGlobal'].filter((key) => isRecord(options) && key in options);
  if (extras.length === 0) return options;
  throw new SnowflakeConfigError(
    `The options factory returned ${extras.join(' and ')}, which Nest must know before any factory runs. Write forRootAsync({ ${extras.join(', ')}, useFactory }).`,
  );
}

async function createService(
  name: string,
  load: OptionsLoader,
  factory: GeneratorFactory,
  moduleRef: ModuleRef,
): Promise<SnowflakeService> {
  const events = new EventHub(name);
  try {
    const generator = await factory.create(name, load, events);
    return new SnowflakeService({
      generator,
      name,
      events,
      find: (other) => findGenerator(moduleRef, other),
    });
  } catch (error) {
    if (error instanceof SnowflakeError && name !== DEFAULT_NAME) {
      // Nest prints the stack, so the name goes there as well as into the message.
      const message = `Generator ${show(name)}: ${error.message}`;
      error.stack = error.stack?.replace(error.message, () => message);
      error.message = message;
    }
    throw error;
  }
}
