import { ReflectMetadataProvider } from '@mikro-orm/decorators/legacy';
import { defineConfig } from '@mikro-orm/postgresql';
import { Country, Order } from './entities.js';

export default defineConfig({
  clientUrl: process.env.DATABASE_URL,
  entities: [Country, Order],
  metadataProvider: ReflectMetadataProvider,
  schemaGenerator: { skipTables: ['snowflake_nodes'], ignoreRoutines: true },
  processOnCreateHooksEarly: false, // Or an upsert of a new entity can replace a stored key.
});
