import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { status } from '@grpc/grpc-js';
import { NestFactory } from '@nestjs/core';
import { SnowflakeService } from 'nestjs-snowflake-id';
import { AppModule } from '../src/app.module.js';
import { CUSTOMER, openDesk, request } from './desk.js';

process.env.SNOWFLAKE_NAMESPACE = 'desk';
process.env.SNOWFLAKE_NODE = 'datacenter=3';

const desk = await openDesk(() => NestFactory.create(AppModule, { logger: ['error'] }));
after(() => desk.close());

void test('issues IDs on a node that it leased within its configured datacenter', async () => {
  const { body: ticket } = await desk.http('/tickets', request);
  const { body: origin } = await desk.http(`/tickets/${ticket.id}/origin`);
  assert.equal(origin.node >> 5, 3);

  const { rows } = await desk.db.query(
    `SELECT name FROM snowflake_nodes WHERE scope = 'nodes:0:desk'`,
  );
  assert.deepEqual(rows, [{ name: String(origin.node) }]);

  const { body: ready } = await desk.http('/ready');
  assert.equal(ready.info.ids.status, 'up');
  assert.equal(ready.info.ids.lease.state, 'held');
});

void test('keeps every digit from the request to the database and back', async () => {
  const { body: ticket } = await desk.http('/tickets', request);
  assert.deepEqual(await desk.http(`/tickets/${ticket.id}`), {
    status: 200,
    body: { id: ticket.id, ...request },
  });
  const { rows } = await desk.db.query(
    'SELECT "customerId"::text, pg_typeof(id)::text AS key FROM ticket WHERE id = $1',
    [ticket.id],
  );
  assert.deepEqual(rows, [{ customerId: CUSTOMER, key: 'bigint' }]);
});

void test('fills the keys of a plain object and of its cascaded rows', async () => {
  const { body: first } = await desk.http('/tickets/import', request);
  const { body: second } = await desk.http('/tickets/import', request);
  assert.match(first.notes[0].id, /^\d{19}$/);
  const { body: stored } = await desk.http(`/tickets?ids=${second.id},${first.id}`);
  assert.deepEqual(stored, [first, second]);
});

void test('answers a bad ID in a body, a path or a query with a 400 and the reason', async () => {
  const refusals = [
    [await desk.http('/tickets', `{"customerId":${CUSTOMER},"subject":"x"}`), /rounded/],
    [await desk.http('/tickets/007'), /leading zero/],
    [await desk.http('/tickets/007/origin'), /leading zero/],
    [await desk.http('/tickets?ids=1,9223372036854775808'), /ids\[1\]/],
  ] satisfies [unknown, RegExp][];
  for (const [response, reason] of refusals) {
    assert.equal(response.status, 400);
    assert.match(String(response.body.message), reason);
  }
});

void test('describes each ID to Swagger as a string, and hides the one that it makes', async () => {
  const { paths, components } = (await desk.http('/api-json')).body;
  for (const schema of [
    components.schemas.OpenTicketDto.properties.customerId,
    paths['/tickets/{id}'].get.parameters[0].schema,
    paths['/tickets/{id}/origin'].get.parameters[0].schema,
    paths['/tickets'].get.parameters[0].schema.items,
  ]) {
    assert.equal(schema.type, 'string');
    assert.match(schema.example, new RegExp(schema.pattern));
    assert.doesNotMatch('007', new RegExp(schema.pattern));
  }
  assert.deepEqual(paths['/tickets'].post.parameters, []);
});

void test('reads an integer literal exactly in GraphQL, and refuses a rounded variable', async () => {
  const { data } = await desk.graphql(
    `mutation { open(input: { customerId: ${CUSTOMER}, subject: "No tea" }) { id } }`,
  );
  assert.deepEqual(await desk.graphql(`{ ticket(id: ${data.open.id}) { id customerId } }`), {
    data: { ticket: { id: data.open.id, customerId: CUSTOMER } },
  });

  const query = 'query ($id: Snowflake!) { ticket(id: $id) { id } }';
  const { body } = await desk.http(
    '/graphql',
    `{"query":"${query}","variables":{"id":${CUSTOMER}}}`,
  );
  assert.match(body.errors[0].message, /rounded/);
});

void test('issues and reads IDs over TCP, and tells the caller why one is bad', async () => {
  const { id } = await desk.tcp('tickets.open', request);
  assert.deepEqual(await desk.tcp('tickets.find', { id }), { id, ...request });

  const refusal = { statusCode: 400, message: /leading zero/ };
  await assert.rejects(desk.tcp('tickets.find', { id: '007' }), refusal);
  await assert.rejects(desk.tcp('tickets.open', { ...request, customerId: '007' }), refusal);
});

void test('keeps an int64 exact over gRPC, and refuses a negative one', async () => {
  const { id } = await desk.grpc('open', request);
  assert.deepEqual(await desk.grpc('find', { id }), { id, ...request });

  const refusal = { code: status.INVALID_ARGUMENT, details: /negative/ };
  await assert.rejects(desk.grpc('find', { id: '-1' }), refusal);
  await assert.rejects(desk.grpc('open', { ...request, customerId: '-1' }), refusal);
});

void test('gives its node back before the database connection closes', async () => {
  const events: string[] = [];
  desk.app.get(SnowflakeService).events$.subscribe(({ type }) => events.push(type));
  await desk.app.close();
  assert.equal(events.at(-1), 'lease-released');
});
