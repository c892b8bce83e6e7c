import { fileStore } from '../stores/file-store.js';
import { kubernetesStore } from '../stores/kubernetes/kubernetes-store.js';
import type { NodeStore } from '../stores/node-store.js';
import { readAddress, type Address } from './address.js';
import { clientFor } from './clients.js';
import { applicationFolders } from './drivers.js';
import { cutHint, tlsHint } from './failures.js';
import { reconnecting, type Upkeep } from './reconnecting.js';
import { planTls, type TlsMode } from './tls-plan.js';
import { noDatabaseWarnings } from './two-meanings.js';

export interface OpenStore {
  store: NodeStore;
  /** `postgres`, `mysql`, `redis`, `mongodb`, `kubernetes` or `file`. */
  kind: string;
  /** Problems with the address that do not stop start-up. */
  warnings?: readonly string[];
  /** The package that talks to the server, such as `pg`. */
  driver?: string;
  /** What protects a connection that has opened. Only a store with a server has it. */
  encryption?: TlsMode;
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
    const tls = planTls("The store's address", address, process.env.PGSSLMODE);
    const target = { ...address, tls };
    const { driver, connect } = clientFor(target, folders);
    const encryption = tls.mode ?? 'disable';
    return {
      kind,
      driver,
      warnings: noDatabaseWarnings(address),
      encryption,
      adviceIfSilent: encryption === 'disable' ? cutHint(address) : tlsHint(address.kind, false),
      ...reconnecting(target, connect),
    };
  }
  const store =
    address.kind === 'file'
      ? fileStore(address.directory)
      : kubernetesStore({ namespace: address.namespace });
  return { kind, store, close: async () => {} };
}
