import { LayoutExpiredError, LeaseError, SequenceExhaustedError } from '../errors.js';
import type { Runtime } from '../host.js';
import { reserveBlock, type Block } from '../lease/blocks.js';
import { valuesPerMs } from '../lease/counter-fence.js';
import { Fence } from '../lease/fence.js';
import { LeaseState } from '../lease/lease-state.js';
import { describeNarrowCounter } from '../lease/loss-messages.js';
import { processOf } from '../lease/record.js';
import type { StartUp } from '../lease/start-up.js';
import { inBackground, type StoreLink } from '../lease/store-link.js';
import type { LeaseTerms } from '../lease/terms.js';
import { closedError, type IdSource } from './generator.js';
import { IdWriter } from './id-writer.js';

/** The smallest block. A larger one serves longer sync bursts, but a restart wastes more of it. */
const BLOCK_SIZE = 10_000;
const MAX_BLOCK_SIZE = 100_000_000;
const MAX_RETRY_MS = 1000;

/** IDs for a layout without a timestamp: counts through blocks that it reserves ahead of use. */
export class CounterSource implements IdSource {
  private readonly writer: IdWriter;
  private readonly state: LeaseState;
  private readonly fence: Fence;
  private readonly leastSize: number;
  /** The blocks with values left, oldest first, and the last value issued. */
  private readonly blocks: Block[] = [];
  private value = 0;
  private left = 0;
  private newest: Block | undefined;
  private size: number;
  private reservedAt = -Infinity;
  /** Set while the next block is on its way. */
  private refilling: Promise<void> | undefined;
  private cancelTimer: (() => void) | undefined;
  /** Set while callers wait for that block. */
  private wait: Promise<void> | undefined;
  private endWait: (() => void) | undefined;
  private isClosed = false;

  constructor(
    private readonly link: StoreLink,
    private readonly terms: LeaseTerms,
    private readonly node: number,
    private readonly runtime: Runtime,
  ) {
    this.writer = new IdWriter(terms.structure, node);
    this.state = new LeaseState(runtime.emit);
    this.fence = new Fence(link, terms, runtime);
    this.size = this.leastSize = Math.min(
      BLOCK_SIZE,
      Math.ceil(terms.structure.sequence.size / 16),
    );
  }

  /** Reserves the first block. `setUp` ends the line that announces it. */
  async acquire(startUp: StartUp, setUp: string): Promise<void> {
    await startUp.run(() => this.reserve(0));
    this.link.policy = inBackground(this.terms.timing.periodMs, (silence) => {
      this.state.failed(this.node, silence);
      this.endWait?.();
    });
    this.require(1);
    const { structure } = this.terms;
    if (this.newest!.fence.history && valuesPerMs(structure) === 0) {
      this.runtime.emit('config-warning', describeNarrowCounter(structure));
    }
    const first = this.newest!.floor + 1;
    this.state.acquired(this.node, `Counting on node ${this.node} from ${first} ${setUp}.`);
  }

  nextId(): string {
    this.require(1);
    return this.writer.text(0, this.take());
  }

  nextBigInt(): bigint {
    this.require(1);
    return this.writer.bigInt(0, this.take());
  }

  nextIds(count: number): string[] {
    this.require(count);
    return Array.from({ length: count }, () => this.writer.text(0, this.take()));
  }

  awaitRenewal(): undefined {}

  fill(ids: string[], count: number): Promise<unknown> | undefined {
    if (this.left < count && this.state.current === 'held' && !this.isSpent) {
      return this.waitFor(this.refill(count - this.left));
    }
    for (const id of this.nextIds(count)) ids.push(id);
    return undefined;
  }

  status(): ReturnType<IdSource['status']> {
    const { holder, ceiling } = this.newest!;
    const { current: state } = this.state;
    return {
      node: this.node,
      canIssue: !this.isClosed && (this.left > 0 || (state === 'held' && !this.isSpent)),
      clockBehindMs: 0,
      regressions: 0,
      lastRegression: null,
      lease: {
        state,
        namespace: this.terms.namespace,
        holder: processOf(holder),
        ceiling,
        skewMs: 0,
      },
      expiresAt: null,
    };
  }

  gauges(): ReturnType<IdSource['gauges']> {
    return { driftMs: 0, reserve: this.isClosed ? 0 : this.left, losses: this.fence.losses };
  }

  fencedUntil(): number {
    return 0;
  }

  stop(): void {
    this.isClosed = true;
  }

  /** Blocks are never given back: another generator may have reserved above them. */
  async release(): Promise<void> {
    this.state.released();
    this.link.policy = inBackground(this.terms.timing.periodMs);
    this.cancelTimer?.();
    this.endWait?.();
  }

  /** Whether the last value of the sequence has been reserved. */
  private get isSpent(): boolean {
    return this.newest!.ceiling >= this.terms.structure.sequence.size - 1;
  }

  private require(count: number): void {
    if (this.left >= count && !this.isClosed) return;
    if (this.isClosed || this.state.current === 'released') throw closedError();
    const { name, sequence } = this.terms.structure;
    if (this.isSpent) {
      throw new LayoutExpiredError(
        `Layout "${name}" has ${this.left} of its ${sequence.size - 1} sequence values left on node ${this.node}. Use another node, or a version with more sequence bits.`,
      );
    }
    const shortage = `Only ${this.left} reserved IDs are left, and this call needs ${count}.`;
    throw this.state.current === 'held'
      ? new SequenceExhaustedError(
          `${shortage} Use nextIdAsync() or nextIdsAsync(), which wait for the store.`,
        )
      : new LeaseError(`${shortage} ${this.state.trouble}`);
  }

  private take(): number {
    if (this.value >= this.blocks[0].ceiling) this.blocks.shift();
    this.value = Math.max(this.value, this.blocks[0].floor) + 1;
    this.left--;
    if (this.left <= this.size / 2) this.refillIn(0);
    return this.value;
  }

  /** Ends with `refill`, or when the store has gone silent. Until then the process stays alive. */
  private waitFor(refill: Promise<void>): Promise<void> {
    return (this.wait ??= new Promise<void>((resolve) => {
      const letExit = this.runtime.host.after(Infinity, () => {}, true);
      this.endWait = () => resolve(letExit());
      void refill.then(this.endWait);
    }).finally(() => (this.wait = undefined)));
  }

  private refillIn(ms: number): void {
    if (this.cancelTimer || this.refilling || this.isSpent || this.state.current === 'released')
      return;
    this.cancelTimer = this.runtime.host.after(ms, () => void this.refill(0));
  }

  private refill(extra: number): Promise<void> {
    this.cancelTimer?.();
    this.cancelTimer = undefined;
    return (this.refilling ??= this.reserve(extra)
      .catch(() => this.reserve(extra))
      .then(
        () => this.state.held(this.node),
        (error: unknown) => this.state.failed(this.node, error),
      )
      .finally(() => {
        this.refilling = undefined;
        if (this.state.current !== 'held')
          this.refillIn(Math.min(this.terms.timing.periodMs, MAX_RETRY_MS));
        else if (this.left <= this.size / 2) this.refillIn(0);
      }));
  }

  /**
   * Blocks grow and shrink so that each lasts about one renewal period, whatever the ID rate.
   * `extra` is for a call that is waiting: one large batch is no reason for large blocks.
   */
  private async reserve(extra: number): Promise<void> {
    if (this.state.current === 'released') return;
    const { host } = this.runtime;
    const { structure } = this.terms;
    const scale = Math.min(this.terms.timing.periodMs / (host.elapsed() - this.reservedAt), 4);
    const most = Math.min(MAX_BLOCK_SIZE, Math.ceil(structure.sequence.size / 16));
    const size = Math.max(Math.min(Math.ceil(this.size * scale), most), this.leastSize);
    const wanted = { node: this.node, size: size + extra, last: this.newest };
    const block = await reserveBlock(this.link, this.fence, this.terms, host, wanted);
    // The limit can cut a block short. Taking that for demand would start refills without end.
    this.size = Math.max(Math.min(size, block.ceiling - block.floor), this.leastSize);
    this.reservedAt = host.elapsed();
    this.newest = block;
    this.left += block.ceiling - block.floor;
    if (block.ceiling > block.floor) this.blocks.push(block);
    if (block.hasFallen) {
      this.state.lost(
        this.node,
        `The ceiling of node ${this.node} has fallen, so the store has lost writes. Unless that was a failover and a fence was raised, IDs may have repeated: see "A counter has stopped" in docs/troubleshooting.md.`,
      );
    }
  }
}
