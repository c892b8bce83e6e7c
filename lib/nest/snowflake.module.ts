import { Module, type DynamicModule } from '@nestjs/common';
import type { AnyLayout } from '../layout/layout.js';
import type { LayoutName } from '../layout/presets.js';
import { Problems } from '../problems.js';
import { ConfigurableModuleClass } from './snowflake.module-definition.js';
import type { SnowflakeModuleAsyncOptions, SnowflakeModuleOptions } from './snowflake.options.js';

const FACTORIES = ['useFactory', 'useClass', 'useExisting'] as const;
const ASYNC_OPTIONS = [
  ...FACTORIES,
  'inject',
  'imports',
  'provideInjectionTokensFrom',
  'name',
  'isGlobal',
] satisfies (keyof SnowflakeModuleAsyncOptions)[];

/**
 * Provides a `SnowflakeService`, which is ready before any consumer's constructor runs. Start-up
 * fails with the errors of `createGenerator`.
 *
 * @example
 * @Module({ imports: [SnowflakeModule.forRoot({ node: 1 })] })
 * export class AppModule {}
 */
@Module({})
export class SnowflakeModule extends ConfigurableModuleClass {
  /**
   * Registers a generator. It needs a complete `node`, a `store`, or both.
   *
   * @example
   * SnowflakeModule.forRoot({ name: 'events', layout: 'sonyflake', node: 7 });
   */
  static override forRoot<const L extends LayoutName | AnyLayout = 'twitter'>(
    options: SnowflakeModuleOptions<L>,
  ): DynamicModule {
    return super.forRoot((options ?? {}) as SnowflakeModuleOptions);
  }

  /**
   * Registers a generator whose options come from other providers. `name` and `isGlobal` go beside
   * the factory, not in its result.
   *
   * @throws SnowflakeConfigError if an option is unknown, or there is not exactly one factory.
   * @example
   * SnowflakeModule.forRootAsync({
   *   inject: [DataSource],
   *   useFactory: (dataSource: DataSource) => ({ store: postgresStore(dataSource) }),
   * });
   */
  static override forRootAsync(options: SnowflakeModuleAsyncOptions): DynamicModule {
    const problems = new Problems();
    problems.unknownKeys('forRootAsync option', options ?? {}, ASYNC_OPTIONS);
    if (FACTORIES.filter((kind) => options?.[kind]).length !== 1) {
      problems.add(`forRootAsync needs exactly one of ${FACTORIES.join(', ')}.`);
    }
    problems.throwIfAny();
    return super.forRootAsync(options);
  }
}
