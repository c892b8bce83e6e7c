import { newHolder, nodeScope, recordOf, unreadableRecord, writeRecord } from './record.js';
import { UnknownOutcome, type StoreLink } from './store-link.js';
import type { ResolvedOptions } from '../options/resolve-options.js';

/** The sequence values in (floor, ceiling], which are one holder's alone, for good. */
export interface Block {
  readonly floor: number;
  readonly ceiling: number;
  readonly holder: string;
  /** Whether the record was below a ceiling that this generator had already stored. */
  readonly fell: boolean;
}

/** Each round has a winner, so this many generators can start on one node at the same moment. */
const MAX_ROUNDS = 1000;
const MAX_BACKOFF_MS = 250;

/**
 * Why a layout without a timestamp issues no ID twice: a node's ceiling only rises, and the values
 * that a compare-and-set raised it over belong to the one who did, once the store acknowledges it.
 * A write that only shows in a read is written again. One whose outcome is unknown costs a gap.
 *
 * Resolves to a block of up to `size` values above `after`, which is empty if none are left.
 */
export async function reserveBlock(
  options: ResolvedOptions,
  link: StoreLink,
  size: number,
  after: number,
): Promise<Block> {
  const scope = nodeScope(options.namespace, options.structure);
  const key = String(options.candidates.nodeAt(0));
  let sent: { block: Block; over: string | undefined } | undefined;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const found = (await link.read(scope, key)).values.get(key);
    const record = recordOf(found);
    if (!record) throw unreadableRecord(scope, key, found!);
    if (sent && sent.over === found) break;

    const floor =
      sent?.block.holder === record.holder ? sent.block.floor : Math.max(record.ceiling, after);
    const ceiling = Math.max(floor, Math.min(floor + size, options.structure.sequence.size - 1));
    const block = { floor, ceiling, holder: newHolder(options.host), fell: record.ceiling < after };
    if (ceiling === floor) return block;
    if (await link.compareAndSet(scope, key, found, writeRecord(block))) return block;
    sent = { block, over: found };
    // In step, n generators on one node would take n rounds of n calls.
    if (round > 0)
      await options.host.sleep(options.host.random() * Math.min(4 ** round, MAX_BACKOFF_MS));
  }
  throw new UnknownOutcome('it refused to reserve a block');
}
