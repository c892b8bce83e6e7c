// Loading a dump leaves the server's history as it was, but makes the table anew. So the table's
// identity has a record, which a dump carries into the new table (rule F8 of docs/reviewers/protocol.md).
import { digest, pinScope, unreadableRecord } from './record.js';
import type { StoreLink } from './store-link.js';
import type { Place } from './terms.js';

/** Stored as `v1 <digest of the identity> <least>`. */
export interface IdentityRecord {
  readonly digest: string;
  /** A fence covers the change to this table if it ends at or after this. 0 for the first table. */
  readonly least: number;
}

/** The record, and the identity of the table that it was read from. */
export async function loadIdentity(
  link: StoreLink,
  place: Place,
): Promise<{ record?: IdentityRecord; text?: string; identity?: string }> {
  const [scope, key] = [pinScope(place), keyOf(place)];
  const { values, identity } = await link.read(scope, key);
  const text = values.get(key);
  if (text === undefined) return { identity };
  const match = /^v1 ([\da-f]{32}) (\d{1,16})$/.exec(text);
  if (!match) throw unreadableRecord(scope, key, text);
  return { record: { digest: match[1], least: Number(match[2]) }, text, identity };
}

export async function storeIdentity(
  link: StoreLink,
  place: Place,
  expected: string | undefined,
  { identity, least }: { identity: string; least: number },
): Promise<void> {
  const next = `v1 ${digest(identity)} ${least}`;
  await link.compareAndSet(pinScope(place), keyOf(place), expected, next);
}

function keyOf({ structure }: Place): string {
  return `identity:${structure.version}`;
}
