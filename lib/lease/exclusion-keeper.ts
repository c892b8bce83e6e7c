import type { Runtime } from '../host.js';
import { show } from '../show.js';
import { loadFence } from './fence.js';
import {
  ceilingBeforeExclusion,
  exclusionScope,
  isExclusion,
  nodeScope,
  processOf,
  readRecord,
  recordOf,
  wasExcludedFor,
  writeRecord,
  type NodeRecord,
} from './record.js';
import type { StoreLink } from './store-link.js';
import type { LeaseTerms } from './terms.js';

/** Among the copies, this key says that the node records have been searched for exclusions. */
const SEARCHED = 'searched';
/** An inclusion by version 0.3 changes no copy, so a review also checks about this many at random. */
const SAMPLE_SIZE = 16;

/** Remembers the exclusions, and writes back those that the store loses (rule X7 of the protocol). */
export class ExclusionKeeper {
  /** By the key of the node. */
  private readonly seen = new Map<string, NodeRecord>();
  /** The records that looked leased at their last check, although nobody included their nodes. */
  private readonly suspected = new Map<string, string>();
  private reviewedAt = -Infinity;
  private isReviewing = false;
  /** The end of the fence under which the node records were last checked, once they have been. */
  private checkedUnder: number | undefined;

  constructor(
    private readonly link: StoreLink,
    private readonly terms: LeaseTerms,
    private readonly runtime: Pick<Runtime, 'host' | 'emit'>,
  ) {}

  /** For start-up, which takes the copies on trust to stay quick. The first review checks them. */
  async load(): Promise<void> {
    this.remember(await this.readCopies());
  }

  /** Reviews once a lease, after a new fence, and while a node is suspected. It delays no renewal. */
  reviewIfDue(fenceUntil: number): void {
    const { durationMs, periodMs } = this.terms.timing;
    const isNewFence = fenceUntil !== this.checkedUnder;
    const isOld = this.runtime.host.elapsed() - this.reviewedAt > durationMs - periodMs;
    if (this.isReviewing || !(isNewFence || isOld || this.suspected.size > 0)) return;
    this.isReviewing = true;
    void this.review(isNewFence)
      .then(() => (this.checkedUnder = fenceUntil))
      // Renewals report a store that fails, and the next one starts this review again.
      .catch(() => {})
      .finally(() => (this.isReviewing = false));
  }

  /** Checks each exclusion that is new or suspected, or whose copy has changed, or all of them. */
  async review(checksAll = true): Promise<void> {
    const { link, terms } = this;
    const copies = await this.readCopies();
    const known = new Set(this.seen.keys());
    // Version 0.3 made no copies, so one generator in the namespace reads every node for them.
    const mustSearch = !copies.has(SEARCHED);
    if (mustSearch) this.remember((await link.read(nodeScope(terms))).values);
    this.remember(copies);
    for (const [key, exclusion] of this.seen) {
      const copy = copies.get(key);
      const isAsBefore =
        known.has(key) && copy === writeRecord(exclusion) && !this.suspected.has(key);
      const isInSample = this.runtime.host.random() * this.seen.size < SAMPLE_SIZE;
      if (checksAll || !isAsBefore || isInSample) await this.check(key, exclusion, copy);
    }
    if (mustSearch) await link.compareAndSet(exclusionScope(terms), SEARCHED, undefined, 'v1');
    this.reviewedAt = this.runtime.host.elapsed();
  }

  private async readCopies(): Promise<ReadonlyMap<string, string>> {
    return (await this.link.read(exclusionScope(this.terms))).values;
  }

  private remember(records: ReadonlyMap<string, string>): void {
    for (const [key, text] of records) {
      const record = readRecord(text);
      if (record && isExclusion(record) && !this.seen.has(key)) this.seen.set(key, record);
    }
  }

  private async check(key: string, exclusion: NodeRecord, copy: string | undefined): Promise<void> {
    const { link, terms, runtime } = this;
    const name = processOf(exclusion.holder);
    const lost = `The store has lost the exclusion of node ${key} for ${show(name)}`;
    const { now, values } = await link.read(nodeScope(terms), key);
    const found = values.get(key);
    const record = recordOf(found);
    const suspect = this.suspected.get(key);
    this.suspected.delete(key);
    if (!record) return;
    const isIncluded = wasIncluded(exclusion, record, readRecord(copy ?? ''));
    // An unchanged copy is left by an inclusion with version 0.3, but also by some restores.
    const mayBeLost =
      !isIncluded || (copy === writeRecord(exclusion) && record.holder !== exclusion.holder);
    // A release lowers the ceiling, so the last holder's earlier records can be above the exclusion's.
    const isBehindFence = async (): Promise<boolean> =>
      mayBeLost && record.ceiling <= (await loadFence(link, terms)).record.until;
    let next = exclusion;
    if (isExclusion(record)) {
      this.seen.set(key, (next = record));
    } else if (isFromBefore(record, exclusion) || (await isBehindFence())) {
      // If another write came first, the next review sees what it was.
      if (!(await link.compareAndSet(nodeScope(terms), key, found, writeRecord(next)))) return;
      const doubt = isFromBefore(record, exclusion)
        ? ''
        : ` If ${processOf(record.holder)} has leased that node since the loss, their IDs can repeat.`;
      runtime.emit('store-unsafe', `${lost}, so it was written back.${doubt}`);
    } else if (mayBeLost && (suspect === undefined || (isIncluded && suspect === found))) {
      // It may be an old record from a restore that has no fence yet. The next renewal may raise that.
      // To lift the copy takes more, since others then forget the exclusion: a holder must renew (R3).
      const mayRenew = record.ceiling >= now;
      if (this.seen.has(key) && (mayRenew || !isIncluded)) this.suspected.set(key, found!);
      return;
    } else {
      this.seen.delete(key);
      this.suspected.delete(key);
      if (!isIncluded) {
        return runtime.emit(
          'store-unsafe',
          `${lost}, and ${processOf(record.holder)} has leased that node, so their IDs can repeat. Restart that replica, and then run: npx nestjs-snowflake-id nodes exclude ${key} --for ${name}`,
        );
      }
      // A copy that still shows the exclusion would bring it back after the next wipe.
      if (copy !== writeRecord(exclusion)) return;
      next = { ...exclusion, ceiling: record.ceiling };
    }
    const text = writeRecord(next);
    if (copy !== text) await link.compareAndSet(exclusionScope(terms), key, copy, text);
  }
}

/** Whether a node's record is older than its exclusion, so that a loss must have brought it back. */
function isFromBefore(record: NodeRecord, exclusion: NodeRecord): boolean {
  if (record.holder === exclusion.holder) return false;
  const isLifted = wasExcludedFor(record, processOf(exclusion.holder));
  const ceiling = isLifted ? ceilingBeforeExclusion(record) : record.ceiling;
  return ceiling <= ceilingBeforeExclusion(exclusion);
}

/** A loss that takes an exclusion takes its copy too, and leaves none or an older one. */
function wasIncluded(exclusion: NodeRecord, record: NodeRecord, copy?: NodeRecord): boolean {
  if (record.holder === exclusion.holder || copy?.holder === exclusion.holder) return true;
  return copy !== undefined && ceilingBeforeExclusion(copy) > ceilingBeforeExclusion(exclusion);
}
