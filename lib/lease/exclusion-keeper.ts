import type { Runtime } from '../host.js';
import { show } from '../show.js';
import {
  ceilingBeforeExclusion,
  exclusionScope,
  isExclusion,
  nodeScope,
  processOf,
  readRecord,
  recordOf,
  writeRecord,
  type NodeRecord,
} from './record.js';
import type { StoreLink } from './store-link.js';
import type { LeaseTerms } from './terms.js';

/** Remembers the exclusions, and writes back those that the store loses (X7 in docs/reviewers/protocol.md). */
export class ExclusionKeeper {
  /** By the key of the node. */
  private readonly seen = new Map<string, NodeRecord>();
  private reviewedAt = -Infinity;
  private isReviewing = false;
  /** The end of the fence under which the node records were last checked. */
  private checkedUnder = 0;

  constructor(
    private readonly link: StoreLink,
    private readonly terms: LeaseTerms,
    private readonly runtime: Pick<Runtime, 'host' | 'emit'>,
  ) {}

  see(node: number | string, record: NodeRecord): void {
    if (isExclusion(record)) this.seen.set(String(node), record);
  }

  /** Reviews once a lease, and after each new fence. It runs beside renewals, so it delays none. */
  reviewIfDue(fenceUntil: number): void {
    const { durationMs, periodMs } = this.terms.timing;
    const isNewFence = fenceUntil !== this.checkedUnder && this.seen.size > 0;
    const isOld = this.runtime.host.elapsed() - this.reviewedAt > durationMs - periodMs;
    if (this.isReviewing || !(isNewFence || isOld)) return;
    this.isReviewing = true;
    void this.review(isNewFence)
      .then(() => (this.checkedUnder = fenceUntil))
      // Renewals report a store that fails, and the next one starts this review again.
      .catch(() => {})
      .finally(() => (this.isReviewing = false));
  }

  /** Reads the copies. It checks each exclusion whose copy has changed, or all of them `afterLoss`. */
  async review(afterLoss: boolean): Promise<void> {
    const { values: copies } = await this.link.read(exclusionScope(this.terms));
    for (const [key, exclusion] of this.seen) {
      const copy = copies.get(key);
      if (afterLoss || copy !== writeRecord(exclusion)) await this.mend(key, exclusion, copy);
    }
    for (const [key, text] of copies) {
      const record = readRecord(text);
      if (record) this.see(key, record);
    }
    this.reviewedAt = this.runtime.host.elapsed();
  }

  private async mend(key: string, exclusion: NodeRecord, copy: string | undefined): Promise<void> {
    const { link, terms } = this;
    const text = writeRecord(exclusion);
    const name = processOf(exclusion.holder);
    const lost = `The store has lost the exclusion of node ${key} for ${show(name)}`;
    const found = await link.readOne(nodeScope(terms), key);
    const record = recordOf(found);
    if (found !== text) {
      if (!record || isExclusion(record) || record.holder === exclusion.holder) {
        return void this.seen.delete(key);
      }
      if (record.ceiling > ceilingBeforeExclusion(exclusion)) {
        this.seen.delete(key);
        // "nodes include" leaves a copy, so without one the node was not given back on purpose.
        if (copy !== undefined) return;
        return this.runtime.emit(
          'store-unsafe',
          `${lost}, and ${processOf(record.holder)} has leased that node, so their IDs can repeat. Restart that replica, and then run: npx nestjs-snowflake-id nodes exclude ${key} --for ${name}`,
        );
      }
      // If another write came first, the next review sees what it was.
      if (!(await link.compareAndSet(nodeScope(terms), key, found, text))) return;
      this.runtime.emit('store-unsafe', `${lost}, so it was written back.`);
    }
    if (copy !== text) await link.compareAndSet(exclusionScope(terms), key, copy, text);
  }
}
