import { DETAILS, KIND, risksOf, type NodeStore, type StoreRisk } from '../stores/node-store.js';
import type { Pool } from '../stores/pool.js';
import { storeAway } from '../stores/store-away.js';
import { inTime } from '../stores/time-limit.js';

type Call = <T>(work: (store: NodeStore) => Promise<T>) => Promise<T>;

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

/** A store that makes each of its calls through `call`. */
export function storeThrough(call: Call, hide = (text: string): string => text): NodeStore {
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
