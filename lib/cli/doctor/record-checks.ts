// The checks of what the store holds, and of its clock.
import { hasHistoryChanged, loadFence } from '../../lease/fence.js';
import { isPinned } from '../../lease/pin.js';
import { nodeScope, readRecord, unreadableRecord } from '../../lease/record.js';
import { ClockSkewError, describeSkew } from '../../lease/store-clock.js';
import type { Snapshot, StoreLink } from '../../lease/store-link.js';
import type { Candidates, LeaseTerms } from '../../lease/terms.js';
import { showTime } from '../../show.js';
import { describeLayout } from '../../start/start-generator.js';
import { stateOf } from '../commands/nodes.js';
import { grouped, relative } from '../display/quantities.js';
import { adviceFrom, finding, problem, type Finding } from './report.js';

export function checkClock({ skewMs }: Snapshot, { maxSkewMs }: LeaseTerms): Finding {
  const skew = describeSkew(skewMs, maxSkewMs);
  if (skew) return problem("too far from the store's", new ClockSkewError(skew).message);
  return finding(`${Math.abs(skewMs)} ms from the store's, and ${maxSkewMs} ms are allowed`);
}

/** @throws LayoutMismatch */
export async function checkPin(link: StoreLink, terms: LeaseTerms): Promise<Finding> {
  const state = (await isPinned(link, terms))
    ? 'is the one that the namespace is pinned to'
    : 'will be pinned by the first service that starts';
  return finding(`${describeLayout(terms.structure)}, ${state}`);
}

export async function checkFence(
  link: StoreLink,
  terms: LeaseTerms,
  snapshot: Snapshot,
): Promise<Finding> {
  try {
    const { record } = await loadFence(link, terms);
    const { now } = snapshot;
    if (record.until >= now) {
      return finding(
        `a fence stands until ${showTime(record.until)} (${relative(record.until, now)})`,
        terms.fenceMode === 'off'
          ? 'This service has the fence off, so its IDs could repeat. Start it only after that time.'
          : 'A replica that starts before then has timestamps ahead of the clock.',
      );
    }
    if (terms.fenceMode === 'off' || !hasHistoryChanged(record, snapshot))
      return finding('no fence stands');
    return finding(
      'the store has restarted or failed over',
      'The next replica that starts or renews will raise a fence.',
    );
  } catch (error) {
    // With the fence off, start-up does not read this record. The rehearsal decides.
    return finding('could not be read', adviceFrom(error));
  }
}

/** Counts only the nodes that this service may use. The rehearsal decides whether it would get one. */
export function checkNodes(
  { now, values }: Snapshot,
  terms: LeaseTerms,
  candidates: Candidates,
): Finding {
  const counts = { free: candidates.count, held: 0, excluded: 0 };
  const advice: string[] = [];
  for (const [key, text] of values) {
    if (!/^\d+$/.test(key) || !isCandidate(Number(key), candidates)) continue;
    const record = readRecord(text);
    counts.free--;
    if (record) counts[stateOf(record, now)]++;
    else advice.push(unreadableRecord(nodeScope(terms), key, text).message);
  }
  if (counts.free === 0) advice.push('To see who has the nodes, run "nodes".');
  const summary = Object.entries(counts).map(([state, count]) => `${grouped(count)} ${state}`);
  return finding(
    `${summary.join(', ')}, of the ${grouped(candidates.count)} that this service may use`,
    ...advice,
  );
}

/** A binary search, since the candidates rise with their index and can be too many to list. */
function isCandidate(node: number, candidates: Candidates): boolean {
  let [low, high] = [0, candidates.count - 1];
  while (low < high) {
    const middle = low + Math.floor((high - low) / 2);
    if (candidates.nodeAt(middle) < node) low = middle + 1;
    else high = middle;
  }
  return candidates.nodeAt(low) === node;
}
