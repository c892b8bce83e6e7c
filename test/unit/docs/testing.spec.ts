import { expect, it } from '@jest/globals';
import {
  createTestSnowflakeService,
  ManualClock,
  SnowflakeTestingModule,
} from 'nestjs-snowflake-id/testing';
import { Order } from '../../servers/typeorm/guide/order.entity.js';
import { serve } from '../../support/nest-app.js';
import { OrdersController } from './readme/orders.controller.js';

it('gives the rows of a mock repository their IDs', async () => {
  const snowflake = createTestSnowflakeService();
  const repository = {
    save: async (row: Partial<Order>) => snowflake.assignIds(Object.assign(new Order(), row)),
  };

  expect((await repository.save({ item: 'tea' })).id).toBe('2006515713438646272');
  expect((await repository.save({ item: 'jam' })).id).toBe('2006515713438646273');
});

it("serves the README's controller with the testing module, and answers 503 as the page says", async () => {
  const clock = new ManualClock('2026-01-01');
  const { http } = await serve({
    imports: [SnowflakeTestingModule.forRoot({ clock, maxDriftMs: 0 })],
    controllers: [OrdersController],
  });
  await http.post('/orders').expect(201, { id: '2006515713438646272' });
  clock.advance(-60_000);
  await http.post('/orders').expect(503);
});
