import { ReflectMetadataProvider } from '@mikro-orm/decorators/legacy';
import { defineConfig } from '@mikro-orm/postgresql';
import { Country, Order } from './entities.js';
import { SnowflakeDriver } from './snowflake.driver.js';

export default defineConfig({
  clientUrl: process.env.DATABASE_URL,
  driver: SnowflakeDriver,
  entities: [Country, Order],
  metadataProvider: ReflectMetadataProvider,
  schemaGenerator: { skipTables: ['snowflake_nodes'], ignoreRoutines: true },
  processOnCreateHooksEarly: false, // Or an upsert looks for a new entity by its new key.
});
