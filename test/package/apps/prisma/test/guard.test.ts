import assert from 'node:assert/strict';
import { it } from 'node:test';
import { Controller, Get, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { createGenerator, definePublicId, PublicIdModule } from 'nestjs-snowflake-id';
import { withSnowflakeIds } from 'nestjs-snowflake-id/prisma';
import { fields, plain } from './client.js';

@Controller()
class Page {
  @Get() show() {
    return { data: { id: '1541815603606036480' } };
  }
}

const ids = [definePublicId({ prefix: 'ord' })];
const keys = '0123456789abcdef0123456789abcdef';

@Module({ imports: [PublicIdModule.forRoot({ ids, keys })], controllers: [Page] })
class AppModule {}

await it("lets no ID in a user's Json field fail a response", async (test) => {
  const app = await NestFactory.create(AppModule, { logger: false });
  test.after(() => app.close());
  await app.listen(0, '127.0.0.1');
  const page = async () => (await fetch(await app.getUrl())).json();
  assert.equal((await page()).statusCode, 500);
  withSnowflakeIds(plain, await createGenerator({ node: 7 }), fields);
  assert.deepEqual(await page(), { data: { id: '[hidden]' } });
});
