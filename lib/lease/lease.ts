import { TIMED_OUT, within } from '../host.js';
import { show } from '../show.js';
import { pickFree, survey } from './candidates.js';
import { describeSkew, firstClaim } from './first-claim.js';
import { LeaseState, type LeaseStatus } from './lease-state.js';
import { pinLayout } from './pin.js';
import { processOf, newHolder, nodeScope, recordOf } from './record.js';
import { Reservation, type Loss, type Span } from './reservation.js';
import { reasonOf, UnknownOutcome, type Snapshot, type StoreLink } from './store-link.js';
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
  /** Whether the last renewal got ahead of the clock. If not, the timer alone tries again. */
  private worthHurrying = true;
  private reportedLost: Span | undefined;
  private cancelTimer = (): void => {};

  constructor(
    private readonly terms: Terms,
    private readonly link: StoreLink,
    private readonly tenant: Tenant,
  ) {
    const { namespace, structure, durationMs, host } = terms;
    this.state = new LeaseState(terms.emit);
    this.reservation = new Reservation(
      link,
      nodeScope(namespace, structure),
      () => newHolder(host),
      (storeNow) => Math.max(storeNow + durationMs, tenant.lastUsed() + Math.ceil(durationMs / 3)),
      (span) => tenant.moveTo(span),
    );
  }

  async start(): Promise<void> {
    try {
      await firstClaim(this.terms, this.link, this.reservation).finally(() =>
        this.link.goBackground(periodOf(this.terms)),
      );
    } catch (error) {
      // A claim with an unknown outcome may have been stored, and a restart would find it in its way.
      await this.giveBack().catch(() => {});
      throw error;
    }
    this.announce();
    this.schedule();
  }

  /** Renews ahead of time. */
  hurry(): void {
    if (this.worthHurrying) this.renew();
  }

  /** A short wait for the renewal that `hurry` starts, or `undefined` if none is worth having. */
  awaitRenewal(): Promise<unknown> | undefined {
    this.hurry();
    if (!this.worthHurrying || !this.renewal) return undefined;
    // Callers share one deadline, so a store that hangs costs one wait and not one each.
    return (this.briefWait ??= within(this.terms.host, BRIEF_WAIT_MS, this.renewal, true));
  }

  status(): LeaseStatus {
    const { holder, ceiling } = this.reservation.span!;
    const { namespace } = this.terms;
    return {
      state: this.state.current,
      namespace,
      holder: processOf(holder),
      ceiling,
      skewMs: this.link.skewMs,
    };
  }

  /** The tenant must have stopped issuing. Never rejects. */
  async release(): Promise<void> {
    const { emit } = this.terms;
    const { node } = this.reservation.span!;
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

  private async giveBack(): Promise<void> {
    const release = (): Promise<void> => this.reservation.release(this.tenant.lastUsed());
    if ((await within(this.terms.host, RELEASE_MS, release().catch(release), true)) === TIMED_OUT) {
      throw new UnknownOutcome(`no answer within ${RELEASE_MS} ms`);
    }
  }

  private get closed(): boolean {
    return this.state.current === 'released';
  }

  private schedule(): void {
    this.cancelTimer = this.terms.host.after(periodOf(this.terms), () => {
      this.schedule();
      this.renew();
    });
  }

  private renew(): void {
    if (this.closed) return;
    this.renewal ??= this.keepNode()
      // One failure may be a dropped connection. A pause halfway leaves a ceiling that is old already.
      .then(
        (ahead) => ahead || (this.state.current === 'held' && this.keepNode()),
        () => this.keepNode(),
      )
      .catch((error: unknown) => {
        this.state.failed(this.reservation.span!.node, error);
        return false;
      })
      .then((ahead) => {
        this.worthHurrying = ahead;
        this.renewal = this.briefWait = undefined;
      });
  }

  /** Renews, or claims again. Resolves to whether timestamps can now follow the clock. */
  private async keepNode(): Promise<boolean> {
    if (this.closed) return false;
    const loss = await this.reservation.renew();
    if (loss && !(await this.claimAgain(loss))) return false;
    const { node, ceiling } = this.reservation.span!;
    const skew = describeSkew(this.terms, this.link.skewMs);
    if (skew) this.state.skewed(skew);
    else this.state.held(node);
    return Math.max(this.terms.clock(), this.tenant.lastUsed()) <= ceiling - periodOf(this.terms);
  }

  private async claimAgain(loss: Loss): Promise<boolean> {
    const span = this.reservation.span!;
    const trouble = `Lost node ${span.node}: ${LOSSES[loss]}. IDs come from what is already reserved until a node is claimed again.`;
    // A store that reads but cannot write would otherwise swing between two states, with an event each.
    if (span !== this.reportedLost) this.state.lost(span.node, trouble);
    this.reportedLost = span;
    if (this.closed) return false;
    // The pins have probably gone the way of the record.
    if (loss === 'vanished') await pinLayout(this.link, this.terms.namespace, this.terms.structure);
    const claimed = await this.reservation.claim((snapshot) => this.chooseAgain(snapshot));
    if (claimed) this.announce();
    else this.state.lost(span.node, trouble);
    return claimed;
  }

  /** The same node if possible: a store that lost writes would hand its reserved time to another. */
  private chooseAgain(snapshot: Snapshot): number | undefined {
    const { node, holder } = this.reservation.span!;
    const record = recordOf(snapshot.values.get(String(node)));
    if (record && (record.holder === holder || record.ceiling < snapshot.now)) return node;
    const { candidates, host } = this.terms;
    return pickFree(survey(candidates, snapshot, host), Infinity, host);
  }

  private announce(): void {
    const { node } = this.reservation.span!;
    this.state.acquired(node, `Reserved node ${node} in namespace ${show(this.terms.namespace)}.`);
  }
}
