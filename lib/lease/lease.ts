import { TIMED_OUT, within, type Runtime } from '../host.js';
import { ExclusionKeeper } from './exclusion-keeper.js';
import { Fence } from './fence.js';
import { FirstSearch } from './first-search.js';
import { LeaseState, type LeaseStatus } from './lease-state.js';
import { describeLoss } from './loss-messages.js';
import { NodeSearch } from './node-search.js';
import { pinLayout } from './pin.js';
import { processOf } from './record.js';
import { Reservation, type Issuer, type Loss, type Offer, type Span } from './reservation.js';
import type { StartUp } from './start-up.js';
import { describeSkew } from './store-clock.js';
import { inBackground, reasonOf, UnknownOutcome, type StoreLink } from './store-link.js';
import type { Candidates, LeaseTerms } from './terms.js';

const MAX_CLAIM_ROUNDS = 64;
const BRIEF_WAIT_MS = 1000;
const RELEASE_MS = 3000;

const PROOFS_OF_LOST_WRITES: Loss[] = ['vanished', 'fallen', 'takenEarly'];

/** The life of a lease. It decides when to claim, renew and release, and what to do on a failure. */
export class Lease {
  readonly fence: Fence;
  private readonly state: LeaseState;
  private readonly reservation: Reservation;
  private readonly nodes: NodeSearch;
  private readonly keeper: ExclusionKeeper;
  private setUp = '';
  private renewal: Promise<void> | undefined;
  private briefWait: Promise<unknown> | undefined;
  /** Whether the last renewal reserved time past the clock. If not, only the timer tries again. */
  private isCaughtUp = true;
  /** The last span whose loss was reported as an event, and the last that was reported to the fence. */
  private reportedSpan: Span | undefined;
  private fencedSpan: Span | undefined;
  private cancelTimer = (): void => {};
  private stopListening: (() => void) | undefined;

  constructor(
    private readonly link: StoreLink,
    private readonly terms: LeaseTerms,
    candidates: Candidates,
    private readonly issuer: Issuer,
    private readonly runtime: Runtime,
  ) {
    this.state = new LeaseState(runtime.emit);
    this.fence = new Fence(link, terms, runtime);
    this.reservation = new Reservation(link, this.fence, issuer, terms, runtime.host);
    this.keeper = new ExclusionKeeper(link, terms, runtime);
    this.nodes = new NodeSearch(candidates, this.fence, terms.structure, runtime);
  }

  /** Claims a first node, and keeps a node from then on. `setUp` ends the line that announces it. */
  async acquire(startUp: StartUp, setUp: string): Promise<void> {
    const { link, terms } = this;
    const search = new FirstSearch(this.nodes, link, terms, this.runtime);
    await startUp.run(() => this.keeper.load());
    try {
      while (!(await startUp.run(() => this.claim(() => search.next()))));
    } catch (error) {
      // A claim that got no answer may have been stored, and a restart would find it in its way.
      await this.giveBack().catch(() => {});
      throw error;
    }
    link.policy = inBackground(terms.timing.periodMs, (silence) => this.fail(silence));
    this.setUp = setUp;
    this.stopListening = link.onReconnect(() => this.renewAgain());
    this.announce();
    this.schedule();
  }

  /** Renews ahead of the timer, unless that was of no use last time. */
  renewEarly(): void {
    if (this.isCaughtUp) this.startRenewal();
  }

  /** Renews as soon as it can after a reconnect, because a holder that misses a fence lapses (R2). */
  renewAgain(): void {
    void Promise.resolve(this.renewal).then(() => this.startRenewal());
  }

  /** A short wait for an early renewal, or `undefined` if none is worth having. */
  awaitRenewal(): Promise<unknown> | undefined {
    this.renewEarly();
    if (!this.isCaughtUp || !this.renewal) return undefined;
    // Callers share one deadline, so a store that hangs costs one wait and not one each.
    return (this.briefWait ??= within(this.runtime.host, BRIEF_WAIT_MS, this.renewal, true));
  }

  status(): LeaseStatus {
    return {
      state: this.state.current,
      namespace: this.terms.namespace,
      holder: processOf(this.span.holder),
      ceiling: this.span.ceiling,
      skewMs: this.link.skewMs,
    };
  }

  /** The issuer must have stopped, or have fixed its last tick. Never rejects. */
  async release(): Promise<void> {
    const { emit } = this.runtime;
    const { node } = this.span;
    this.state.released();
    this.cancelTimer();
    this.stopListening?.();
    try {
      await this.giveBack();
      emit('lease-released', `Released node ${node}.`, { node });
    } catch (error) {
      emit(
        'release-failed',
        `Node ${node} was not released (${reasonOf(error)}). That is harmless: the node is free again once its lease ends.`,
        { node },
      );
    }
  }

  private get span(): Span {
    return this.reservation.span!;
  }

  /** Claims a node that `find` offers. Resolves to false if it offers none. */
  private async claim(find: () => Promise<Offer | undefined>): Promise<boolean> {
    const { reservation } = this;
    for (let round = 0; round < MAX_CLAIM_ROUNDS; round++) {
      if (reservation.isReleased) return false;
      const offer = (await reservation.unfinishedClaim()) ?? (await find());
      if (!offer || reservation.isReleased) return false;
      if (await reservation.claim(offer)) return true;
    }
    throw new UnknownOutcome(`it refused ${MAX_CLAIM_ROUNDS} claims in a row`);
  }

  private schedule(): void {
    this.cancelTimer = this.runtime.host.after(this.terms.timing.periodMs, () => {
      this.schedule();
      this.startRenewal();
    });
  }

  private startRenewal(): void {
    this.renewal ??= this.renew().finally(() => (this.renewal = this.briefWait = undefined));
  }

  /**
   * Tries twice. The first try may meet a connection that has dropped. Or the process may be paused
   * in the middle of it, so that the ceiling that it stores has already passed.
   */
  private async renew(): Promise<void> {
    for (const isLastTry of [false, true]) {
      try {
        const isCaughtUp = await this.keepNode();
        if (isCaughtUp || isLastTry || this.state.current !== 'held') {
          this.isCaughtUp = isCaughtUp;
          return;
        }
      } catch (error) {
        if (isLastTry) this.fail(error);
      }
    }
  }

  /** Renews, or claims again. Resolves to whether timestamps can now follow the clock. */
  private async keepNode(): Promise<boolean> {
    if (this.reservation.isReleased) return false;
    const loss = await this.reservation.renew();
    if (loss && !(await this.claimAgain(loss))) return false;
    if (!this.reservation.isReleased) this.keeper.reviewIfDue(this.fence.until);
    const skew = describeSkew(this.link.skewMs, this.terms.maxSkewMs);
    if (skew) this.state.skewed(skew);
    else this.state.held(this.span.node);
    return Math.max(this.runtime.clock(), this.issuer.lastUsed()) <= this.span.reserveStart;
  }

  /** Rule R5 of docs/reviewers/protocol.md. */
  private async claimAgain(loss: Loss): Promise<boolean> {
    const { span } = this;
    const trouble = describeLoss(span.node, loss, this.fence.coverSince(span.fence));
    // Once for each span. With a store that can only be read, the state would flip at every renewal.
    if (span !== this.reportedSpan) this.state.lost(span.node, trouble);
    this.reportedSpan = span;
    if (span !== this.fencedSpan && PROOFS_OF_LOST_WRITES.includes(loss)) {
      this.fencedSpan = span;
      this.fence.noteLoss(span.fence);
    }
    if (this.reservation.isReleased) return false;
    // A store that has lost the record has probably lost the pins too.
    if (loss === 'vanished') await pinLayout(this.link, this.terms);
    // Otherwise this generator could claim a node whose exclusion was lost. The view comes first,
    // because only its fence tells a record that the loss brought back from a new lease (X7).
    await this.fence.view(span.node);
    await this.keeper.review();
    const hasClaimed = await this.claim(() => this.nodes.findAgain(span));
    if (hasClaimed) this.announce();
    else this.state.lost(span.node, trouble);
    return hasClaimed;
  }

  private announce(): void {
    const { node } = this.span;
    this.state.acquired(node, `Reserved node ${node} ${this.setUp}.`);
  }

  private fail(error: unknown): void {
    this.isCaughtUp = false;
    this.state.failed(this.span.node, error);
  }

  private async giveBack(): Promise<void> {
    this.link.policy = inBackground(this.terms.timing.periodMs);
    const release = (): Promise<void> => this.reservation.release();
    const outcome = await within(this.runtime.host, RELEASE_MS, release().catch(release), true);
    if (outcome === TIMED_OUT) throw new UnknownOutcome(`no answer within ${RELEASE_MS} ms`);
  }
}
