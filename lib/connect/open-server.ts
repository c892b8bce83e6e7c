import { processHost } from '../host.js';
import { withoutPasswords } from '../passwords.js';
import { DETAILS, type NodeStore } from '../stores/node-store.js';
import { withVerdict } from '../stores/store-away.js';
import { AddressPool } from './address-pool.js';
import type { ServerAddress } from './address.js';
import { CONNECTORS } from './clients.js';
import { applicationFolders, loadDriver } from './drivers.js';
import { cutHint, safeError, tlsHint } from './failures.js';
import { storeThrough } from './forwarding-store.js';
import type { OpenStore, Upkeep } from './open-store.js';
import { planTls } from './tls-plan.js';
import { noDatabaseWarnings } from './two-meanings.js';

/** A store that opens its own connection. No call is ever sent twice, and no error shows a password. */
export function openServer(address: ServerAddress, folders = applicationFolders()): OpenStore {
  const tls = planTls("The store's address", address, process.env.PGSSLMODE);
  const target = { ...address, tls };
  const { storeOn, drivers } = CONNECTORS[address.kind];
  const { name: driver, loaded } = loadDriver(Object.keys(drivers), folders);
  const pool = new AddressPool(drivers[driver](loaded as never, target));
  const inner = storeOn(pool);
  /** For each call in flight, the function that fails it. */
  const calls = new Set<(error: unknown) => void>();
  let lastScope = '';

  async function call<R>(work: (store: NodeStore) => Promise<R>): Promise<R> {
    const settled = new Promise<R>((resolve, reject) => {
      calls.add(reject);
      void work(inner)
        .then(resolve, reject)
        .finally(() => calls.delete(reject));
    });
    return keepingAlive(settled).catch((error: unknown) =>
      Promise.reject(safeError(error, target)),
    );
  }
  const outer = storeThrough(call, (text) => withoutPasswords(text, target));

  function keepUp(upkeep: Upkeep): void {
    pool.keepUp({
      maxAgeMs: upkeep.maxAgeMs,
      async check(connection) {
        const store = storeOn(connection);
        // A Redis store checks the key that it last read, because an ACL may allow only our own keys.
        if (target.kind === 'redis') await store.read(lastScope, 'any key');
        await store[DETAILS]!.checkPrimary();
      },
      onReconnect: () => upkeep.onReconnect(),
      onCannotReplace: (error) => upkeep.onWarning(cannotReplace(safeError(error, target))),
    });
  }

  const encryption = tls.mode ?? 'disable';
  return {
    kind: address.kind,
    driver,
    warnings: noDatabaseWarnings(address),
    encryption,
    adviceIfSilent: encryption === 'disable' ? cutHint(address) : tlsHint(address.kind, false),
    store: { ...outer, read: (scope, key) => outer.read((lastScope = scope), key) },
    // MongoDB's driver follows the primary itself, and a deposed primary cannot reach a majority.
    ...(target.kind !== 'mongodb' && { keepUp }),
    close() {
      const error = withVerdict(new Error('its connection has been closed'), undefined);
      for (const fail of calls) fail(error);
      return keepingAlive(pool.close(error));
    },
  };
}

/** The sockets let the process exit, so a timer keeps it alive until `work` ends. */
function keepingAlive<T>(work: Promise<T>): Promise<T> {
  return work.finally(processHost.after(Infinity, () => {}, true));
}

function cannotReplace({ message }: Error): string {
  return (
    `New connections to the node store keep failing (${message.replace(/\.$/, '')}), so this generator stays on its old connection. ` +
    'IDs are safe while that server is the only primary. If the address now leads to another primary, IDs could repeat: stop the old server, or make it read-only. ' +
    'Otherwise, check that the password in the address is still valid, and that the server allows this process a second connection.'
  );
}
