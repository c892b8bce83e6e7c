// An exclusion keeps a node for an issuer that cannot lease, such as a Java service. It is an ordinary
// node record whose ceiling never passes, so every release of this package keeps off the node.
// These are the rules X1 to X6 of docs/reviewers/protocol.md.
import { SnowflakeConfigError } from '../errors.js';
import type { Runtime } from '../host.js';
import { show } from '../show.js';
import { Fence } from './fence.js';
import {
  ceilingBeforeExclusion,
  exclusionScope,
  isExclusion,
  newExclusion,
  nodeScope,
  recordOf,
  unreadableRecord,
  wasExcludedFor,
  writeRecord,
  type FenceRecord,
  type NodeRecord,
} from './record.js';
import { ClockSkewError, describeSkew } from './store-clock.js';
import { UnknownOutcome, type StoreLink } from './store-link.js';
import type { LeaseTerms } from './terms.js';

/** A long wait tells the time left this often. */
const MAX_NAP_MS = 10_000;
const MAX_ROUNDS = 8;

/** What became of one node. `before` is its earlier record, with a ceiling of 0 if it had none. */
export interface NodeChange<Outcome> {
  readonly node: number;
  readonly outcome: Outcome;
  readonly before: NodeRecord;
}

/** Told how long the command still has to wait, and whether for a fence or for a node's last IDs. */
export type OnWait = (leftMs: number, cause: 'fence' | 'earlier IDs') => void | Promise<void>;

/** A record with any other name could not be read, and would stop every new replica from starting. */
export function checkExclusionName(label: string, name: string): void {
  if (/^[!-~]{1,64}$/.test(name)) return;
  throw new SnowflakeConfigError(
    `${label} is ${show(name)}, but must be 1 to 64 printable ASCII characters without spaces, such as billing-java.`,
  );
}

/** Writes and lifts exclusions. It never writes a pin, and the fence only after a loss (X5). */
export class Exclusions {
  private readonly fence: Fence;

  constructor(
    private readonly link: StoreLink,
    private readonly terms: LeaseTerms,
    private readonly runtime: Runtime,
  ) {
    const fenceMode = terms.fenceMode === 'strict' ? 'strict' : 'on';
    this.fence = new Fence(link, { ...terms, fenceMode }, runtime, 'command');
  }

  /**
   * Excludes the node if its ceiling has passed (X2), and resolves once the other issuer may start.
   * It is `held` if it is leased, or is excluded under another name.
   */
  async exclude(
    node: number,
    name: string,
    onWait: OnWait = () => {},
  ): Promise<NodeChange<'excluded' | 'already-excluded' | 'held'>> {
    checkExclusionName('The name', name);
    const { tickMs } = this.terms.structure;
    let written: { before: NodeRecord; fence: FenceRecord } | undefined;
    for (let writes = 0; writes < MAX_ROUNDS;) {
      const view = await this.fence.view(node);
      const { text, record } = this.recordIn(view.values, node);
      const isOurs = wasExcludedFor(record, name);
      const earlierCeiling = isOurs ? ceilingBeforeExclusion(record) : record.ceiling;
      // While a fence stands, a node that is in use can look free (X3).
      if (await this.waitPast(view.fence.until, view.now, (ms) => onWait(ms, 'fence'))) continue;
      if (isOurs && isExclusion(record)) {
        // The last call must be a view, which shows that no loss has come after a write (X6).
        if (await this.copy(node, record)) continue;
        if (await this.waitPast(earlierCeiling, view.now, (ms) => onWait(ms, 'earlier IDs')))
          continue;
        const outcome = written ? 'excluded' : 'already-excluded';
        return { node, outcome, before: written?.before ?? record };
      }
      if (!isOurs && written?.fence.until === view.fence.until) {
        // Our own record is gone, so others may be gone too.
        this.fence.noteLoss(written.fence);
        continue;
      }
      // A tick that starts at the ceiling is the holder's to its end.
      const isHeld = earlierCeiling + tickMs > view.now;
      if (isHeld) return { node, outcome: 'held', before: record };
      writes++;
      if (await this.write(node, text, newExclusion(this.runtime.host, name, earlierCeiling))) {
        written = { before: record, fence: view.fence };
      }
    }
    throw new UnknownOutcome(`it refused ${MAX_ROUNDS} writes in a row`);
  }

  /** Lifts an exclusion, a lease from now, in case the other issuer's clock was ahead (X4). */
  async include(node: number): Promise<NodeChange<'included' | 'not-excluded'> & NodeRecord> {
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const snapshot = await this.link.read(nodeScope(this.terms), String(node));
      const { text, record: before } = this.recordIn(snapshot.values, node);
      if (!isExclusion(before)) return { node, outcome: 'not-excluded', before, ...before };
      const inALease = snapshot.now + this.terms.timing.durationMs;
      const next = { ...before, ceiling: Math.max(inALease, ceilingBeforeExclusion(before)) };
      if (!(await this.write(node, text, next))) continue;
      await this.copy(node, next);
      return { node, outcome: 'included', before, ...next };
    }
    throw new UnknownOutcome(`it refused ${MAX_ROUNDS} writes in a row`);
  }

  /**
   * Waits a little, unless an issuer whose clock is `maxSkewMs` behind is past the tick at `time` (X2).
   * Resolves to whether it waited.
   */
  private async waitPast(
    time: number,
    now: number,
    tell: (ms: number) => unknown,
  ): Promise<boolean> {
    const leftMs = time + this.terms.structure.tickMs + this.terms.maxSkewMs - now;
    if (leftMs <= 0) return false;
    await tell(leftMs);
    await this.runtime.host.sleep(Math.min(leftMs, MAX_NAP_MS));
    return true;
  }

  /** The node's record in the latest read, whose clock must agree with ours (X3). */
  private recordIn(
    values: ReadonlyMap<string, string>,
    node: number,
  ): { text: string | undefined; record: NodeRecord } {
    const skew = describeSkew(this.link.skewMs, this.terms.maxSkewMs);
    if (skew) throw new ClockSkewError(skew);
    const text = values.get(String(node));
    const record = recordOf(text);
    if (!record) throw unreadableRecord(nodeScope(this.terms), String(node), text!);
    return { text, record };
  }

  private write(node: number, expected: string | undefined, next: NodeRecord): Promise<boolean> {
    const scope = nodeScope(this.terms);
    return this.link.compareAndSet(scope, String(node), expected, writeRecord(next));
  }

  /**
   * Tells running replicas of the record, so that they can write it back after a loss (X7).
   * Resolves to whether it had to write.
   */
  private async copy(node: number, record: NodeRecord): Promise<boolean> {
    const [scope, key, text] = [exclusionScope(this.terms), String(node), writeRecord(record)];
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const found = await this.link.readOne(scope, key);
      if (found === text) return round > 0;
      await this.link.compareAndSet(scope, key, found, text);
    }
    throw new UnknownOutcome(`it refused ${MAX_ROUNDS} writes in a row`);
  }
}
