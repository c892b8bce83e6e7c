import type { ConfigService } from '@nestjs/config';
import type { TypeOrmModuleOptions } from '@nestjs/typeorm';
import { DataSource, MigrationExecutor, type DataSourceOptions } from 'typeorm';
import { CreateOrders1767225600000 } from './create-orders.migration.js';

export async function databaseOptions(config: ConfigService): Promise<TypeOrmModuleOptions> {
  const url = config.get<string>('DATABASE_URL');
  const server = url ? { url } : await (await import('./embedded.js')).startEmbeddedPostgres();
  return {
    type: 'postgres',
    ...server,
    autoLoadEntities: true,
    migrations: [CreateOrders1767225600000],
  };
}

/** `migrationsRun` and `synchronize` take no lock, so copies that start together would collide. */
export async function connectAndMigrate(options?: DataSourceOptions): Promise<DataSource> {
  const dataSource = await new DataSource(options!).initialize();
  try {
    await dataSource.transaction(async (manager) => {
      await manager.query(`SELECT pg_advisory_xact_lock(hashtext('migrations'))`);
      await new MigrationExecutor(dataSource, manager.queryRunner).executePendingMigrations();
    });
    return dataSource;
  } catch (error) {
    await dataSource.destroy();
    throw error;
  }
}
