import type { ResolvedOptions } from '../options/resolve-options.js';
import type { Fence, View } from './fence.js';
import { isReleased, recordOf, type NodeRecord } from './record.js';
import type { Offer } from './reservation.js';

export interface Found extends Offer, NodeRecord {}

export interface Search {
  /** A free node at random; if possible, one that can issue in the present tick. */
  readonly free?: Found;
  /** Of the other nodes, the one whose ceiling is lowest. */
  readonly soonest?: Found;
  readonly unreadable?: { key: string; text: string };
}

/** With no more nodes than this, one read of them all is cheaper than several. */
const FEW_NODES = 1024;
const PROBES = 16;
/** Among many candidates, this many beyond those with a record are enough to choose from. */
const SPARE = 1024;

/** Looks for a node to claim among the candidates. */
export async function searchNodes(options: ResolvedOptions, fence: Fence): Promise<Search> {
  const { structure, clock, host } = options;
  const tickStart = structure.startOf(structure.tickAt(clock()));
  const [ready, later]: Found[][] = [[], []];
  let soonest: Search['soonest'];
  let unreadable: Search['unreadable'];
  for await (const { nodes, view } of reads(options, fence)) {
    for (const node of nodes) {
      const text = view.values.get(String(node));
      const record = recordOf(text);
      const found = record && { ...record, node, view };
      if (!found) unreadable = { key: String(node), text: text! };
      else if (isFree(found, options)) (found.ceiling < tickStart ? ready : later).push(found);
      else if (found.ceiling < (soonest?.ceiling ?? Infinity)) soonest = found;
    }
    if (ready.length > 0) break;
  }
  const choices = ready.length > 0 ? ready : later;
  return { free: choices[Math.floor(host.random() * choices.length)], soonest, unreadable };
}

export function isFree(found: Found, options: ResolvedOptions): boolean {
  return found.ceiling < found.view.now || (isReleased(found) && hasRoom(found, options));
}

/** Whether a claim above this ceiling would get a tick. */
export function hasRoom({ ceiling, view }: Found, { structure }: ResolvedOptions): boolean {
  return ceiling + structure.tickMs <= view.limit;
}

/** A few candidates by their keys, and only then the scope, which may be full of other nodes. */
async function* reads(
  { candidates, structure, host }: ResolvedOptions,
  fence: Fence,
): AsyncGenerator<{ nodes: number[]; view: View }> {
  const { count } = candidates;
  const start = Math.floor(host.random() * count);
  const nodeAt = (i: number): number =>
    candidates.nodeAt(i <= start ? start - i : count + (start - i));
  const probes = count > 1 && structure.maxNodes <= FEW_NODES ? 0 : Math.min(count, PROBES);
  for (let i = 0; i < probes; i++) {
    const node = nodeAt(i * Math.floor(count / probes));
    yield { nodes: [node], view: await fence.view(node) };
  }
  if (probes === count) return;
  const view = await fence.view();
  const length = Math.min(count, view.values.size + SPARE);
  yield { nodes: Array.from({ length }, (_, i) => nodeAt(i)), view };
}
