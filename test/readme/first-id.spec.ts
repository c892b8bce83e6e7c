import { expect, it } from '@jest/globals';
import { serve } from '../support/nest-app.js';
import { AppModule } from './first-id.js';

it("creates, decodes and refuses IDs as the README's first example says", async () => {
  const { http } = await serve({ imports: [AppModule] });
  const { id } = (await http.post('/orders').expect(201)).body;
  expect(id).toMatch(/^\d{19}$/);
  expect((await http.get(`/orders/${id}`).expect(200)).body).toMatchObject({ id, node: 1 });
  await http.get('/orders/007').expect(400);
});
