import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { status } from '@grpc/grpc-js';
import { Test } from '@nestjs/testing';
import { ManualClock, SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { AppModule } from '../src/app.module.js';
import { openDesk, request } from './desk.js';

process.env.SNOWFLAKE_MAX_DRIFT_MS = '0';

const clock = new ManualClock('2026-01-01T00:00:00Z');
const desk = await openDesk(async () => {
  const builder = Test.createTestingModule({ imports: [AppModule] });
  const moduleRef = await SnowflakeTestingModule.override(builder, { clock }).compile();
  return moduleRef.createNestApplication({ logger: false });
});
after(() => desk.close());

void test('gives the same IDs on every run, and never touches the store', async () => {
  assert.equal((await desk.http('/tickets', request)).body.id, '2006515713438646272');
  assert.equal((await desk.http('/tickets/import', request)).body.id, '2006515713438646273');
  const { rows } = await desk.db.query(`SELECT to_regclass('snowflake_nodes') AS store`);
  assert.deepEqual(rows, [{ store: null }]);
});

void test('is unavailable on each protocol while its clock is behind, and then recovers', async () => {
  clock.advance(-60_000);
  const message = 'No ID can be issued at the moment.';
  assert.deepEqual(await desk.http('/tickets', request), {
    status: 503,
    body: { statusCode: 503, error: 'Service Unavailable', message },
  });
  await assert.rejects(desk.tcp('tickets.open', request), { statusCode: 503, message });
  await assert.rejects(desk.grpc('open', request), { code: status.UNAVAILABLE, details: message });
  const ready = await desk.http('/ready');
  assert.equal(ready.status, 503);
  assert.equal(ready.body.error.ids.clockBehindMs, 60_000);

  clock.advance(60_000);
  assert.equal((await desk.http('/ready')).status, 200);
  assert.equal((await desk.http('/tickets', request)).status, 201);
});
