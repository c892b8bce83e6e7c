import { TIMED_OUT, within } from '../host.js';
import type { ResolvedOptions } from '../options/resolve-options.js';
import { show } from '../show.js';
import { pickFree, survey } from './candidates.js';
import { describeSkew, firstClaim } from './first-claim.js';
import { LeaseState, type LeaseStatus } from './lease-state.js';
import { pinLayout } from './pin.js';
import { processOf, recordOf } from './record.js';
import { Reservation, type Issuer, type Loss, type Span } from './reservation.js';
import { reasonOf, UnknownOutcome, type Snapshot, type StoreLink } from './store-link.js';

const BRIEF_WAIT_MS = 1000;
const RELEASE_MS = 3000;

const LOSSES: Record<Loss, string> = {
  taken: 'another generator has claimed it',
  vanished: 'its record has vanished, so the store has lost writes and IDs could repeat',
  fallen: 'its ceiling has fallen, so the store has lost writes and IDs could repeat',
  unreadable: 'its record is damaged or in a newer format',
};

/**
 * The life of a lease: acquire, renew, release. It decides when to call a `Reservation`, and what
 * to do when that fails. Nothing here can make an ID repeat.
 */
export class Lease {
  private readonly state: LeaseState;
  private readonly reservation: Reservation;
  private renewal: Promise<void> | undefined;
  private briefWait: Promise<unknown> | undefined;
  /** Whether the last renewal got ahead of the clock. If not, the timer alone tries again. */
  private caughtUp = true;
  private reportedLost: Span | undefined;
  private cancelTimer = (): void => {};

  private constructor(
    private readonly options: ResolvedOptions,
    private readonly link: StoreLink,
    private readonly issuer: Issuer,
  ) {
    this.state = new LeaseState(options.emit);
    this.reservation = new Reservation(options, link, issuer);
  }

  /** Claims a node for `issuer`, and keeps it. */
  static async acquire(options: ResolvedOptions, link: StoreLink, issuer: Issuer): Promise<Lease> {
    const lease = new Lease(options, link, issuer);
    try {
      await firstClaim(options, link, lease.reservation).finally(() =>
        link.goBackground(options.timing.periodMs),
      );
    } catch (error) {
      // A claim with an unknown outcome may have been stored, and a restart would find it in its way.
      await lease.giveBack().catch(() => {});
      throw error;
    }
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
    if (this.closed) return false;
    // The pins have probably gone the way of the record.
    if (loss === 'vanished') await pinLayout(this.link, options.namespace, options.structure);
    const claimed = await this.reservation.claim((snapshot) => this.chooseAgain(snapshot));
    if (claimed) this.announce();
    else this.state.lost(span.node, trouble);
    return claimed;
  }

  /** The same node if possible: a store that lost writes would hand its reserved time to another. */
  private chooseAgain(snapshot: Snapshot): number | undefined {
    const { node, holder } = this.span;
    const record = recordOf(snapshot.values.get(String(node)));
    if (record && (record.holder === holder || record.ceiling < snapshot.now)) return node;
    const { candidates, host } = this.options;
    return pickFree(survey(candidates, snapshot, host), Infinity, host);
  }

  private announce(): void {
    const { node } = this.span;
    const message = `Reserved node ${node} in namespace ${show(this.options.namespace)}.`;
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
