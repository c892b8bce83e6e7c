import type { OrdersService } from './orders/orders.service.js';
import { OrderId } from './public/public-order.js';
import { hasLastingSecret } from './public/public-orders.module.js';
import { hasTimestamp } from './reports/reports.module.js';

const DAY_MS = 24 * 3600 * 1000;

/** Creates an order if there is none, so that each request can be pasted as it stands. */
export async function requestsToTry(url: string, orders: OrdersService): Promise<string> {
  const [oldest] = (await orders.list({ limit: 1 })).orders;
  const { id } = oldest ?? (await orders.create({ item: 'Green tea', quantity: 1 }));
  // The end is left open, because timestamps can be ahead of the clock.
  const period = `from=${new Date(Date.now() - DAY_MS).toJSON().slice(0, 10)}`;
  const report = hasTimestamp(process.env)
    ? `curl '${url}/reports/orders?${period}'`
    : '# /reports is off: the layout has no timestamp.';
  const publicOrder = hasLastingSecret(process.env)
    ? `curl ${url}/public/orders/${OrderId.encode(id)}`
    : '# /public is off: set PUBLIC_ID_KEYS to a secret from "node dist/esm/cli/main.js public-id key".';
  return `
Listening on ${url}, with Swagger UI at ${url}/docs. Try:

  curl ${url}/orders -H 'content-type: application/json' -d '{"item":"Coffee","quantity":2}'
  curl ${url}/orders/${id}
  curl ${url}/orders/${id}/parts
  curl '${url}/orders?after=${id}&limit=10'
  curl '${url}/orders?${period}'
  ${report}
  ${publicOrder}
  curl ${url}/health
`;
}
