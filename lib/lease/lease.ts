import { TIMED_OUT, within } from '../host.js';
import { show, showCause } from '../show.js';
import { pickFree, survey } from './candidates.js';
import { describeSkew, firstClaim } from './first-claim.js';
import { LeaseState, type LeaseStatus } from './lease-state.js';
import { labelOf, newHolder, nodeScope, readRecord } from './record.js';
import { Reservation, type Loss, type Span } from './reservation.js';
import { UnknownOutcome, type Snapshot, type StoreLink } from './store-link.js';
import { periodOf, type Terms } from './terms.js';

/** The generator, as its lease sees it. */
export interface Tenant {
  /** The start of the last tick used, in Unix ms, or 0. */
  lastUsed(): number;
  /** Issue from this span, and no other, from now on. */
  moveTo(span: Span): void;
}

const BRIEF_WAIT_MS = 1000;
const RELEASE_MS = 3000;

const LOSSES: Record<Loss, string> = {
  taken: 'another generator has claimed it',
  vanished: 'its record has vanished, so the store has lost writes and IDs could repeat',
  fallen: 'its ceiling has fallen, so the store has lost writes and IDs could repeat',
  unreadable: 'its record is damaged or in a newer format',
};

/** Keeps a `Reservation` ahead of the clock: when to renew, and what to do when that fails. */
export class Lease {
  readonly state: LeaseState;
  private readonly reservation: Reservation;
  private renewal: Promise<void> | undefined;
  private briefWait: Promise<unknown> | undefined;
  private cancelTimer = (): void => {};

  constructor(
    private readonly terms: Terms,
    private readonly link: StoreLink,
    private readonly tenant: Tenant,
  ) {
    const { namespace, shape, durationMs, host } = terms;
    this.state = new LeaseState(terms.emit);
    this.reservation = new Reservation(
      link,
      nodeScope(namespace, shape),
      () => newHolder(host),
      (storeNow) => Math.max(storeNow + durationMs, tenant.lastUsed() + Math.ceil(durationMs / 3)),
      (span) => tenant.moveTo(span),
    );
  }

  async start(): Promise<void> {
    await firstClaim(this.terms, this.link, this.reservation);
    this.link.goBackground(periodOf(this.terms));
    this.announce();
    this.schedule();
  }

  /** Renews ahead of time, unless the last renewal went wrong: then the timer alone retries. */
  hurry(): void {
    if (this.state.current === 'held') this.renew();
  }

  /** A short wait for the renewal that `hurry` starts, or `undefined` if none is worth having. */
  awaitRenewal(): Promise<unknown> | undefined {
    this.hurry();
    if (this.state.current !== 'held' || !this.renewal) return undefined;
    // Callers share one deadline, so a store that hangs costs one wait and not one each.
    return (this.briefWait ??= within(this.terms.host, BRIEF_WAIT_MS, this.renewal, true));
  }

  status(): LeaseStatus {
    const { holder, ceiling } = this.reservation.span!;
    const { namespace } = this.terms;
    return {
      state: this.state.current,
      namespace,
      holder: labelOf(holder),
      ceiling,
      skewMs: this.link.skewMs,
    };
  }

  /** The tenant must have stopped issuing. Never rejects. */
  async release(): Promise<void> {
    const { host, emit } = this.terms;
    const { node } = this.reservation.span!;
    this.state.released();
    this.cancelTimer();
    const work = this.reservation.release(this.tenant.lastUsed());
    try {
      if ((await within(host, RELEASE_MS, work, true)) === TIMED_OUT) {
        throw new UnknownOutcome(`no answer within ${RELEASE_MS} ms`);
      }
      emit('lease-released', `Released node ${node}.`, { node });
    } catch (error) {
      const reason = error instanceof UnknownOutcome ? error.reason : showCause(error);
      emit(
        'release-failed',
        `Node ${node} was not released (${reason}). It is free once its lease ends.`,
        { node },
      );
    }
  }

  private schedule(): void {
    if (this.state.current === 'released') return;
    this.cancelTimer = this.terms.host.after(periodOf(this.terms), () => {
      this.schedule();
      this.renew();
    });
  }

  private renew(): void {
    this.renewal ??= this.keepNode()
      // One failure may be a dropped connection, or a deadline that passed while we were paused.
      .catch(() => this.keepNode())
      .catch((error: unknown) => this.state.unreachable(error))
      .finally(() => (this.renewal = this.briefWait = undefined));
  }

  private async keepNode(): Promise<void> {
    if (this.state.current === 'released') return;
    const { node } = this.reservation.span!;
    const loss = await this.reservation.renew();
    if (loss) {
      this.state.lost(
        node,
        `Lost node ${node}: ${LOSSES[loss]}. IDs come from what is already reserved until a node is claimed again.`,
      );
      if (!(await this.reservation.claim((snapshot) => this.chooseAgain(snapshot)))) return;
      this.announce();
    }
    const skew = describeSkew(this.terms, this.link.skewMs);
    if (skew) this.state.skewed(skew);
    else this.state.held(node);
  }

  /** The same node if possible: a store that lost writes would hand its reserved time to another. */
  private chooseAgain(snapshot: Snapshot): number | undefined {
    const { node, holder } = this.reservation.span!;
    const text = snapshot.values.get(String(node));
    if (text === undefined || readRecord(text)?.holder === holder) return node;
    const { candidates, host } = this.terms;
    return pickFree(survey(candidates, snapshot, host), Infinity, host);
  }

  private announce(): void {
    const { node } = this.reservation.span!;
    this.state.acquired(node, `Reserved node ${node} in namespace ${show(this.terms.namespace)}.`);
  }
}
