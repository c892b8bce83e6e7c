import type { ServerAddress } from './address.js';
import { connectorFor } from './clients.js';
import { applicationFolders } from './drivers.js';
import { cutHint, tlsHint } from './failures.js';
import type { OpenStore } from './open-store.js';
import { serverStore } from './server-store.js';
import { planTls } from './tls-plan.js';
import { noDatabaseWarnings } from './two-meanings.js';

/** Looks for the driver from `folders`, and then from this package. */
export function openServer(address: ServerAddress, folders = applicationFolders()): OpenStore {
  const tls = planTls("The store's address", address, process.env.PGSSLMODE);
  const target = { ...address, tls };
  const { driver, connector } = connectorFor(target, folders);
  const encryption = tls.mode ?? 'disable';
  return {
    kind: address.kind,
    driver,
    warnings: noDatabaseWarnings(address),
    encryption,
    adviceIfSilent: encryption === 'disable' ? cutHint(address) : tlsHint(address.kind, false),
    ...serverStore(target, connector),
  };
}
