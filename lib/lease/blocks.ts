import type { Host } from '../host.js';
import { fencedValue, valuesPerMs } from './counter-fence.js';
import type { Fence } from './fence.js';
import { highCounterError } from './loss-messages.js';
import {
  newHolder,
  nodeScope,
  recordOf,
  unreadableRecord,
  writeRecord,
  type FenceRecord,
} from './record.js';
import { UnknownOutcome, type StoreLink } from './store-link.js';
import type { LeaseTerms } from './terms.js';

/** The sequence values in (floor, ceiling], which belong to one holder for good. */
export interface Block {
  readonly floor: number;
  readonly ceiling: number;
  readonly holder: string;
  /** Whether the record was below a ceiling that this generator had already stored. */
  readonly hasFallen: boolean;
  /** The fence that stood when the ceiling was written. */
  readonly fence: FenceRecord;
}

/** Each round has a winner, so this many generators can start on one node at the same moment. */
const MAX_ROUNDS = 1000;
const MAX_BACKOFF_MS = 250;
/** A ceiling that the limit will not reach in this time was set by hand. */
const MAX_WAIT_MS = 86_400_000;

/**
 * Reserves up to `size` sequence values above the block `last`, for a layout without a timestamp. The block
 * is empty if the node has no values left.
 *
 * A node's ceiling only rises. Whoever raises it owns the values between the old ceiling and the new
 * one, once the store has acknowledged the write. If the store does not answer, nobody uses those
 * values, so the IDs have a gap. These are rules B1 and B2 of docs/reviewers/protocol.md.
 */
export async function reserveBlock(
  link: StoreLink,
  fence: Fence,
  terms: LeaseTerms,
  host: Host,
  { node, size, last }: { node: number; size: number; last: Block | undefined },
): Promise<Block> {
  const { structure } = terms;
  const [scope, key] = [nodeScope(terms), String(node)];
  const perMs = terms.fenceMode === 'off' ? 0 : valuesPerMs(structure);
  const after = last?.ceiling ?? 0;
  // A refill in the background must not keep an idle process alive.
  const pause = (ms: number): Promise<void> =>
    new Promise((done) => host.after(Math.min(ms, MAX_BACKOFF_MS), done, link.policy.isAwaited));
  let sent: { block: Block; over: string | undefined } | undefined;
  let hasFallen = false;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const view = await fence.view(node);
    const found = view.values.get(key);
    const record = recordOf(found);
    if (!record) throw unreadableRecord(scope, key, found!);
    if (last && record.ceiling < after && !hasFallen) {
      hasFallen = true;
      fence.noteLoss(last.fence);
      continue;
    }
    // The store refused the last write although nothing has changed, so it would refuse this one.
    if (sent && sent.over === found) break;

    const unused = sent?.block.holder === record.holder ? sent.block.floor : record.ceiling;
    const floor = Math.max(unused, after, await fencedValue(link, terms, view));
    const wanted = Math.max(floor, Math.min(floor + size, structure.sequence.size - 1));
    const ceiling = perMs > 0 ? Math.min(wanted, view.limit * perMs) : wanted;
    const block = { floor, ceiling, holder: newHolder(host), hasFallen, fence: view.fence };
    if (perMs > 0 && floor > (view.limit + MAX_WAIT_MS) * perMs) {
      throw highCounterError(structure, floor, view.limit * perMs);
    }
    if (wanted === floor) return { ...block, ceiling: floor };
    // The limit rises with the clock. Without a pause, a busy counter would ask for it drop by drop.
    if (ceiling < wanted) await pause((wanted - ceiling) / perMs);
    if (ceiling <= floor) continue;
    if (await link.compareAndSet(scope, key, found, writeRecord(block))) {
      if (await fence.isFenceUnchanged(view.fence, node)) return block;
      sent = undefined;
      continue;
    }
    sent = { block, over: found };
    // Without a random pause, n generators on one node would need n rounds of n calls.
    if (round > 0) await pause(host.random() * Math.min(4 ** round, MAX_BACKOFF_MS));
  }
  throw new UnknownOutcome('it refused to reserve a block');
}
