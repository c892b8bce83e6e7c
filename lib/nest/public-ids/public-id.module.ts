import {
  Module,
  type DynamicModule,
  type FactoryProvider,
  type ModuleMetadata,
  type OnApplicationShutdown,
  type OnModuleInit,
} from '@nestjs/common';
import { ApplicationConfig, ModulesContainer } from '@nestjs/core';
import { SnowflakeConfigError } from '../../errors.js';
import { isRecord } from '../../problems.js';
import { keyRingOf, type PublicIdType } from '../../public-id/define-public-id.js';
import type { KeyRing } from '../../public-id/key-ring.js';
import { readKeys, type Key, type PublicIdKeys } from '../../public-id/keys.js';
import { readOptions, unchecked } from '../../read-options.js';
import { readGuardOptions, type GuardOptions, type NoRawIdsOptions } from './guard-options.js';
import { PublicIdGuard } from './public-id.guard.js';

/** What `PublicIdModule.forRoot` takes. */
export interface PublicIdModuleOptions {
  /** Every type that gets these keys. */
  ids: readonly PublicIdType[];
  keys: PublicIdKeys;
  /**
   * The guard that keeps raw IDs out of the application's responses: its options, or `false` to
   * turn it off. Default: on.
   */
  guard?: boolean | NoRawIdsOptions;
}

/** What `PublicIdModule.forRootAsync` takes. */
export interface PublicIdModuleAsyncOptions
  extends
    Pick<ModuleMetadata, 'imports'>,
    Pick<FactoryProvider, 'inject'>,
    Pick<PublicIdModuleOptions, 'guard'> {
  /** Every type that gets these keys. */
  ids: readonly PublicIdType[];
  useFactory: FactoryProvider<{ keys: PublicIdKeys }>['useFactory'];
}

/** The token of a `KeySource`, which the testing module replaces. */
export const KEY_SOURCE = Symbol.for('nestjs-snowflake-id.key-source');

/** Returns the keys. `load` runs the application's factory. */
export type KeySource = (load: () => Promise<unknown>) => Promise<unknown>;

/**
 * Gives types of public ID their keys, which are checked at start-up and ready from `onModuleInit`
 * on. Applications that run in one process at the same time must give a type the same keys.
 *
 * It also guards every response: a raw ID in a property such as `id` or `orderId` gives a 500.
 *
 * @example
 * PublicIdModule.forRootAsync({
 *   ids: [OrderId, UserId],
 *   inject: [ConfigService],
 *   useFactory: (config: ConfigService) => ({ keys: config.getOrThrow('PUBLIC_ID_KEYS') }),
 * });
 */
@Module({})
export class PublicIdModule {
  /** @throws SnowflakeConfigError if an option is unknown, or `ids` is not a list of types. */
  static forRoot(options: PublicIdModuleOptions): DynamicModule {
    const rules = { ids: readRings, guard: readGuard, ...unchecked('keys') };
    const { ids, guard } = readOptions('PublicIdModule.forRoot', options, rules);
    const useFactory = (): { keys: PublicIdKeys } => ({ keys: options.keys });
    return { module: this, ...register(ids, guard, { useFactory }) };
  }

  /** @throws SnowflakeConfigError as `forRoot` does, or if there is no `useFactory`. */
  static forRootAsync(options: PublicIdModuleAsyncOptions): DynamicModule {
    const rules = {
      ids: readRings,
      guard: readGuard,
      ...unchecked('useFactory', 'inject', 'imports'),
    };
    const { ids, guard } = readOptions('PublicIdModule.forRootAsync', options, rules);
    if (typeof options.useFactory !== 'function') {
      throw new SnowflakeConfigError('PublicIdModule.forRootAsync needs a useFactory.');
    }
    return { module: this, ...register(ids, guard, options) };
  }
}

// No provider has the keys as its value, because a dump of Nest's container or graph would show them.
function register(
  rings: readonly KeyRing[],
  guard: GuardOptions | false | undefined,
  { imports = [], inject = [], useFactory }: Omit<PublicIdModuleAsyncOptions, 'ids'>,
): Omit<DynamicModule, 'module'> {
  const source: KeySource = (load) => load();
  const holder: FactoryProvider = {
    // With deep-hash module IDs, Nest would merge two registrations if this name were the same.
    provide: `PublicIdKeys:${rings.map(({ prefix }) => prefix).join()}`,
    inject: [KEY_SOURCE, ...inject],
    async useFactory(read: KeySource, ...injected: unknown[]) {
      const given = await read(async () => keysIn(await useFactory(...injected)));
      return keyHolder(rings, readKeys('the keys of PublicIdModule', given));
    },
  };
  const keySource = { provide: KEY_SOURCE, useValue: source };
  return { imports, providers: [keySource, holder, guardProvider(rings, guard)] };
}

function guardProvider(
  rings: readonly KeyRing[],
  options: GuardOptions | false | undefined,
): FactoryProvider {
  return {
    provide: 'PublicIdGuard',
    inject: [ApplicationConfig, ModulesContainer],
    useFactory(config: ApplicationConfig, modules: ModulesContainer): void {
      PublicIdGuard.of(config, modules).add(rings, options);
    },
  };
}

/**
 * Gives the types their keys now, but locks them only while the application runs. A failed start
 * then does not block the next.
 */
function keyHolder(
  rings: readonly KeyRing[],
  keys: readonly Key[],
): OnModuleInit & OnApplicationShutdown {
  for (const ring of rings) ring.check(keys);
  for (const ring of rings) ring.use(keys);
  const holder = {
    onModuleInit(): void {
      for (const ring of rings) ring.check(keys);
      for (const ring of rings) ring.hold(keys, holder);
    },
    onApplicationShutdown(): void {
      for (const ring of rings) ring.release(holder);
    },
  };
  return holder;
}

function readRings(ids: unknown): KeyRing[] {
  if (!Array.isArray(ids) || ids.length === 0) {
    throw new SnowflakeConfigError(
      'PublicIdModule needs ids, which lists the results of definePublicId().',
    );
  }
  const rings = new Map<string, KeyRing>();
  for (const [i, type] of ids.entries()) {
    const ring = keyRingOf(`ids[${i}] of PublicIdModule`, type);
    if ((rings.get(ring.prefix) ?? ring) !== ring) {
      throw new SnowflakeConfigError(
        `Two types in the ids of PublicIdModule have the prefix "${ring.prefix}", so each would accept the other's IDs. Give each its own.`,
      );
    }
    rings.set(ring.prefix, ring);
  }
  return [...rings.values()];
}

function readGuard(guard: unknown): GuardOptions | false | undefined {
  if (guard === undefined || guard === false) return guard;
  return readGuardOptions('PublicIdModule guard', guard === true ? {} : guard);
}

function keysIn(result: unknown): unknown {
  if (isRecord(result) && Object.keys(result).every((name) => name === 'keys')) return result.keys;
  throw new SnowflakeConfigError(
    'The useFactory of PublicIdModule must return { keys } and nothing else. ids goes beside useFactory.',
  );
}
