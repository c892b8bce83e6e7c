// The long run on one store: rounds of trouble, each of which ends in a loss of writes.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { startFailoverCluster } from '../support/failover-cluster.js';
import { until } from '../support/until.js';
import { Fleet } from './fleet.js';

const NODE_SCOPE = 'nodes:0:default';
const PIN_SCOPE = 'pins:default';
const LOSSES = ['failovers', 'wipes', 'restores'];

export class StoreRun {
  fleet = new Fleet();
  /** A failover, a wipe or a restore counts only if it lost a reservation. */
  counts = { rounds: 0, failovers: 0, wipes: 0, restores: 0, lostReservations: 0 };
  #cluster;
  #draws = 0;

  /** `settings` has the sizes for this store alone. */
  constructor(store, settings) {
    this.store = store;
    this.settings = settings;
  }

  get isComplete() {
    const { fleet, counts, settings } = this;
    return (
      fleet.ledger.ids >= settings.ids && LOSSES.every((kind) => counts[kind] >= settings[kind])
    );
  }

  /** Runs until it is complete, something fails, or `shouldStop` says so. Never rejects. */
  async run(shouldStop) {
    const { fleet } = this;
    try {
      this.#cluster = await startFailoverCluster(this.store);
      await this.#startNewcomer(this.#loadNewcomer());
      while (!this.isComplete && fleet.faults.length === 0 && !shouldStop()) await this.#round();
    } catch (error) {
      fleet.faults.push(error.stack);
    }
    await fleet.stop();
    await this.#cluster?.stop();
  }

  async #round() {
    const cluster = this.#cluster;
    const newcomer = this.#loadNewcomer();
    const kind = this.#nextLoss();
    const lose = await (kind === 'failovers'
      ? this.#beforeFailover(newcomer)
      : this.#beforeWipeOrRestore(newcomer, kind));
    const before = await cluster.onPrimary(NODE_SCOPE);
    await lose();
    this.#countLosses(kind, before, kind === 'wipes' ? {} : await cluster.onPrimary(NODE_SCOPE));

    // The late clients go on issuing, and do not know yet that their reservations are lost.
    cluster.admitClients();
    await this.#startNewcomer(newcomer);
    await sleep((this.settings.leaseMs / 2) * this.#random());
    cluster.admitLateClients();
  }

  /** The kind that is furthest from its goal, so that the kinds are mixed all through the run. */
  #nextLoss() {
    const progress = (kind) => this.counts[kind] / this.settings[kind];
    const wanted = LOSSES.filter((kind) => this.settings[kind] > 0);
    return wanted.sort((a, b) => progress(a) - progress(b))[0] ?? 'failovers';
  }

  /** Ends with the clients held, and returns what causes the loss. */
  async #beforeFailover(newcomer) {
    const cluster = this.#cluster;
    const { leaseMs } = this.settings;
    await Promise.all([cluster.addReplica(), this.#disturb(leaseMs / 2)]);
    await until('the replica has the fence', () => cluster.replicaHas(PIN_SCOPE));
    await until('the newcomer is loaded', () => newcomer.isLoaded);

    this.fleet.acknowledged.clear();
    cluster.cutOffReplica();
    await this.#disturb(leaseMs * (0.5 + this.#random()));
    await this.#holdClientsWithFenceReplicated();
    return cluster.failOver;
  }

  /** As `#beforeFailover`. A dump may have an older fence than the one that it replaces. */
  async #beforeWipeOrRestore(newcomer, kind) {
    const cluster = this.#cluster;
    const lose = kind === 'wipes' ? cluster.wipe : await cluster.dump();
    this.fleet.acknowledged.clear();
    await this.#disturb(this.settings.leaseMs * (1 + this.#random()));
    await until('the newcomer is loaded', () => newcomer.isLoaded);
    await this.#holdClientsWithFenceEnded();
    return lose;
  }

  /** The promise does not cover a loss that takes a fence which still stands. */
  async #holdClientsWithFenceEnded() {
    const cluster = this.#cluster;
    for (;;) {
      cluster.holdClients();
      const record = (await cluster.onPrimary(PIN_SCOPE))['fence:0'];
      const leftMs = Number(record?.split(' ')[3] ?? 0) - Date.now();
      if (leftMs < 0) return;
      cluster.resumeClients();
      await this.#disturb(leftMs + 1);
    }
  }

  /** The promise does not cover a loss that takes the fence's own record. */
  async #holdClientsWithFenceReplicated() {
    const cluster = this.#cluster;
    cluster.holdClients();
    if (await cluster.replicaHas(PIN_SCOPE)) return;
    cluster.reconnectReplica();
    await until('the replica has the new fence', () => cluster.replicaHas(PIN_SCOPE));
  }

  /** Counts only a reservation that its process had heard of, and that the store now lacks. */
  #countLosses(kind, before, after) {
    const lost = Object.entries(before).filter(([node, record]) => {
      const [, ceiling, pid] = /^v1 (\d+) .*:(\d+)$/.exec(record);
      const kept = Number(after[node]?.split(' ')[1] ?? 0);
      return kept < Number(ceiling) && this.fleet.acknowledged.has(`${node} ${ceiling} ${pid}`);
    });
    this.counts.rounds++;
    this.counts.lostReservations += lost.length;
    if (lost.length > 0) this.counts[kind]++;
  }

  /** For `ms`, pauses, kills, closes and starts processes. It leaves room for a newcomer. */
  async #disturb(ms) {
    const { fleet, settings } = this;
    const stepMs = settings.leaseMs / 4;
    for (let left = ms; left > 0; left -= stepMs) {
      const [member, dice] = [this.#pick(fleet.members), this.#random()];
      const isFull = fleet.members.length >= settings.nodes;
      if (fleet.members.length < settings.nodes - 1) fleet.start(this.#load());
      else if (dice < 0.3) fleet.pause(member, settings.leaseMs * 2 * this.#random());
      else if (dice < (isFull ? 0.75 : 0.4)) fleet.kill(member);
      else if (isFull || dice < 0.45) fleet.close(member);
      await sleep(Math.min(stepMs, left));
    }
  }

  /** It is loaded in advance, so that it reaches a new primary while lost reservations are in use. */
  #loadNewcomer() {
    return this.#load({ url: this.#cluster.url, node: undefined });
  }

  /** Once it has a node, the fence for the latest loss has been raised. */
  async #startNewcomer(newcomer) {
    const { fleet } = this;
    if (fleet.members.length >= this.settings.nodes) fleet.kill(this.#pick(fleet.members));
    fleet.start(newcomer);
    await until('a new process has a node', () => newcomer.hasStarted || fleet.faults.length > 0);
  }

  #load(overrides) {
    const { nodes, leaseMs, fence, batch } = this.settings;
    const isFixed = this.#random() < 0.15;
    return this.fleet.load({
      url: this.#random() < 0.75 ? this.#cluster.lateUrl : this.#cluster.url,
      ownClient: this.#random() < 0.5,
      node: isFixed ? Math.floor(this.#random() * nodes) : undefined,
      lease: { range: [0, nodes - 1], durationMs: leaseMs, ...(fence === 'off' && { fence }) },
      batch,
      ...overrides,
    });
  }

  #pick(items) {
    return items[Math.floor(this.#random() * items.length)];
  }

  /** From 0 up to 1, by the seed alone. */
  #random() {
    const input = `${this.settings.seed} ${this.store} ${this.#draws++}`;
    return createHash('sha256').update(input).digest().readUInt32BE() / 2 ** 32;
  }
}
