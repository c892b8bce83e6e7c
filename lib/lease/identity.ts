// Loading a dump leaves the server's history as it was, but makes the table anew. So the table's
// identity has a record, which a dump carries into the new table (rule F8 of the protocol).
import { digest, pinScope, unreadableRecord, type FenceRecord } from './record.js';
import type { StoreLink } from './store-link.js';
import type { Place } from './terms.js';

/** Stored as `v1`, and then these in order. */
interface IdentityRecord {
  /** A digest of the table's identity. */
  readonly table: string;
  /** A fence covers the change to this table if it ends at or after this. 0 for the first table. */
  readonly least: number;
}

/**
 * Resolves to `least` and the table's identity, if the record is up to date. Otherwise it tries
 * to make it so. However many generators see a change, they then raise one fence between them.
 */
export async function updateIdentity(
  link: StoreLink,
  place: Place,
  readFence: () => Promise<FenceRecord>,
): Promise<{ least: number; identity: string } | undefined> {
  const [scope, key] = [pinScope(place), `identity:${place.structure.version}`];
  const { values, identity } = await link.read(scope, key);
  if (!identity) return undefined;
  const text = values.get(key);
  const record = text === undefined ? undefined : readIdentity(text);
  if (text !== undefined && !record) throw unreadableRecord(scope, key, text);

  const table = digest(identity);
  if (record?.table === table) return { least: record.least, identity };
  // The fence is read after the identity, because it must come from the new table.
  const least = record ? (await readFence()).until + 1 : 0;
  await link.compareAndSet(scope, key, text, `v1 ${table} ${least}`);
  return undefined;
}

function readIdentity(text: string): IdentityRecord | undefined {
  const match = /^v1 ([\da-f]{32}) (\d{1,16})$/.exec(text);
  return match ? { table: match[1], least: Number(match[2]) } : undefined;
}
