import type { GeneratorOptions, NodeStore, SnowflakeEvent } from 'nestjs-snowflake-id/core';
import { startGenerator } from '../../lib/start/start-generator.js';
import type { Host } from '../../lib/host.js';
import { countAbove } from '../../lib/lease/counter-fence.js';
import { Exclusions } from '../../lib/lease/exclusions.js';
import { Fence } from '../../lib/lease/fence.js';
import { StoreLink } from '../../lib/lease/store-link.js';
import { resolveOptions } from '../../lib/options/resolve-options.js';
import { Call, healthy, VirtualStore } from './virtual-store.js';

/** What a true clock reads when a world begins. */
export const START = Date.UTC(2030, 0, 1);
const HANG_MS = 600_000;

/** Processes and a store in virtual time. The same seed and the same steps give the same history. */
export class World {
  /** True milliseconds since the world began. */
  now = 0;
  readonly store = new VirtualStore(() => START + this.now);
  private readonly agenda: { time: number; action: () => void }[] = [];
  private processes = 0;

  constructor(private seed = 1) {}

  /** From 0 up to 1: a counter, scrambled by the finalizer of MurmurHash3. */
  readonly random = () => {
    let x = (this.seed = (this.seed + 0x9e3779b9) | 0);
    x = Math.imul(x ^ (x >>> 16), 0x85ebca6b);
    x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
    return ((x ^ (x >>> 16)) >>> 0) / 2 ** 32;
  };

  spawn(offsetMs = 0) {
    return new VirtualProcess(this, ++this.processes, offsetMs);
  }

  /** A new process with its generator running. */
  async start(options: GeneratorOptions = {}, offsetMs = 0) {
    return this.spawn(offsetMs).start(options);
  }

  at(time: number, action: () => void) {
    const later = this.agenda.findLastIndex((entry) => entry.time > time);
    this.agenda.splice(later + 1, 0, { time, action });
  }

  async run(ms: number) {
    await this.runWhile(() => true, this.now + ms);
  }

  /** Lets time pass until `promise` settles, and settles as it does. */
  async until<T>(promise: Promise<T>): Promise<T> {
    let pending = true;
    const settle = () => (pending = false);
    promise.then(settle, settle);
    await this.runWhile(() => pending, this.now + HANG_MS);
    if (pending) throw new Error(`Still waiting after ${HANG_MS} virtual ms.`);
    return promise;
  }

  private async runWhile(condition: () => boolean, end: number) {
    // Every promise chain has run as far as it can before the next thing happens.
    while ((await new Promise(setImmediate), condition())) {
      if ((this.agenda.at(-1)?.time ?? Infinity) > end) return void (this.now = end);
      const { time, action } = this.agenda.pop()!;
      this.now = Math.max(this.now, time);
      action();
    }
  }
}

/** One process: its clock, its timers, and its network path to the store. */
export class VirtualProcess {
  readonly events: SnowflakeEvent[] = [];
  readonly calls: Call[] = [];
  readonly timers = new Set<{ keepAlive: boolean }>();
  /** What becomes of each store call that no trap catches. */
  network = healthy;
  /** Whether its database user may read the identity of the store's table. */
  readsIdentity = true;
  private readonly traps = new Map<(call: Call) => boolean, (call: Call) => void>();
  private resumesAt = 0;
  private crashed = false;
  private tokens = 0;

  constructor(
    private readonly world: World,
    readonly id: number,
    /** How far the wall clock is from the true one. */
    public offsetMs: number,
  ) {}

  readonly clock = () => Math.floor(START + this.host.elapsed() + this.offsetMs);

  readonly host: Host = {
    elapsed: () => Math.max(this.world.now, this.resumesAt),
    block: (ms) => this.pause(ms),
    sleep: (ms) => new Promise((resolve) => this.host.after(ms, resolve, true)),
    after: (ms, callback, keepAlive = false) => {
      const timer = { keepAlive };
      this.timers.add(timer);
      // As in Node, no timer is shorter than a millisecond.
      this.at(this.host.elapsed() + Math.max(ms, 1), () => this.timers.delete(timer) && callback());
      return () => void this.timers.delete(timer);
    },
    random: () => this.world.random(),
    token: () => [this.id, ++this.tokens].map((n) => n.toString(16).padStart(12, '0')).join(''),
  };

  /** What its generator gets, if a test has changed that. */
  generatorHost: Host | undefined;

  readonly store: NodeStore = {
    read: (scope, key) => this.send(scope, key),
    compareAndSet: (scope, key, expected, next) => this.send(scope, key, { expected, next }),
  };

  /** Begins to start a generator. Nothing happens until the world runs. */
  async launch(options: GeneratorOptions = {}) {
    const onEvent = (event: SnowflakeEvent) => {
      this.events.push(event);
      options.onEvent?.(event);
    };
    const given = { store: this.store, clock: this.clock, ...options, onEvent };
    return startGenerator(resolveOptions(given, this.generatorHost ?? this.host));
  }

  async start(options: GeneratorOptions = {}) {
    const ids = await this.world.until(this.launch(options));
    return Object.assign(this, { ids, close: () => this.world.until(ids.close()) });
  }

  /** What a command has in this process: a link to the store, and the terms that `options` give. */
  command(options: GeneratorOptions = {}) {
    const given = { store: this.store, clock: this.clock, onEvent: () => {}, ...options };
    const { terms, runtime } = resolveOptions(given, this.host);
    const link = new StoreLink(this.store, runtime);
    const fence = () => new Fence(link, { ...terms, fenceMode: 'on' }, runtime, 'command');
    return {
      exclusions: new Exclusions(link, terms, runtime),
      view: () => fence().view(0),
      raiseFence: () => fence().raiseByHand(),
      countAbove: (highest: number) => countAbove(link, terms, fence(), highest),
    };
  }

  /** Holds back the next call that matches. The test then decides what becomes of it, and when. */
  trap(matches: (call: Call) => boolean) {
    return new Promise<Call>((resolve) => this.traps.set((call) => matches(call), resolve));
  }

  /** As SIGSTOP: timers and replies pile up. */
  pause(ms: number) {
    this.resumesAt = this.host.elapsed() + ms;
  }

  /** As SIGKILL. Requests already sent still arrive. */
  crash() {
    this.crashed = true;
  }

  get running() {
    return !this.crashed && this.resumesAt <= this.world.now;
  }

  get keptAlive() {
    return [...this.timers].some(({ keepAlive }) => keepAlive);
  }

  /** Without the events about timestamps, which only follow from the others. */
  get eventTypes() {
    return this.events.map(({ type }) => type).filter((type) => !type.startsWith('timestamps'));
  }

  /** Runs `action` in this process at `time`, or as soon after as the process runs. */
  at(time: number, action: () => void) {
    this.world.at(time, () => {
      if (this.running) action();
      else if (!this.crashed) this.at(this.resumesAt, action);
    });
  }

  private send<T>(scope: string, key?: string, write?: Call['write']) {
    const call = new Call(this.world, this, scope, key, write);
    this.calls.push(call);
    const trap = [...this.traps].find(([matches]) => matches(call));
    if (trap) this.traps.delete(trap[0]);
    (trap?.[1] ?? this.network)(call);
    return call.answer as Promise<T>;
  }
}
