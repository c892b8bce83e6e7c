import type { RedisClient } from './redis-client.js';

/** Both libraries emit `ready` for each new connection. A pool or a stand-in may have no events. */
type Emitter = Partial<Record<'on' | 'off', (event: 'ready', listener: () => void) => unknown>>;

/** Node warns of more than ten listeners, so all the generators on a client share one. */
const watches = new WeakMap<RedisClient, { listeners: Set<() => void>; tell: () => void }>();

/** Calls `listener` whenever the application's client has connected again. Returns how to stop. */
export function watchReconnects(client: RedisClient & Emitter, listener: () => void): () => void {
  if (!watches.has(client)) {
    const listeners = new Set<() => void>();
    watches.set(client, { listeners, tell: () => listeners.forEach((each) => each()) });
  }
  const { listeners, tell } = watches.get(client)!;
  if (listeners.size === 0) client.on?.('ready', tell);
  listeners.add(listener);
  return () => {
    listeners.delete(listener);
    if (listeners.size === 0) client.off?.('ready', tell);
  };
}
