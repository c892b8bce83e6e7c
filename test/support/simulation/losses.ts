import { forEmptyStore, raisedFence } from '../../../lib/lease/fence-changes.js';
import { readFence, writeFence } from '../../../lib/lease/record.js';
import { isFenceWrite } from '../virtual-store.js';
import type { VirtualProcess, World } from '../virtual-world.js';
import type { Fleet } from './fleet.js';
import type { Operator } from './operator.js';

/** Every way to lose writes that is inside the promise, and none that docs/guarantees.md leaves out. */
export class Losses {
  /** How many writes the standby had when it was cut off. */
  private replicated = 0;
  private wipedAt = 0;
  /** While a backup is being restored, the only process that can reach the store. */
  private restorer: VirtualProcess | undefined;

  constructor(
    private readonly world: World,
    private readonly fleet: Fleet,
    private readonly operator: Operator,
    private readonly saw: (what: string) => void,
  ) {
    const { store } = world;
    if (fleet.store === 'asynchronous' || world.random() < 0.5) store.history = 'history 0';
    if (fleet.store === 'dumped' || world.random() < 0.3) store.identity = 'table 0';

    // A fence that was on its way when a second wipe came is one that the wipe took with it.
    const execute = store.execute.bind(store);
    store.execute = (call) => {
      if (this.restorer && call.sender !== this.restorer) return new Error('connection refused');
      const isOutdated = isFenceWrite(call) && readFence(call.write!.next)!.seenAt < this.wipedAt;
      return !isOutdated && execute(call);
    };
  }

  strike() {
    const { store } = this.world;
    if (this.fleet.store === 'wiped') return this.wipe();
    if (this.fleet.store === 'restored') return this.restore();
    if (this.fleet.losesAcknowledgedWrites) {
      const lost = Math.floor(this.world.random() * this.fleet.pick([1, 3, 10, 100]));
      const needed = store.log.findLastIndex((write) => this.isNeeded(write)) + 1;
      const kept = Math.max(store.log.length - lost, needed);
      if (this.fleet.store === 'asynchronous')
        return this.failOver(kept, 'acknowledged write lost');
      if (kept < store.log.length) this.saw('dump loaded');
      return store.loadDump(kept);
    }
    if (store.standbyCutOff) return this.failOver(this.replicated, 'unacknowledged write lost');
    store.standbyCutOff = true;
    this.replicated = store.log.length;
  }

  private failOver(kept: number, what: string) {
    const { store } = this.world;
    if (kept < store.log.length) this.saw(what);
    store.failOver(kept);
    // As on MySQL, where each server has made the table at another time.
    if (this.world.random() < 0.5) store.loadDump();
    // The two servers' clocks are less than a sixth of a lease apart.
    store.offsetMs = (this.world.random() * this.fleet.durationMs) / 7;
  }

  /** A first identity, a first fence, a standing one, or one that records a longer lease. */
  private isNeeded({ key, previous, next }: World['store']['log'][number]) {
    if (key.startsWith('identity:')) return previous === null;
    if (!key.startsWith('fence:')) return false;
    const { until, leaseMs } = readFence(next)!;
    return until >= this.world.store.now || leaseMs > (readFence(previous ?? '')?.leaseMs ?? 0);
  }

  /** Loads a backup, which may be of any age if it has every fence that stands, and runs `fence`. */
  private restore() {
    if (this.restorer) return;
    const { store } = this.world;
    const isStanding = ({ key, next }) =>
      key.startsWith('fence:') && readFence(next)!.until >= store.now;
    const lost = Math.floor(this.world.random() * this.fleet.pick([3, 10, 1000]));
    const kept = Math.max(store.log.length - lost, store.log.findLastIndex(isStanding) + 1);
    if (kept < store.log.length) this.saw('restore');
    store.restore(kept);
    const process = (this.restorer = this.world.spawn());
    const fences = this.fleet.versions.map((_, version) => this.operator.fence(process, version));
    this.operator.waits.push(Promise.all(fences).then(() => (this.restorer = undefined)));
  }

  private wipe() {
    const { store } = this.world;
    if ([0, 1].some((version) => store.fence(version)?.until >= store.now)) return;
    this.saw('wipe');
    store.wipe();
    this.wipedAt = store.now;
    if (this.world.random() < 0.3) this.fenceForShortLease();
  }

  /** The first to reach the empty store has a shorter lease, and crashes before it claims. */
  private fenceForShortLease() {
    const { store } = this.world;
    const leaseMs = Math.ceil(this.fleet.durationMs / 6);
    const empty = readFence(`v1 - 0 0 ${leaseMs} ${leaseMs} 0`)!;
    const fence = forEmptyStore(raisedFence(empty, store.now, 0));
    store.scope('pins:default').set('fence:0', writeFence(fence));
    this.saw('fence for a shorter lease');
    // The rule for this case holds only if someone with the longer lease comes while that could run.
    this.operator.waits.push(this.operator.look(this.fleet.durationMs).catch(() => {}));
  }
}
