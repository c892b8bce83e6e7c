import assert from 'node:assert/strict';
import { it } from 'node:test';
import { Controller, Get, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { createGenerator, definePublicId, PublicIdModule } from 'nestjs-snowflake-id';
import { withSnowflakeIds } from 'nestjs-snowflake-id/prisma-8';
import contract from '../src/contract.json' with { type: 'json' };

@Controller()
class Page {
  @Get() show() {
    return { item: { id: '1541815603606036480' } };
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
  contract.domain.namespaces.public.models.Line.fields.item.type.codecId = 'pg/jsonb@1';
  withSnowflakeIds({ contract }, await createGenerator({ node: 7 }));
  assert.deepEqual(await page(), { item: { id: '[hidden]' } });
});
