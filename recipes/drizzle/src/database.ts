import { Logger, type Provider } from '@nestjs/common';
import { drizzle } from 'drizzle-orm/node-postgres';
import { Pool } from 'pg';
import * as schema from './schema.js';

function createDatabase() {
  const pool = new Pool({ connectionString: process.env.DATABASE_URL });
  pool.on('connect', (client) => client.on('error', (error) => Logger.warn(error.message)));
  pool.on('error', () => {}); // The line above has logged it.
  return drizzle(pool, { schema });
}

export type Database = ReturnType<typeof createDatabase>;

export const databaseProvider: Provider = { provide: 'DATABASE', useFactory: createDatabase };
