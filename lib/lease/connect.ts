import { pinLayout } from './pin.js';
import { StoreLink } from './store-link.js';
import type { Terms } from './terms.js';

/** A link to a store in which the layout is pinned, as it must be before anything is reserved. */
export async function connect({
  store,
  namespace,
  structure,
  clock,
  emit,
  host,
}: Terms): Promise<StoreLink> {
  const link = new StoreLink(store, clock, host);
  await link.retry(() => pinLayout(link, namespace, structure));
  for (const warning of await link.warnings()) emit('store-unsafe', warning);
  return link;
}
