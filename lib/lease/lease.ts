import { TIMED_OUT, within } from '../host.js';
import { describeSetUp, type ResolvedOptions } from '../options/resolve-options.js';
import { Fence } from './fence.js';
import { FirstSearch } from './first-search.js';
import { LeaseState, type LeaseStatus } from './lease-state.js';
import { isFree, searchNodes } from './node-search.js';
import { pinLayout } from './pin.js';
import { isHeldBy, processOf, recordOf } from './record.js';
import { Reservation, type Issuer, type Loss, type Offer, type Span } from './reservation.js';
import { describeSkew } from './store-clock.js';
import { reasonOf, UnknownOutcome, type StoreLink } from './store-link.js';

const BRIEF_WAIT_MS = 1000;
const RELEASE_MS = 3000;

const LOST_WRITES = 'so the store has lost writes and IDs could repeat';
const PROOFS: Loss[] = ['vanished', 'fallen', 'takenEarly'];
const LOSSES: Record<Loss, string> = {
  vanished: `its record has vanished, ${LOST_WRITES}`,
  fallen: `its ceiling has fallen, ${LOST_WRITES}`,
  takenEarly: `another generator has claimed it before its lease ended, ${LOST_WRITES}`,
  taken: 'another generator has claimed it',
  lapsed: 'its lease ran out while the store may have lost writes',
  unreadable: 'its record is damaged or in a newer format',
};

/**
 * The life of a lease: acquire, renew, release. It decides when to call a `Reservation`, and what
 * to do when that fails.
 */
export class Lease {
  readonly fence: Fence;
  private readonly state: LeaseState;
  private readonly reservation: Reservation;
  private renewal: Promise<void> | undefined;
  private briefWait: Promise<unknown> | undefined;
  /** Whether the last renewal got ahead of the clock. If not, the timer alone tries again. */
  private caughtUp = true;
  private reportedLost: Span | undefined;
  private provedLost: Span | undefined;
  private cancelTimer = (): void => {};

  private constructor(
    private readonly options: ResolvedOptions,
    private readonly link: StoreLink,
    private readonly issuer: Issuer,
  ) {
    this.state = new LeaseState(options.emit);
    this.fence = new Fence(options, link);
    this.reservation = new Reservation(options, link, this.fence, issuer);
  }

  /** Claims a node for `issuer`, and keeps it. */
  static async acquire(options: ResolvedOptions, link: StoreLink, issuer: Issuer): Promise<Lease> {
    const lease = new Lease(options, link, issuer);
    const search = new FirstSearch(options, link, lease.fence);
    const claim = (): Promise<boolean> => lease.reservation.claim(() => search.next());
    try {
      while (!(await link.retry(claim)));
    } catch (error) {
      link.goBackground(options.timing.periodMs);
      // A claim with an unknown outcome may have been stored, and a restart would find it in its way.
      await lease.giveBack().catch(() => {});
      throw error;
    }
    link.goBackground(options.timing.periodMs, (silence) => lease.fail(silence));
    lease.announce();
    lease.schedule();
    return lease;
  }

  /** Renews ahead of the timer, unless that was of no use last time. */
  renewEarly(): void {
    if (this.caughtUp) this.startRenewal();
  }

  /** A short wait for an early renewal, or `undefined` if none is worth having. */
  awaitRenewal(): Promise<unknown> | undefined {
    this.renewEarly();
    if (!this.caughtUp || !this.renewal) return undefined;
    // Callers share one deadline, so a store that hangs costs one wait and not one each.
    return (this.briefWait ??= within(this.options.host, BRIEF_WAIT_MS, this.renewal, true));
  }

  status(): LeaseStatus {
    return {
      state: this.state.current,
      namespace: this.options.namespace,
      holder: processOf(this.span.holder),
      ceiling: this.span.ceiling,
      skewMs: this.link.skewMs,
    };
  }

  /** The issuer must have stopped. Never rejects. */
  async release(): Promise<void> {
    const { emit } = this.options;
    const { node } = this.span;
    this.state.released();
    this.cancelTimer();
    this.link.stopResending();
    try {
      await this.giveBack();
      emit('lease-released', `Released node ${node}.`, { node });
    } catch (error) {
      emit(
        'release-failed',
        `Node ${node} was not released (${reasonOf(error)}). It is free once its lease ends.`,
        { node },
      );
    }
  }

  private get span(): Span {
    return this.reservation.span!;
  }

  private get closed(): boolean {
    return this.state.current === 'released';
  }

  private schedule(): void {
    this.cancelTimer = this.options.host.after(this.options.timing.periodMs, () => {
      this.schedule();
      this.startRenewal();
    });
  }

  private startRenewal(): void {
    this.renewal ??= this.renew().finally(() => (this.renewal = this.briefWait = undefined));
  }

  /** One failure may be a dropped connection, and a pause halfway leaves an old ceiling: two tries. */
  private async renew(): Promise<void> {
    for (const isLastTry of [false, true]) {
      try {
        const caughtUp = await this.keepNode();
        if (caughtUp || isLastTry || this.state.current !== 'held') {
          this.caughtUp = caughtUp;
          return;
        }
      } catch (error) {
        if (isLastTry) this.fail(error);
      }
    }
  }

  /** Renews, or claims again. Resolves to whether timestamps can now follow the clock. */
  private async keepNode(): Promise<boolean> {
    if (this.closed) return false;
    const loss = await this.reservation.renew();
    if (loss && !(await this.claimAgain(loss))) return false;
    const skew = describeSkew(this.options, this.link.skewMs);
    if (skew) this.state.skewed(skew);
    else this.state.held(this.span.node);
    const needed = Math.max(this.options.clock(), this.issuer.lastUsed());
    return needed <= this.span.ceiling - this.options.timing.reserveMs;
  }

  private async claimAgain(loss: Loss): Promise<boolean> {
    const { span, options } = this;
    const trouble = `Lost node ${span.node}: ${LOSSES[loss]}. IDs come from what is already reserved until a node is claimed again.`;
    // A store that reads but cannot write would otherwise swing between two states, with an event each.
    if (span !== this.reportedLost) this.state.lost(span.node, trouble);
    this.reportedLost = span;
    if (span !== this.provedLost && PROOFS.includes(loss)) {
      this.provedLost = span;
      this.fence.proveLoss(span.fence);
    }
    if (this.closed) return false;
    // The pins have probably gone the way of the record.
    if (loss === 'vanished') await pinLayout(this.link, options.namespace, options.structure);
    const claimed = await this.reservation.claim(() => this.findAgain());
    if (claimed) this.announce();
    else this.state.lost(span.node, trouble);
    return claimed;
  }

  /** The same node if possible: without a fence, the store would hand its time to another. */
  private async findAgain(): Promise<Offer | undefined> {
    const { span, options } = this;
    const view = await this.fence.view(span.node);
    const record = recordOf(view.values.get(String(span.node)));
    const own = record && { ...record, node: span.node, view };
    if (own && (isHeldBy(own, span) || isFree(own, options))) return own;
    return options.candidates.count > 1 ? (await searchNodes(options, this.fence)).free : undefined;
  }

  private announce(): void {
    const { node } = this.span;
    const message = `Reserved node ${node} ${describeSetUp(this.options)}.`;
    this.state.acquired(node, message);
  }

  private fail(error: unknown): void {
    this.caughtUp = false;
    this.state.failed(this.span.node, error);
  }

  private async giveBack(): Promise<void> {
    const release = (): Promise<void> => this.reservation.release();
    const outcome = await within(this.options.host, RELEASE_MS, release().catch(release), true);
    if (outcome === TIMED_OUT) throw new UnknownOutcome(`no answer within ${RELEASE_MS} ms`);
  }
}
