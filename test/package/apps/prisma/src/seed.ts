import 'dotenv/config';
import { createGenerator, optionsFromConfig } from 'nestjs-snowflake-id/core';
import { createDatabase } from './database.js';

async function seed() {
  const snowflake = await createGenerator(optionsFromConfig(process.env));
  const db = createDatabase(snowflake);
  await db.order.create({ data: { customer: 'Grace' } });
  await db.$disconnect();
  await snowflake.close();
}

void seed();
