import { ConfigurableModuleBuilder, type DynamicModule, type Provider } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { SnowflakeConfigError, SnowflakeError } from '../errors.js';
import { SOURCES } from '../options/option-names.js';
import type { GeneratorOptions } from '../options/generator-options.js';
import { isRecord } from '../problems.js';
import { show } from '../show.js';
import { EventHub } from './event-hub.js';
import { DEFAULT_NAME, readName, tokenOf } from './generator-name.js';
import type { RegistrationOptions } from './snowflake.options.js';
import { SnowflakeService } from './snowflake.service.js';
import { getSnowflakeToken } from './snowflake.token.js';
import { Registration, Starter } from './starter.js';

const OPTIONS = Symbol('SnowflakeOptions');

export const { ConfigurableModuleClass } = new ConfigurableModuleBuilder<GeneratorOptions>({
  optionsInjectionToken: OPTIONS,
  // Under Nest's deep-hash module IDs, options that differ only in a store would be one module.
  alwaysTransient: true,
})
  .setClassMethodName('forRoot')
  .setFactoryMethodName('createSnowflakeOptions')
  .setExtras<RegistrationOptions>({ name: undefined, isGlobal: undefined }, withService)
  .build();

function withService(definition: DynamicModule, extras: RegistrationOptions): DynamicModule {
  const { isGlobal = true } = extras;
  if (typeof isGlobal !== 'boolean') {
    throw new SnowflakeConfigError(`isGlobal is ${show(isGlobal)}, but must be true or false.`);
  }
  const name = readName(extras.name);
  const token = getSnowflakeToken(name);
  const providers: Provider[] = [
    ...definition.providers!.map((provider) => deferOptions(provider, extras)),
    Starter,
    { provide: Registration, useValue: new Registration(name) },
    {
      provide: token,
      inject: [Registration, OPTIONS, Starter, ModuleRef],
      useFactory: startService,
    },
  ];
  if (name === DEFAULT_NAME) providers.push({ provide: tokenOf(name), useExisting: token });
  return { ...definition, global: isGlobal, providers, exports: [token] };
}

/** Provides a function for the options, so that a test can do without the user's factory. */
function deferOptions(provider: Provider, given: object): Provider {
  if (!('provide' in provider) || provider.provide !== OPTIONS) return provider;
  if ('useValue' in provider) {
    // The builder's copy of the options has lost the symbol that names their settings.
    const options = { ...provider.useValue, [SOURCES]: Reflect.get(given, SOURCES) };
    return { ...provider, useValue: () => options };
  }
  if (!('useFactory' in provider)) return provider;
  return {
    ...provider,
    useFactory:
      (...injected: unknown[]) =>
      () =>
        provider.useFactory(...injected),
  };
}

async function startService(
  registration: Registration,
  load: () => unknown,
  starter: Starter,
  moduleRef: ModuleRef,
): Promise<SnowflakeService> {
  const { name } = registration;
  const events = new EventHub(name);
  const loadOptions = async (): Promise<unknown> => refuseExtras(await load());
  try {
    const started = await starter.start({ registration, loadOptions, events });
    return new SnowflakeService({ ...started, name, events, moduleRef });
  } catch (error) {
    throw error instanceof SnowflakeError && name !== DEFAULT_NAME ? naming(name, error) : error;
  }
}

function refuseExtras(options: unknown): unknown {
  const extras = ['name', 'isGlobal'].filter((key) => isRecord(options) && key in options);
  if (extras.length === 0) return options;
  throw new SnowflakeConfigError(
    `The options factory returned ${extras.join(' and ')}, which Nest must know before any factory runs. Write forRootAsync({ ${extras.join(', ')}, useFactory }).`,
  );
}

/** Nest prints the stack, so the name goes there as well as into the message. */
function naming(name: string, error: SnowflakeError): SnowflakeError {
  const message = `Generator ${show(name)}: ${error.message}`;
  error.stack = error.stack?.replace(error.message, () => message);
  error.message = message;
  return error;
}
