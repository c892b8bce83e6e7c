import type { Problems } from '../problems.js';
import { checkStoreUrl, readAddress } from '../connect/address.js';
import { applicationFolders } from '../connect/drivers.js';
import { openAddress } from '../connect/open-store.js';
import type { NodeStore } from '../stores/node-store.js';
import { isUnset } from '../typed-text.js';
import { Fallbacks, type Given } from './fallbacks.js';
import type { Options } from './origins.js';

const START_TIMEOUT_MS = 30_000;

/** At most one of the two is set. */
export interface StoreChoice {
  readonly store?: NodeStore;
  readonly storeUrl?: string;
}

export function hasStoreOption(options: Options): boolean {
  return Boolean(options.store) || !isUnset(options.storeUrl);
}

export function readStore(options: Options, fallbacks: Fallbacks, problems: Problems): StoreChoice {
  const store = options.store as NodeStore | undefined;
  if (!store) {
    const consequence = 'the generator runs on its fixed node, and no store checks that node';
    return { storeUrl: fallbacks.read('SNOWFLAKE_STORE_URL', readStoreUrl, consequence) };
  }
  if (typeof store.read !== 'function' || typeof store.compareAndSet !== 'function') {
    problems.add(
      'store is not a NodeStore. Wrap the client, as in postgresStore(pool) or redisStore(client).',
    );
  }
  return { store };
}

/** An application's own client has retries of its own, so by default start-up does not wait for it. */
export function readStartTimeout(
  options: Options,
  { storeUrl }: StoreChoice,
  problems: Problems,
  warnings: string[],
): number {
  // A generator can always start without this setting, so a wrong value is only a warning.
  const timeoutMs = new Fallbacks(options, false, problems, warnings).read(
    'SNOWFLAKE_START_TIMEOUT_MS',
    ({ name, value }, faults) => faults.integer(name, value, 0),
    'start-up waits for its usual time',
  );
  return timeoutMs ?? (storeUrl ? START_TIMEOUT_MS : 0);
}

function readStoreUrl(
  { name, value, isDispensable }: Given,
  problems: Problems,
): string | undefined {
  if (isUnset(value)) return undefined;
  return problems.attempt(() => {
    const url = checkStoreUrl(name, value);
    // This throws if the driver is missing, or `kubernetes:` is used outside a pod. It connects to nothing.
    if (isDispensable) void openAddress(readAddress(name, url), applicationFolders()).close();
    return url;
  });
}
