// Loading a dump leaves the server's history as it was, but makes the table anew. So the table's
// identity has a record, which a dump carries into the new table (rule F8 of the protocol).
import { digest, pinScope, unreadableRecord, type FenceRecord } from './record.js';
import type { Snapshot, StoreLink } from './store-link.js';
import type { Place } from './terms.js';

/** Stored as `v1`, and then these in order. */
interface IdentityRecord {
  /** A digest of the table's identity. */
  readonly table: string;
  /** A fence covers the change to this table if it ends at or after this. 0 for the first table. */
  readonly least: number;
  /** A digest of the store's history, if it tells one. */
  readonly history: string | undefined;
}

/**
 * Resolves to `least`, and the read that showed it, if the record is up to date. Otherwise it tries
 * to make it so. However many generators see a change, they then raise one fence between them.
 */
export async function updateIdentity(
  link: StoreLink,
  place: Place,
  readFence: () => Promise<FenceRecord>,
): Promise<{ least: number; snapshot: Snapshot } | undefined> {
  const [scope, key] = [pinScope(place), `identity:${place.structure.version}`];
  const snapshot = await link.read(scope, key);
  if (!snapshot.identity) return undefined;
  const text = snapshot.values.get(key);
  const record = text === undefined ? undefined : readIdentity(text);
  if (text !== undefined && !record) throw unreadableRecord(scope, key, text);

  const table = digest(snapshot.identity);
  const history = snapshot.history ? digest(snapshot.history) : record?.history;
  let least = record?.least ?? 0;
  if (record?.table === table && record.history === history) return { least, snapshot };
  if (record && record.table !== table) {
    // The fence is read after the identity, because it must come from the new table.
    const fence = await readFence();
    // A failover can change both. A generator that reads no identity may have fenced it already.
    const isFenced = record.history && record.history !== history && fence.history === history;
    least = isFenced ? fence.until : fence.until + 1;
  }
  await link.compareAndSet(scope, key, text, `v1 ${table} ${least}${history ? ` ${history}` : ''}`);
  return undefined;
}

function readIdentity(text: string): IdentityRecord | undefined {
  const match = /^v1 ([\da-f]{32}) (\d{1,16})(?: ([\da-f]{32}))?$/.exec(text);
  return match ? { table: match[1], least: Number(match[2]), history: match[3] } : undefined;
}
