// How a fence protects a layout without a timestamp (rules B2 to B4 of docs/reviewers/protocol.md).
//
// Each moment has a sequence value, its mark, as if the top 42 bits of the sequence were Unix ms. No
// ceiling passes the mark of the limit. So a fence, which covers every lost limit, also covers every
// lost block. A narrower sequence has no marks, and only the operator can say where it may go on.
import type { IdStructure } from '../layout/id-structure.js';
import type { Fence, View } from './fence.js';
import { needlessValueError, stoppedCounterError } from './loss-messages.js';
import { nodeScope, pinScope, unreadableRecord } from './record.js';
import { UnknownOutcome, type StoreLink } from './store-link.js';
import type { Place } from './terms.js';

/** 42 bits of Unix ms last until the year 2109. */
const TIME_SIZE = 2 ** 42;

/** How far the mark rises in a millisecond, or 0 if the sequence is too narrow to have marks. */
export function valuesPerMs({ sequence }: IdStructure): number {
  return Math.floor(sequence.size / TIME_SIZE);
}

/**
 * The value up to which the fence counts every node's sequence as used (B3).
 *
 * @throws LeaseError if nobody can know that yet.
 */
export async function fencedValue(link: StoreLink, place: Place, view: View): Promise<number> {
  const { until } = view.fence;
  if (until === 0) return 0;
  const text = await link.readOne(pinScope(place), keyOf(place));
  if (text !== undefined) {
    const match = /^v1 (\d{1,16}) (\d{1,16})$/.exec(text);
    if (!match) throw unreadableRecord(pinScope(place), keyOf(place), text);
    if (Number(match[1]) === until) return Number(match[2]);
  }
  const perMs = valuesPerMs(place.structure);
  if (perMs === 0) throw stoppedCounterError(place.structure);
  return until * perMs;
}

/**
 * Raises a fence, with the operator's word that no value above `highest` is in use (B4). A replica
 * that still runs can make that untrue. So where marks can do the job, it only starts a new counter.
 */
export async function countAbove(
  link: StoreLink,
  place: Place,
  fence: Fence,
  highest: number,
): Promise<void> {
  const [scope, key] = [pinScope(place), keyOf(place)];
  if (valuesPerMs(place.structure) > 0) {
    const isNew = highest === 0 && (await link.read(nodeScope(place))).values.size === 0;
    if (!isNew) throw needlessValueError(place.structure);
  }
  const expected = await link.readOne(scope, key);
  const next = `v1 ${(await fence.raiseByHand()).fence.until} ${highest}`;
  if (!(await link.compareAndSet(scope, key, expected, next))) {
    throw new UnknownOutcome('it refused to store the value');
  }
}

function keyOf({ structure }: Place): string {
  return `counted:${structure.version}`;
}
