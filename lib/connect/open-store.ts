import { fileStore } from '../stores/file-store.js';
import { kubernetesStore } from '../stores/kubernetes/kubernetes-store.js';
import type { NodeStore } from '../stores/node-store.js';
import { readAddress } from './address.js';
import type { TlsMode } from './tls-plan.js';

/** What a running generator asks of its connection. */
export interface Upkeep {
  /** The connection is replaced at least this often, so that it follows an address that has moved. */
  readonly maxAgeMs: number;
  /** The connection closed unexpectedly, and a new one works. The store may have restarted empty. */
  onReconnect(): void;
  /** Replacing the connection keeps failing. */
  onWarning(message: string): void;
}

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

/** Only the address of a server needs this code, so it is loaded with the first such address. */
let serverCode: Promise<typeof import('./open-server.js')> | undefined;

/**
 * The store at `url`, which connects with its first call. No error from it holds a password.
 *
 * @throws SnowflakeConfigError if the driver is not installed, or `kubernetes:` is used outside a pod.
 */
export async function openStore(url: string): Promise<OpenStore> {
  const address = readAddress('storeUrl', url);
  if ('url' in address) {
    // The comment keeps this code in a bundle's one file.
    serverCode ??= import(/* webpackMode: "eager" */ './open-server.js');
    return (await serverCode).openServer(address);
  }
  const store =
    address.kind === 'file'
      ? fileStore(address.directory)
      : kubernetesStore({ namespace: address.namespace });
  return { kind: address.kind, store, close: async () => {} };
}
