import assert from 'node:assert/strict';
import { SnowflakeError, type DecodedSnowflake } from 'nestjs-snowflake-id/core';
import type { ManagedGenerator } from '../../../lib/generator/managed-generator.js';
import { healthy, type Call } from '../virtual-store.js';
import { START, World, type VirtualProcess } from '../virtual-world.js';
import { Fleet } from './fleet.js';
import { Ledger } from './ledger.js';
import { Losses } from './losses.js';
import { Operator } from './operator.js';

const STEPS = 300;
const MAX_MEMBERS = 5;

interface Member extends ReturnType<Fleet['member']> {
  process: VirtualProcess;
  /** Set once it has started. */
  ids?: ManagedGenerator;
  /** Its start, async calls and close, none of which may hang. */
  waits: Promise<void>[];
  /** The results of its async calls, in the order of the calls. */
  served: string[][];
}

/**
 * One seeded run: real generators under random faults, and then with none. It throws if an ID
 * repeats, falls or was not reserved, or if a generator hangs, leaks or fails to recover.
 */
export class Simulation {
  readonly ledger = new Ledger();
  private readonly world: World;
  private readonly fleet: Fleet;
  private readonly losses: Losses;
  private readonly operator: Operator;
  private readonly members = new Set<Member>();
  private readonly closed: Member[] = [];
  private readonly lastOnNode = new Map<string, Member>();
  private readonly unanswered: Call[] = [];
  private faultRate = 0;
  private outageEnds = 0;
  private failure: unknown;
  private highestUsed = 0;
  /** Set while the operator keeps every replica stopped. */
  private counting: Promise<void> | undefined;

  constructor(
    seed: number,
    /** Told of each fault and each of its effects, so that a test can see that they occurred. */
    private readonly saw: (what: string, times?: number) => void = () => {},
  ) {
    this.world = new World(Math.imul(seed, 0x2c1b3c6d));
    this.fleet = new Fleet(seed, this.world.random);
    this.operator = new Operator(
      this.world,
      this.fleet,
      this.ledger,
      (call) => this.carry(call),
      saw,
    );
    this.losses = new Losses(this.world, this.fleet, this.operator, saw);
  }

  async run() {
    const { world, fleet } = this;
    for (let step = 0; step < STEPS; step++) {
      if (step % 50 === 0) this.faultRate = fleet.pick([0, 0.05, 0.2, 0.5]);
      this.act();
      if (!fleet.counts) this.operator.issue();
      await world.run(world.random() * fleet.pick([1, fleet.tickMs, fleet.durationMs / 3]));
      if (this.failure) throw this.failure;
      this.checkFences();
    }
    await this.endFaults();
    await this.checkRecovery();
    await this.checkNothingIsLeft();
    if (this.failure) throw this.failure;
    this.saw(fleet.counts ? 'counter layout' : `tick of ${fleet.tickMs} ms`);
  }

  /** Rule F9. The extra fifth of a lease allows for a clock that has gone back in a failover. */
  private checkFences() {
    const { store } = this.world;
    if (this.fleet.store === 'durable' || !store.fence()) return;
    const { until, leaseMs } = store.fence();
    assert(until <= store.now + 4.2 * leaseMs, `A fence ends ${until - store.now} ms ahead.`);
  }

  private act() {
    const { world, fleet } = this;
    const someLeases = () => world.random() * fleet.durationMs * fleet.pick([0.1, 1, 3]);
    const member = fleet.pick([...this.members]) as Member | undefined;
    const roll = world.random() * 100;
    if (this.counting) {
      if (roll < 10) this.losses.strike();
    } else if (!member || roll < 10) {
      // Most start with a clock that the store accepts.
      const offsetMs = world.store.offsetMs + (world.random() - 0.5) * fleet.durationMs * 0.7;
      if (this.members.size < MAX_MEMBERS) this.join(offsetMs);
    } else if (roll < 13) {
      if (fleet.store === 'durable') this.stepClock('store', world.store, someLeases());
      else this.losses.strike();
    } else if (roll < 14) {
      this.outageEnds = world.now + someLeases();
    } else if (roll < 20) {
      this.stepClock('local', member.process, someLeases());
    } else if (roll < 22) {
      this.saw('crash');
      member.process.crash();
      this.members.delete(member);
    } else if (roll < 25) {
      this.saw('pause');
      member.process.pause(someLeases());
    } else if (roll > 97) {
      if (!fleet.counts) this.operator.act();
      else if (fleet.needsOperator) void this.countAbove();
    } else if (member.ids && member.process.running) {
      if (roll < 28) this.close(member);
      else if (roll < 30) this.shutDown(member);
      else this.issue(member);
    }
  }

  /** Rule B4, as the manual asks: stop every replica, and only then look for the highest value. */
  private countAbove() {
    for (const { process } of this.members) process.crash();
    this.members.clear();
    for (const { ids } of this.closed) void ids?.close();
    return (this.counting = this.operator.countAbove(this.highestUsed).then(
      () => void (this.counting = undefined),
      (error) => void (this.failure ??= error),
    ));
  }

  private stepClock(whose: string, clock: { offsetMs: number }, sizeMs: number) {
    const offsetMs = this.fleet.pick([sizeMs, -sizeMs]);
    this.saw(`${whose} clock stepped ${offsetMs > clock.offsetMs ? 'forward' : 'back'}`);
    clock.offsetMs = offsetMs;
  }

  private join(offsetMs: number, plan = this.fleet.member()) {
    const process = this.world.spawn(offsetMs);
    const member: Member = { ...plan, process, waits: [], served: [] };
    process.network = (call) => this.carry(call);
    this.members.add(member);
    const onEvent = ({ type, message }) => {
      this.saw(type);
      if (message.includes('before its lease ended')) this.saw('node taken early');
      if (message.includes('written back')) this.saw('exclusion written back');
    };
    const starting = process.launch({ ...member.options, onEvent });
    this.await(member, starting, (ids) => {
      member.ids = ids;
      this.saw(`${member.kind} node`);
    });
    return member;
  }

  private close(member: Member) {
    this.await(member, member.ids!.close(), () => {});
    this.leave(member);
  }

  /** As Nest does it: the node is released, and work in flight asks for IDs afterwards. */
  private shutDown(member: Member) {
    const { world, fleet } = this;
    this.await(member, member.ids!.retire(), () => {});
    this.leave(member);
    member.process.at(world.now + world.random() * fleet.durationMs, () => {
      const before = this.ledger.issuers.size;
      for (let i = 0; i < 5; i++) this.issue(member);
      if (this.ledger.issuers.size > before) this.saw('ID after the release');
      void member.ids!.close();
    });
  }

  private leave(member: Member) {
    this.members.delete(member);
    this.closed.push(member);
  }

  /** The network. A request can arrive late, twice or never, whatever its sender is told. */
  private carry(call: Call) {
    const { world, fleet } = this;
    if (world.now < this.outageEnds) return call.fail();
    if (world.random() >= this.faultRate) return call.deliver();
    const lateMs = world.random() * fleet.durationMs * fleet.pick([0.1, 0.5, 2]);
    const arrive = (fault: string, ms: number) =>
      world.at(world.now + ms, () => {
        if (call.commit().result === true) this.saw(fault);
      });
    fleet.pick([
      () => (this.saw('request lost'), this.unanswered.push(call)),
      () => (this.saw('request refused'), call.fail()),
      () => (this.saw('request late'), call.deliver(lateMs)),
      () => (this.saw('reply late'), call.deliver(0, lateMs)),
      () => (arrive('write stored, reply lost', 0), this.unanswered.push(call)),
      () => (arrive('write stored, error returned', 0), call.fail()),
      () => (arrive('write stored after its error', lateMs), call.fail()),
      () => (
        arrive('write stored, false returned', 0),
        call.write ? call.reply(false) : call.fail()
      ),
      () => (this.saw('request repeated'), call.deliver(), arrive('repeat stored', lateMs)),
    ])();
  }

  private issue(member: Member) {
    const { fleet, ledger } = this;
    const ids = member.ids!;
    const count = fleet.pick(fleet.counts ? [1, 5, 60, 6000] : [1, 3, 4, 9, 30]);
    const [how, call] = fleet.pick([
      ['nextId', () => [ids.nextId()]],
      ['nextBigInt', () => [String(ids.nextBigInt())]],
      ['nextIds', () => ids.nextIds(count)],
      ['nextIdAsync', async () => [await ids.nextIdAsync()]],
      ['nextIdsAsync', () => ids.nextIdsAsync(count)],
    ] as const);
    const above = ledger.highestOf(member.process.id);
    try {
      const result = call();
      if (Array.isArray(result)) return this.enter(member, how, result, above);
      const place = member.served.push([]) - 1;
      this.await(member, result, (got) =>
        this.enter(member, how, (member.served[place] = got), above),
      );
    } catch (error) {
      this.refused(member, error);
    }
  }

  private enter(member: Member, how: string, ids: string[], above?: bigint) {
    this.ledger.enter(member.process.id, ids, above);
    this.saw(how);
    this.saw('IDs', ids.length);
    const parts = member.layout.decode(ids.at(-1)!);
    const used = this.fleet.counts ? parts.sequence : (parts as DecodedSnowflake).timestamp;
    const { ceiling } = this.world.store.record(parts.node, member.scope) ?? {};
    const fencedUntil = member.ids!.fencedUntil();
    this.highestUsed = Math.max(this.highestUsed, used);
    assert(
      this.fleet.losesAcknowledgedWrites || used <= ceiling,
      `${parts.id} uses ${used}, but the store's ceiling is ${ceiling}.`,
    );
    if (fencedUntil > this.world.store.now)
      this.saw(used > fencedUntil ? 'ID above a fence' : 'ID under a fence');

    const node = `${member.scope} ${parts.node}`;
    const before = this.lastOnNode.get(node) ?? member;
    if (before !== member) this.saw(this.members.has(before) ? 'node shared' : 'node reused');
    this.lastOnNode.set(node, member);
    if (
      this.fleet.counts &&
      ids.length > 1 &&
      used - member.layout.decode(ids[0]).sequence >= ids.length
    ) {
      this.saw('batch across a gap');
    }
    if (this.fleet.counts && used > 2 ** 40) this.saw('counter above a fence');
    if (member.layout.name === 'v1') this.saw('second version');
    if (member.options.borrowMs && used > member.process.clock()) this.saw('tick borrowed');
  }

  private await<T>(member: Member, promise: Promise<T>, then: (value: T) => void) {
    const wait = promise.then(then, (error) => this.refused(member, error));
    member.waits.push(wait.catch((error) => void (this.failure ??= error)));
  }

  private refused(member: Member, error: unknown) {
    if (!(error instanceof SnowflakeError) || error.code === 'SNOWFLAKE_CONFIG') throw error;
    this.saw(member.ids ? error.name : 'start refused');
    if (!member.ids) this.leave(member);
  }

  private async endFaults() {
    const { world, fleet } = this;
    this.faultRate = this.outageEnds = world.store.offsetMs = 0;
    world.store.standbyCutOff = false;
    for (const { process } of [...this.members, ...this.closed]) {
      process.offsetMs = 0;
      process.network = healthy;
    }
    // Waiting out a deadline would take hundreds of the shortest leases.
    if (fleet.durationMs < 1000) for (const call of this.unanswered) call.fail();
    else await world.run(5000);
    await world.until(Promise.all([...this.members, ...this.closed].flatMap(({ waits }) => waits)));
    await world.until(Promise.all([...this.operator.waits, this.counting]));
    await world.run(3 * fleet.durationMs);
    if (!fleet.counts) await world.until(this.operator.includeAll());
    await this.outlastLeases();
    if (fleet.needsOperator) await world.until(this.countAbove());
  }

  /** Waits until all that is reserved now is in the past, and every generator has renewed since. */
  private async outlastLeases() {
    const { world, fleet } = this;
    const ceilings = [...world.store.scopes]
      .filter(([scope]) => scope.startsWith('nodes:'))
      .flatMap(([scope, values]) =>
        [...values.keys()].map((key) => world.store.record(+key, scope)),
      )
      .map(({ ceiling }) => ceiling - START - world.now);
    // A counter's ceiling is no time, but a fence may have to end before its next block.
    await world.run(
      fleet.counts ? 4 * fleet.longestLeaseMs : Math.max(0, ...ceilings) + fleet.durationMs,
    );
  }

  /** Each survivor works. One that lacks a node gets it when those who have its nodes close. */
  private async checkRecovery() {
    const { world, fleet } = this;
    while (this.members.size > 0) {
      const holders = [...this.members].filter(({ ids }) => ids!.status().lease!.state === 'held');
      const taken = holders.map(({ scope, ids }) => `${scope} ${ids!.status().node}`);
      for (const { ids, nodes, scope, process } of this.members) {
        const { state } = ids!.status().lease!;
        const crowdedOut = state === 'lost' && nodes.every((n) => taken.includes(`${scope} ${n}`));
        assert(state === 'held' || crowdedOut, `Process ${process.id} is still ${state}.`);
        assert(!process.keptAlive, `Process ${process.id} is idle, but cannot exit.`);
      }
      for (const member of holders) await this.checkWorks(member);
      await world.run(fleet.durationMs);
    }
    const newcomer = this.join(0);
    await world.until(newcomer.waits[0]);
    assert(newcomer.ids, 'Every generator has closed, and yet a new one cannot start.');
    await this.checkWorks(newcomer);
  }

  private async checkWorks(member: Member) {
    const id = await this.world.until(member.ids!.nextIdAsync());
    this.enter(member, 'recovered', [id]);
    const parts = member.layout.decode(id) as DecodedSnowflake;
    const fenced = member.ids!.fencedUntil() > this.world.store.now - member.durationMs;
    const errorMs =
      this.fleet.counts || fenced ? 0 : Math.abs(parts.timestamp - member.process.clock());
    assert(
      errorMs <= this.fleet.tickMs,
      `The timestamp of ${parts.id} is still ${errorMs} ms off.`,
    );
    this.close(member);
  }

  private async checkNothingIsLeft() {
    await this.world.run(20_000);
    for (const { process, served } of this.closed) {
      assert.equal(process.timers.size, 0, `Process ${process.id} has left a timer running.`);
      // First come, first served: in the order of the calls, the IDs rise as well.
      new Ledger().enter(process.id, served.flat());
    }
  }
}
