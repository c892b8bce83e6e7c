import { Module, type DynamicModule } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { getDataSourceToken } from '@nestjs/typeorm';
import type { DataSource, DataSourceOptions } from 'typeorm';
import { requireGenerator } from '../../nest/generator-name.js';
import type { SnowflakeService } from '../../nest/snowflake.service.js';
import { readOptions, unchecked } from '../../read-options.js';
import { SnowflakeSubscriber } from './snowflake.subscriber.js';

/** What `SnowflakeTypeOrmModule.register` takes. */
export interface SnowflakeTypeOrmOptions {
  /** The data source, as `TypeOrmModule.forFeature` takes it. Default: the unnamed one. */
  dataSource?: string | DataSource | DataSourceOptions;
}

/**
 * Fills each `@SnowflakeId()` and `@SnowflakePrimaryColumn()` column that has no value when its row
 * is inserted.
 *
 * @example
 * @Module({
 *   imports: [
 *     SnowflakeModule.forRoot({ node: 1 }),
 *     TypeOrmModule.forRoot({ type: 'postgres', url, autoLoadEntities: true }),
 *     SnowflakeTypeOrmModule.register(),
 *   ],
 * })
 * class AppModule {}
 */
@Module({})
export class SnowflakeTypeOrmModule {
  /**
   * Import it once for each data source.
   *
   * @throws SnowflakeConfigError for an unknown option. The application fails to start with one if
   * a column type, transformer or driver setting would change IDs, if a marked property is not a
   * column, or if its generator is not registered.
   */
  static register(options: SnowflakeTypeOrmOptions = {}): DynamicModule {
    readOptions('SnowflakeTypeOrmModule.register()', options, unchecked('dataSource'));
    return {
      module: SnowflakeTypeOrmModule,
      providers: [
        {
          provide: SnowflakeSubscriber,
          inject: [getDataSourceToken(options.dataSource), ModuleRef],
          // Not a lifecycle hook, since another module's onModuleInit may run first and insert.
          useFactory: (dataSource: DataSource, moduleRef: ModuleRef) =>
            SnowflakeSubscriber.attach(dataSource, (name, user) =>
              requireGenerator<SnowflakeService>(moduleRef, name, user),
            ),
        },
      ],
    };
  }
}
