import { readRecord } from '../../lib/lease/record.js';
import type { VirtualProcess, World } from './virtual-world.js';

const LATENCY_MS = 0.25;
/** The scope of the node records of a layout without constants, in the default namespace. */
export const NODES = 'nodes:0:default';

/** A store that keeps every write, unless a test edits it. */
export class VirtualStore {
  readonly scopes = new Map<string, Map<string, string>>();
  /** How far the store's clock is from the true one. */
  offsetMs = 0;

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

  execute({ scope, key, write }: Call) {
    const values = this.scope(scope);
    if (!write) {
      const wanted = [...values].filter(([name]) => key === undefined || name === key);
      return { now: this.now, values: Object.fromEntries(wanted) };
    }
    if ((values.get(key!) ?? null) !== write.expected) return false;
    values.set(key!, write.next);
    return true;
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
    private readonly sender: VirtualProcess,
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
    this.sender.at(this.world.now + ms, () => this.resolve(value));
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

/** Networks, for `VirtualProcess.network`. */
export const healthy = (call: Call) => call.deliver();
export const refusing = (call: Call) => call.fail();
export const hanging = () => {};
export const readOnly = (call: Call) => (call.write ? call.fail() : call.deliver());
