import { LayoutExpiredError, LeaseError, SequenceExhaustedError } from '../errors.js';
import { reserveBlock, type Block } from '../lease/blocks.js';
import { LeaseState } from '../lease/lease-state.js';
import { processOf } from '../lease/record.js';
import type { StoreLink } from '../lease/store-link.js';
import { describeSetUp, type ResolvedOptions } from '../options/resolve-options.js';
import { closedError, type GeneratorStatus, type IdSource } from './generator.js';
import { IdWriter } from './id-writer.js';

/** A restart wastes what is left of a block, and a sync burst can use no more than is reserved. */
const BLOCK_SIZE = 10_000;
const MAX_BLOCK_SIZE = 100_000_000;
const MAX_RETRY_MS = 1000;

/** IDs for a layout without a timestamp: counts through blocks that it reserves ahead of use. */
export class CounterSource implements IdSource {
  private readonly node: number;
  private readonly writer: IdWriter;
  private readonly state: LeaseState;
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
  private endWait: (() => void) | undefined;
  private losses = 0;
  private closed = false;

  static async start(options: ResolvedOptions, link: StoreLink): Promise<CounterSource> {
    const counter = new CounterSource(options, link);
    await counter.start();
    return counter;
  }

  private constructor(
    private readonly options: ResolvedOptions,
    private readonly link: StoreLink,
  ) {
    this.node = options.candidates.nodeAt(0);
    this.writer = new IdWriter(options.structure, this.node);
    this.state = new LeaseState(options.emit);
    this.size = this.leastSize = Math.min(
      BLOCK_SIZE,
      Math.ceil(options.structure.sequence.size / 16),
    );
  }

  private async start(): Promise<void> {
    await this.link.retry(() => this.reserve(0));
    this.link.goBackground(this.options.timing.periodMs, (silence) => {
      this.state.failed(this.node, silence);
      this.endWait?.();
    });
    this.require(1);
    this.state.acquired(
      this.node,
      `Counting on node ${this.node} from ${this.newest!.floor + 1} ${describeSetUp(this.options)}.`,
    );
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

  prepare(): undefined {}

  fill(ids: string[], count: number): Promise<unknown> | undefined {
    if (this.left < count && this.state.current === 'held' && !this.spent) {
      return this.waitFor(this.refill(count - this.left));
    }
    for (const id of this.nextIds(count)) ids.push(id);
    return undefined;
  }

  status(): GeneratorStatus {
    const { holder, ceiling } = this.newest!;
    const { current: state } = this.state;
    return {
      node: this.node,
      canIssue: !this.closed && (this.left > 0 || (state === 'held' && !this.spent)),
      clockBehindMs: 0,
      regressions: 0,
      lastRegression: null,
      lease: {
        state,
        namespace: this.options.namespace,
        holder: processOf(holder),
        ceiling,
        skewMs: 0,
      },
      expiresAt: null,
    };
  }

  gauges(): ReturnType<IdSource['gauges']> {
    return { driftMs: 0, reserve: this.closed ? 0 : this.left, losses: this.losses };
  }

  fencedUntil(): number {
    return 0;
  }

  stop(): void {
    this.closed = true;
  }

  /** Blocks are never given back: another generator may have reserved above them. */
  async release(): Promise<void> {
    this.state.released();
    this.link.stopResending();
    this.cancelTimer?.();
    this.endWait?.();
  }

  /** Whether the last value of the sequence has been reserved. */
  private get spent(): boolean {
    return this.newest!.ceiling >= this.options.structure.sequence.size - 1;
  }

  private require(count: number): void {
    if (this.left >= count && !this.closed) return;
    if (this.closed || this.state.current === 'released') throw closedError();
    const { name, sequence } = this.options.structure;
    if (this.spent) {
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
    return new Promise((resolve) => {
      const letExit = this.options.host.after(Infinity, () => {}, true);
      this.endWait = () => resolve(letExit());
      void refill.then(this.endWait);
    });
  }

  private refillIn(ms: number): void {
    if (this.cancelTimer || this.refilling || this.spent || this.state.current === 'released')
      return;
    this.cancelTimer = this.options.host.after(ms, () => void this.refill(0));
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
          this.refillIn(Math.min(this.options.timing.periodMs, MAX_RETRY_MS));
        else if (this.left <= this.size / 2) this.refillIn(0);
      }));
  }

  /**
   * Blocks grow and shrink so that each lasts about one renewal period, whatever the ID rate.
   * `extra` is for a call that is waiting: one large batch is no reason for large blocks.
   */
  private async reserve(extra: number): Promise<void> {
    if (this.state.current === 'released') return;
    const { host, structure } = this.options;
    const scale = Math.min(this.options.timing.periodMs / (host.elapsed() - this.reservedAt), 4);
    const most = Math.min(MAX_BLOCK_SIZE, Math.ceil(structure.sequence.size / 16));
    const size = Math.max(Math.min(Math.ceil(this.size * scale), most), this.leastSize);
    const block = await reserveBlock(
      this.options,
      this.link,
      size + extra,
      this.newest?.ceiling ?? 0,
    );
    this.size = size;
    this.reservedAt = host.elapsed();
    this.newest = block;
    this.left += block.ceiling - block.floor;
    if (block.ceiling > block.floor) this.blocks.push(block);
    if (block.fell) {
      this.losses++;
      this.state.lost(
        this.node,
        `The ceiling of node ${this.node} has fallen, so the store has lost writes and IDs could repeat.`,
      );
    }
  }
}
