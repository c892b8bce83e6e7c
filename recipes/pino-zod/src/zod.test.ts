import assert from 'node:assert/strict';
import { after, it } from 'node:test';
import { NestFactory } from '@nestjs/core';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import {
  layouts,
  PublicIdModule,
  SnowflakeModule,
  snowflakeOpenApi,
  snowflakeSchema,
} from 'nestjs-snowflake-id';
import { z } from 'zod';
import { LinesController, OrderId, received } from './lines.controller.js';
import { zodId } from './zod-id.js';

const app = await NestFactory.create(
  {
    module: class AppModule {},
    imports: [
      SnowflakeModule.forRoot({ node: 7 }),
      PublicIdModule.forRoot({ ids: [OrderId], keys: '5c1f0e7ab39d48c2a6e4d07f91b8c353' }),
    ],
    controllers: [LinesController],
  },
  { logger: ['error'] },
);
after(() => app.close());
const document = SwaggerModule.createDocument(app, new DocumentBuilder().build());
const { paths } = JSON.parse(JSON.stringify(document));
await app.listen(0, '127.0.0.1');
const url = `${await app.getUrl()}/lines`;

const [productId, rawOrderId] = ['653247040368672769', '653247040368672771'];
const orderId = OrderId.encode(BigInt(rawOrderId));

async function post(line: object) {
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(line) });
  return { status: response.status, body: await response.json() };
}

void it('hands the handler exact IDs, and encodes the public one again', async () => {
  assert.deepEqual(await post({ productId, orderId }), { status: 201, body: { orderId } });
  assert.deepEqual(received, { productId, orderId: rawOrderId });
});

void it('tells the client which ID is wrong, and why', async () => {
  const cases: [object, RegExp][] = [
    [{ productId: Number(productId) }, /^productId: .*rounded .* keep the ID a string/],
    [{ productId: 'abc' }, /^productId: .*only the digits/],
    [{ productId: '9223372036854775808' }, /^productId: .*too large/],
    [{ productId: undefined }, /^productId: .*not a valid ID/],
    [{ productId: null }, /^productId: .*not a valid ID/],
    [{ orderId: rawOrderId }, /^orderId: .*a public ID that starts with "ord_"/],
    [{ orderId: undefined }, /^orderId: .*a public ID that starts with "ord_"/],
  ];
  for (const [wrong, reason] of cases) {
    const { status, body } = await post({ productId, orderId, ...wrong });
    assert.deepEqual([status, body.message.length], [400, 1]);
    assert.match(body.message[0], reason);
  }
});

void it('works in a list, and as an optional property', () => {
  const Filter = z.object({
    ids: zodId(OrderId).array(),
    after: zodId(snowflakeSchema()).optional(),
  });
  assert.deepEqual(Filter.parse({ ids: [orderId] }), { ids: [rawOrderId] });
});

void it('shows Swagger the pattern and an example of each ID, in a request and a response', () => {
  const { requestBody, responses } = paths['/lines'].post;
  const request = requestBody.content['application/json'].schema;
  assert.deepEqual(request.properties, { productId: snowflakeOpenApi(), orderId: OrderId.openApi });
  assert.deepEqual(request.required, ['productId', 'orderId']);
  const response = responses[201].content['application/json'].schema;
  assert.deepEqual(response.properties, { orderId: OrderId.openApi });
  assert.deepEqual(paths['/lines/{id}'].get.parameters[0].schema, snowflakeOpenApi());
});

void it("shows Swagger the range pipe's from and to, with examples that the route accepts", async () => {
  const [from, to] = ['2026-03-01', '2026-04-01'];
  const byName = (a: { name: string }, b: { name: string }) => a.name.localeCompare(b.name);
  assert.deepEqual(paths['/lines'].get.parameters.sort(byName), [
    { name: 'from', in: 'query', required: false, schema: { type: 'string', example: from } },
    { name: 'to', in: 'query', required: false, schema: { type: 'string', example: to } },
  ]);
  const response = await fetch(`${url}?from=${from}&to=${to}`);
  assert.deepEqual(await response.json(), { ...layouts.twitter.range(from, to) });
});
