import type { OrdersService } from './orders/orders.service.js';

const DAY_MS = 24 * 3600 * 1000;

/** Creates an order if there is none, so that each request can be pasted as it stands. */
export async function requestsToTry(url: string, orders: OrdersService): Promise<string> {
  const [oldest] = (await orders.list({ limit: 1 })).orders;
  const { id } = oldest ?? (await orders.create({ item: 'Green tea', quantity: 1 }));
  const day = (days: number): string => new Date(Date.now() + days * DAY_MS).toJSON().slice(0, 10);
  return `
Listening on ${url}, with Swagger UI at ${url}/docs. Try:

  curl ${url}/orders -H 'content-type: application/json' -d '{"item":"Coffee","quantity":2}'
  curl ${url}/orders/${id}
  curl ${url}/orders/${id}/parts
  curl '${url}/orders?after=${id}&limit=10'
  curl '${url}/orders?from=${day(-1)}&to=${day(1)}'
  curl ${url}/health
`;
}
