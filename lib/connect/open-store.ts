import { fileStore } from '../stores/file-store.js';
import { kubernetesStore } from '../stores/kubernetes/kubernetes-store.js';
import type { NodeStore } from '../stores/node-store.js';
import { readAddress, type Address } from './address.js';
import { clientFor } from './clients.js';
import { applicationFolders } from './drivers.js';
import { tlsHint } from './failures.js';
import { reconnecting, type Upkeep } from './reconnecting.js';
import { splitStoreWarnings } from './split-stores.js';
import { encryptionOf, planTls, tlsWarnings } from './tls/tls-plan.js';

export interface OpenStore {
  store: NodeStore;
  /** `postgres`, `mysql`, `redis`, `mongodb`, `kubernetes` or `file`. */
  kind: string;
  /** Problems with the address that do not stop start-up. */
  warnings?: readonly string[];
  /** The package that talks to the server, such as `pg`. */
  driver?: string;
  /**
   * What protects a connection that has opened. `verified` means that both the signer of the
   * certificate and its host name are checked. Only a store with a server has it.
   */
  encryption?: 'none' | 'unverified' | 'verified';
  /** A sentence to add to a message that says that the store gave no answer. */
  adviceIfSilent?: string;
  /** Called once, when start-up is over. Only a store with a connection has it. */
  keepUp?(upkeep: Upkeep): void;
  /** Resolves within a second, and never rejects. */
  close(): Promise<void>;
}

/**
 * The store at `url`, which connects with its first call. No error from it holds a password.
 *
 * @throws SnowflakeConfigError if the driver is not installed, or `kubernetes:` is used outside a pod.
 */
export async function openStore(url: string): Promise<OpenStore> {
  return openAddress(readAddress('storeUrl', url), applicationFolders());
}

/** As `openStore`, but it looks for the driver from `folders`, and then from this package. */
export function openAddress(address: Address, folders: string[]): OpenStore {
  const { kind } = address;
  if ('url' in address) {
    const { driver, connect } = clientFor(address, folders);
    const tls = planTls(address.kind, address.url);
    const encryption = encryptionOf(address.kind, tls);
    return {
      kind,
      driver,
      warnings: [...splitStoreWarnings(address, driver), ...tlsWarnings(tls)],
      encryption,
      adviceIfSilent: encryption === 'none' ? undefined : tlsHint(address.kind, false),
      ...reconnecting(address, connect),
    };
  }
  const store =
    address.kind === 'file'
      ? fileStore(address.directory)
      : kubernetesStore({ namespace: address.namespace });
  return { kind, store, close: async () => {} };
}
