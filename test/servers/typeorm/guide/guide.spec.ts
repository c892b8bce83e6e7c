import { readFileSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import { NestFactory } from '@nestjs/core';
import request from 'supertest';
import { DataSource } from 'typeorm';
import { startPostgres } from '../../../support/servers.js';
import { AppModule } from './app.module.js';

it("the TypeORM page's service saves a row, and finds it by its ID", async () => {
  const server = await startPostgres();
  Object.assign(process.env, { DATABASE_URL: server.url, SNOWFLAKE_STORE_URL: server.url });
  const app = await NestFactory.create(AppModule, { logger: false, abortOnError: false });
  try {
    const page = readFileSync('docs/typeorm.md', 'utf8');
    await app.get(DataSource).query(/```sql\n(.*?)```/s.exec(page)[1]);
    await app.listen(0, '127.0.0.1');
    const http = request(await app.getUrl());
    const { body } = await http.post('/orders').send({ item: 'tea' }).expect(201);
    expect(body).toEqual({ id: expect.stringMatching(/^\d{19}$/), item: 'tea', customerId: null });
    await http.get(`/orders/${body.id}`).expect(200, body);
    await http.get('/orders/12x').expect(400);
  } finally {
    await app.close();
    await server.stop();
  }
});
