import { readFence, readRecord } from '../../lib/lease/record.js';
import type { VirtualProcess, World } from './virtual-world.js';

const LATENCY_MS = 0.25;
/** The scope of the node records of a layout without constants, in the default namespace. */
export const NODES = 'nodes:0:default';

/** A primary and its replica. It keeps every write, unless a test edits it or makes it fail over. */
export class VirtualStore {
  readonly scopes = new Map<string, Map<string, string>>();
  /** How far the store's clock is from the true one. */
  offsetMs = 0;
  /** Undefined for a store that tells none. */
  history: string | undefined;
  /** The identity of its table. Undefined for a store that tells none. */
  identity: string | undefined;
  /** While this is set, a write shows in reads, but its sender gets an error. */
  standbyCutOff = false;
  /** Every write, oldest first. */
  readonly log: { scope: string; key: string; previous: string | null; next: string }[] = [];
  private failovers = 0;
  private tables = 0;

  constructor(private readonly trueClock: () => number) {}

  get now() {
    return Math.floor(this.trueClock() + this.offsetMs);
  }

  scope(name = NODES) {
    if (!this.scopes.has(name)) this.scopes.set(name, new Map());
    return this.scopes.get(name)!;
  }

  record(node: number, scope = NODES) {
    return readRecord(this.scope(scope).get(String(node)) ?? '')!;
  }

  fence(version = 0) {
    return readFence(this.scope('pins:default').get(`fence:${version}`) ?? '')!;
  }

  /** Promotes a replica that has only the first `kept` writes. */
  failOver(kept = this.log.length) {
    this.restore(kept);
    this.standbyCutOff = false;
    this.history &&= `history ${++this.failovers}`;
  }

  /** Loads a backup that has only the first `kept` writes. The history stays as it is. */
  restore(kept: number) {
    for (const { scope, key, previous } of this.log.splice(kept).toReversed()) {
      if (previous === null) this.scope(scope).delete(key);
      else this.scope(scope).set(key, previous);
    }
  }

  /** As `restore`, into a table that is made anew. */
  loadDump(kept = this.log.length) {
    this.restore(kept);
    this.identity &&= `table ${++this.tables}`;
  }

  /** As FLUSHALL, which leaves the history as it is. */
  wipe() {
    this.scopes.clear();
    this.log.length = 0;
  }

  execute({ scope, key, write, sender }: Call) {
    const values = this.scope(scope);
    if (!write) {
      const wanted = [...values].filter(([name]) => key === undefined || name === key);
      const { now, history } = this;
      const identity = sender?.readsIdentity === false ? undefined : this.identity;
      return { now, values: Object.fromEntries(wanted), history, identity };
    }
    if ((values.get(key!) ?? null) !== write.expected) return false;
    values.set(key!, write.next);
    this.log.push({ scope, key: key!, previous: write.expected, next: write.next });
    return this.standbyCutOff ? new Error('the session was ended') : true;
  }
}

/** One request. Whether and when it reaches the store is apart from what its sender hears. */
export class Call {
  readonly answer: Promise<unknown>;
  /** What the store made of it, once it has arrived. */
  result: unknown;
  private resolve!: (value: unknown) => void;
  private reject!: (error: Error) => void;

  constructor(
    private readonly world: World,
    readonly sender: VirtualProcess,
    readonly scope: string,
    readonly key: string | undefined,
    readonly write: { expected: string | null; next: string } | undefined,
  ) {
    this.answer = new Promise((resolve, reject) => Object.assign(this, { resolve, reject }));
  }

  /** Arrives at the store now. */
  commit() {
    this.result = this.world.store.execute(this);
    return this;
  }

  reply(value = this.result, ms = LATENCY_MS) {
    this.sender.at(this.world.now + ms, () =>
      value instanceof Error ? this.reject(value) : this.resolve(value),
    );
  }

  fail(error = new Error('connection refused')) {
    this.sender.at(this.world.now + LATENCY_MS, () => this.reject(error));
  }

  deliver(sendMs = LATENCY_MS, replyMs = LATENCY_MS) {
    this.world.at(this.world.now + sendMs, () => this.commit().reply(this.result, replyMs));
  }
}

export const isNodeRead = (call: Call) => !call.write && call.scope.startsWith('nodes:');
export const isNodeWrite = (call: Call) => !!call.write && call.scope.startsWith('nodes:');
export const isFenceWrite = (call: Call) => !!call.write && call.key!.startsWith('fence:');

/** Networks, for `VirtualProcess.network`. */
export const healthy = (call: Call) => call.deliver();
export const refusing = (call: Call) => call.fail();
export const hanging = () => {};
export const readOnly = (call: Call) => (call.write ? call.fail() : call.deliver());
