import { SnowflakeConfigError, SnowflakeError } from '../errors.js';
import { processHost } from '../host.js';
import { DETAILS, type NodeStore } from '../stores/node-store.js';
import { storeAway, withVerdict } from '../stores/store-away.js';
import { ConnectionKeeper } from './connection-keeper.js';
import type { Connect } from './connection.js';
import type { Target } from './driver-options.js';
import { safeError, withoutPasswords } from './passwords.js';

/** What a running generator asks of its connection. */
export interface Upkeep {
  /** The connection is replaced at least this often, so that it follows an address that has moved. */
  readonly maxAgeMs: number;
  /** The connection closed unexpectedly, and a new one works. The store may have restarted empty. */
  onReconnect(): void;
  /** Replacing the connection keeps failing. */
  onWarning(message: string): void;
}

/**
 * A store that opens its own connection. Any fault ends the connection, and the next call gets a
 * new one. That covers a restart, a firewall that drops packets, and a primary that has become a
 * replica. No call is ever sent twice, and no error shows a password.
 */
export function reconnecting(
  address: Target,
  connect: Connect,
): { store: NodeStore; keepUp?(upkeep: Upkeep): void; close(): Promise<void> } {
  const keeper = new ConnectionKeeper(connect);
  let lastScope = '';

  async function call<T>(work: (store: NodeStore) => Promise<T>): Promise<T> {
    // The sockets let the process exit, so this timer keeps it alive until the call ends.
    const letProcessExit = processHost.after(Infinity, () => {}, true);
    try {
      return await (await keeper.get()).call(work);
    } catch (error) {
      throw forCaller(error, address);
    } finally {
      letProcessExit();
    }
  }

  async function checkNewConnection(store: NodeStore): Promise<void> {
    // A Redis store checks the key that it last read, because an ACL may allow only our own keys.
    if (address.kind === 'redis') await store.read(lastScope, 'any key');
    await store[DETAILS]!.checkPrimary();
  }

  function keepUp(upkeep: Upkeep): void {
    keeper.keepUp({
      maxAgeMs: upkeep.maxAgeMs,
      check: checkNewConnection,
      onReconnect: () => upkeep.onReconnect(),
      onCannotReplace: (error) => upkeep.onWarning(cannotReplace(safeError(error, address))),
    });
  }

  return {
    store: {
      read(scope, key) {
        lastScope = scope;
        return call((store) => store.read(scope, key));
      },
      compareAndSet: (...args) => call((store) => store.compareAndSet(...args)),
      async warnings() {
        const warnings = await call(async (store) => (await store.warnings?.()) ?? []);
        return warnings.map((warning) => withoutPasswords(warning, address));
      },
      [DETAILS]: {
        location: () => call((store) => store[DETAILS]!.location()),
        checkPrimary: () => call((store) => store[DETAILS]!.checkPrimary()),
        checkAccess: () => call((store) => store[DETAILS]!.checkAccess()),
      },
    },
    // MongoDB's driver follows the primary itself, and a deposed primary cannot reach a majority.
    ...(address.kind !== 'mongodb' && { keepUp }),
    close: () => keeper.close(),
  };
}

/** `safeError` drops the codes that `storeAway` reads, so the new error carries the verdict. */
function forCaller(error: unknown, address: Target): Error {
  const safe = safeError(error, address);
  // It can also find that the address is to blame, as when a host name is really `${HOST}`.
  const isAddressWrong = safe instanceof SnowflakeConfigError && !(error instanceof SnowflakeError);
  return withVerdict(safe, isAddressWrong ? undefined : storeAway(error));
}

function cannotReplace({ message }: Error): string {
  return (
    `New connections to the node store keep failing (${message.replace(/\.$/, '')}), so this generator stays on its old connection. ` +
    'IDs are safe while that server is the only primary. If the address now leads to another primary, IDs could repeat: stop the old server, or make it read-only. ' +
    'Otherwise, check that the password in the address is still valid, and that the server allows this process a second connection.'
  );
}
