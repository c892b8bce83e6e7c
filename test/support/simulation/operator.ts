import { SnowflakeError } from 'nestjs-snowflake-id/core';
import { structureOf } from '../../../lib/layout/id-structure.js';
import { TooManyFences } from '../../../lib/lease/loss-messages.js';
import { isExclusion, readRecord } from '../../../lib/lease/record.js';
import { healthy, type Call } from '../virtual-store.js';
import type { VirtualProcess, World } from '../virtual-world.js';
import type { Fleet } from './fleet.js';
import type { Ledger } from './ledger.js';

const NODES = [0, 1, 2, 3];

/** A person with the commands, and the issuers that cannot lease, on the nodes that were excluded. */
export class Operator {
  /** Commands that are still running. */
  readonly waits: Promise<unknown>[] = [];
  /** By node: the exclusion that the issuer relies on, while it runs. */
  private readonly issuers = new Map<number, string>();
  /** By node: the last tick that its issuer has used. */
  private readonly ticks = new Map<number, number>();

  constructor(
    private readonly world: World,
    private readonly fleet: Fleet,
    private readonly ledger: Ledger,
    private readonly network: (call: Call) => void,
    private readonly saw: (what: string) => void,
  ) {}

  act() {
    const process = this.world.spawn();
    process.network = this.network;
    const node = this.fleet.pick(NODES);
    const command = this.fleet.pick([
      () => this.exclude(process, node),
      () => this.exclude(process, node),
      () => this.include(process, node),
      () => this.undoMistake(process),
      () => this.fence(process, this.fleet.pick([...this.fleet.versions.keys()])),
      () => this.pileUpFences(process),
    ]);
    const refused = (error) => {
      if (!(error instanceof SnowflakeError)) throw error;
      this.saw('command refused');
    };
    this.waits.push(command().catch(refused));
  }

  /** Each other issuer makes every ID of the present tick. It stops if a loss takes its exclusion. */
  issue() {
    const structure = structureOf(this.fleet.versions[0])!;
    // Where the store's clock is always true, the issuers' clocks are as far behind as X2 allows.
    const isSteady = ['wiped', 'restored', 'dumped'].includes(this.fleet.store);
    const { now, offsetMs } = this.world.store;
    const tick = structure.tickAt(now - offsetMs - (isSteady ? this.maxSkewMs : 0));
    for (const [node, exclusion] of this.issuers) {
      if (this.world.store.scope().get(String(node)) !== exclusion) this.issuers.delete(node);
      else if (tick > (this.ticks.get(node) ?? -1)) {
        this.ticks.set(node, tick);
        const ids = [0, 1, 2, 3].map((sequence) => String(structure.pack(tick, node, sequence)));
        // Each node has an issuer of its own, with a number that no process has.
        this.ledger.enter(-1 - node, ids);
        this.saw('ID of another issuer');
      }
    }
  }

  /** The cure after a restore. It is told the longest lease, as the manual asks. */
  async fence(process: VirtualProcess, version: number) {
    try {
      await this.command(process, version).raiseFence();
      this.saw('fence by hand');
    } catch (error) {
      if (!(error instanceof TooManyFences)) throw error;
      this.saw('fence held back');
      await process.host.sleep(this.fleet.longestLeaseMs / 2);
      await this.fence(process, version);
    }
  }

  /** Tells a narrow counter where to go on, and tries again until that has worked. */
  async countAbove(highest: number) {
    const process = this.world.spawn();
    for (let version = 0; version < this.fleet.versions.length;) {
      try {
        await this.command(process, version).countAbove(highest);
        this.saw('value from the operator');
        version++;
      } catch (error) {
        if (!(error instanceof SnowflakeError)) throw error;
        await process.host.sleep(this.fleet.longestLeaseMs / 2);
      }
    }
  }

  /** Reads a node, and so raises any fence that is due. */
  async look(afterMs: number) {
    const process = this.world.spawn();
    await process.host.sleep(afterMs);
    await this.command(process).view();
  }

  async includeAll() {
    const process = this.world.spawn();
    process.network = healthy;
    for (const node of NODES) await this.include(process, node);
  }

  private async exclude(process: VirtualProcess, node: number) {
    const { store } = this.world;
    const name = `issuer-${node}`;
    const onWait = (_, cause) => this.saw(`wait for ${cause}`);
    const { outcome, before } = await this.command(process).exclusions.exclude(node, name, onWait);
    if (outcome === 'excluded' && before.holder.endsWith(name)) this.saw('inclusion undone');
    this.saw(`node ${outcome}`);
    const record = store.scope().get(String(node)) ?? '';
    if (outcome !== 'excluded' || !record.endsWith(name) || !isExclusion(readRecord(record)!))
      return;
    this.issuers.set(node, record);
  }

  private async include(process: VirtualProcess, node: number) {
    this.issuers.delete(node);
    this.saw(`node ${(await this.command(process).exclusions.include(node)).outcome}`);
  }

  private async undoMistake(process: VirtualProcess) {
    for (const node of [...this.issuers.keys()]) {
      await this.include(process, node);
      await this.exclude(process, node);
    }
  }

  /** Now and then, as a start script that has the command would. */
  private async pileUpFences(process: VirtualProcess) {
    const runs = this.fleet.pick([0, 0, 0, 8]);
    for (let i = 0; i < runs; i++) await this.fence(process, 0);
  }

  private get maxSkewMs() {
    return Math.floor(this.fleet.longestLeaseMs / 6);
  }

  private command(process: VirtualProcess, version = 0) {
    const { versions, longestLeaseMs, fenceMode } = this.fleet;
    const lease = {
      durationMs: longestLeaseMs,
      maxSkewMs: this.maxSkewMs,
      fence: fenceMode,
    };
    return process.command({ layout: versions[version], lease });
  }
}
