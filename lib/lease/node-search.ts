import type { Runtime } from '../host.js';
import type { IdStructure } from '../layout/id-structure.js';
import type { Fence, View } from './fence.js';
import { isHeldBy, isReleased, recordOf, type NodeRecord } from './record.js';
import type { Offer, Span } from './reservation.js';
import type { Candidates } from './terms.js';

export interface Found extends Offer, NodeRecord {}

export interface SearchResult {
  /** A free node at random; if possible, one that can issue in the present tick. */
  readonly free?: Found;
  /** Of the other nodes, the one whose ceiling is lowest. */
  readonly soonest?: Found;
  readonly unreadable?: { key: string; text: string };
}

/** With 90% of the nodes in use, this many tries find a free one in 29 starts out of 30. */
const PROBES = 32;
/** Among many candidates, look at this many more than have a record. That is enough to choose from. */
const SPARE = 1024;

/** Whether a node may be claimed: its ceiling has passed, or its holder has released it (C1). */
function isFree(record: NodeRecord, view: Pick<View, 'now' | 'limit'>, tickMs: number): boolean {
  return record.ceiling < view.now || (isReleased(record) && hasRoom(record, view, tickMs));
}

/** Whether a claim above this ceiling would get at least one tick. */
export function hasRoom(record: NodeRecord, view: Pick<View, 'limit'>, tickMs: number): boolean {
  return record.ceiling + tickMs <= view.limit;
}

/** Looks for a node to claim among the candidates. */
export class NodeSearch {
  constructor(
    readonly candidates: Candidates,
    private readonly fence: Fence,
    private readonly structure: IdStructure,
    private readonly runtime: Pick<Runtime, 'clock' | 'host'>,
  ) {}

  async search(): Promise<SearchResult> {
    const { structure, runtime } = this;
    const tickStart = structure.startOf(structure.tickAt(runtime.clock()));
    const [ready, later]: Found[][] = [[], []];
    let soonest: SearchResult['soonest'];
    let unreadable: SearchResult['unreadable'];
    for await (const { nodes, view } of this.reads()) {
      for (const node of nodes) {
        const text = view.values.get(String(node));
        const record = recordOf(text);
        const found = record && { ...record, node, view };
        if (!found) unreadable = { key: String(node), text: text! };
        else if (isFree(found, view, structure.tickMs)) {
          (found.ceiling < tickStart ? ready : later).push(found);
        } else if (found.ceiling < (soonest?.ceiling ?? Infinity)) soonest = found;
      }
      if (ready.length > 0) break;
    }
    const choices = ready.length > 0 ? ready : later;
    const free = choices[Math.floor(runtime.host.random() * choices.length)];
    return { free, soonest, unreadable };
  }

  /**
   * A node for a generator that has lost `span` (R5). The same node comes first: with the fence off, the
   * store would otherwise give the time in that span to another generator.
   */
  async findAgain(span: Span): Promise<Offer | undefined> {
    const view = await this.fence.view(span.node);
    const record = recordOf(view.values.get(String(span.node)));
    if (record && (isHeldBy(record, span) || isFree(record, view, this.structure.tickMs))) {
      return { node: span.node, view };
    }
    return this.candidates.count > 1 ? (await this.search()).free : undefined;
  }

  /** Reads a few candidates by their keys, and only then the whole scope, which may be large. */
  private async *reads(): AsyncGenerator<{ nodes: number[]; view: View }> {
    const { candidates, fence } = this;
    const { count } = candidates;
    const anyIndex = (): number => Math.floor(this.runtime.host.random() * count);
    const start = anyIndex();
    const nodeAt = (i: number): number =>
      candidates.nodeAt(i <= start ? start - i : count + (start - i));
    const areFew = count <= PROBES;
    for (let i = 0; i < Math.min(count, PROBES); i++) {
      const node = nodeAt(areFew ? i : anyIndex());
      yield { nodes: [node], view: await fence.view(node) };
    }
    if (areFew) return;
    const view = await fence.view();
    const length = Math.min(count, view.values.size + SPARE);
    yield { nodes: Array.from({ length }, (_, i) => nodeAt(i)), view };
  }
}
