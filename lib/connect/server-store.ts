import { processHost } from '../host.js';
import { withoutPasswords } from '../passwords.js';
import { DETAILS, KIND, risksOf, type NodeStore, type StoreRisk } from '../stores/node-store.js';
import type { Pool } from '../stores/pool.js';
import { storeAway, withVerdict } from '../stores/store-away.js';
import { inTime } from '../stores/time-limit.js';
import { AddressPool } from './address-pool.js';
import type { Connect } from './connection.js';
import type { Target } from './driver-options.js';
import { safeError } from './failures.js';

/** How one driver connects, and the store that works with its connections. */
export interface Connector<T> {
  connect: Connect<T>;
  storeOn: (pool: Pool<T>) => NodeStore;
}

/** What a running generator asks of its connection. */
export interface Upkeep {
  /** The connection is replaced at least this often, so that it follows an address that has moved. */
  readonly maxAgeMs: number;
  /** The connection closed unexpectedly, and a new one works. The store may have restarted empty. */
  onReconnect(): void;
  /** Replacing the connection keeps failing. */
  onWarning(message: string): void;
}

type Call = <T>(work: (store: NodeStore) => Promise<T>) => Promise<T>;

/** A store that opens its own connection. No call is ever sent twice, and no error shows a password. */
export function serverStore<T>(
  target: Target,
  { connect, storeOn }: Connector<T>,
): { store: NodeStore; keepUp?(upkeep: Upkeep): void; close(): Promise<void> } {
  const pool = new AddressPool(connect);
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

  return {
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

/** The store for Redis and MongoDB, whose clients each come with a store of their own. */
export function storeOnStores(pool: Pool<NodeStore>): NodeStore {
  return storeThrough(async (work) => {
    const { connection, giveBack } = await pool.borrow();
    const answer = work(connection);
    // Nothing else replaces MongoDB's client, and only a new one reads a renewed certificate.
    const isSpoilt = (error: unknown): unknown =>
      connection[KIND] === 'mongodb' || storeAway(error)?.isReadOnly;
    const fault = answer.then(
      () => undefined,
      (error: unknown) => (isSpoilt(error) ? error : undefined),
    );
    try {
      giveBack(await inTime(fault));
    } catch (silence) {
      giveBack(silence);
      throw silence;
    }
    return answer;
  });
}

function storeThrough(call: Call, hide = (text: string): string => text): NodeStore {
  const risks = async (): Promise<StoreRisk[]> =>
    (await call(risksOf)).map((risk) => ({ ...risk, message: hide(risk.message) }));
  return {
    read: (...args) => call((store) => store.read(...args)),
    compareAndSet: (...args) => call((store) => store.compareAndSet(...args)),
    warnings: async () => (await risks()).map(({ message }) => message),
    [DETAILS]: {
      risks,
      location: () => call((store) => store[DETAILS]!.location()),
      checkPrimary: () => call((store) => store[DETAILS]!.checkPrimary()),
      checkAccess: () => call((store) => store[DETAILS]!.checkAccess()),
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
