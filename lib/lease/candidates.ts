import type { Host } from '../host.js';
import type { Candidates } from '../options/lease-options.js';
import { recordOf, type NodeRecord } from './record.js';
import type { Snapshot } from './store-link.js';

export interface Survey {
  /** Nodes whose ceiling is behind the store's clock. An unused node's is 0. */
  readonly free: { node: number; ceiling: number }[];
  /** Of the other nodes, the one that is free soonest. */
  readonly soonest?: NodeRecord & { node: number };
  readonly unreadable?: { key: string; text: string };
}

/** Among many candidates, this many beyond those with a record are enough to choose from. */
const SPARE = 1024;

export function survey(candidates: Candidates, { now, values }: Snapshot, host: Host): Survey {
  const free: Survey['free'] = [];
  let soonest: Survey['soonest'];
  let unreadable: Survey['unreadable'];
  const start = Math.floor(host.random() * candidates.count);
  for (let i = 0; i < Math.min(candidates.count, values.size + SPARE); i++) {
    const node = candidates.nodeAt(i <= start ? start - i : candidates.count + (start - i));
    const text = values.get(String(node));
    const record = recordOf(text);
    if (!record) unreadable = { key: String(node), text: text! };
    else if (record.ceiling < now) free.push({ node, ceiling: record.ceiling });
    else if (record.ceiling < (soonest?.ceiling ?? Infinity)) soonest = { ...record, node };
  }
  return { free, soonest, unreadable };
}

/** A free node at random; if possible, one that can issue in the tick starting at `tickStart`. */
export function pickFree({ free }: Survey, tickStart: number, host: Host): number | undefined {
  const ready = free.filter(({ ceiling }) => ceiling < tickStart);
  const choices = ready.length > 0 ? ready : free;
  return choices[Math.floor(host.random() * choices.length)]?.node;
}
