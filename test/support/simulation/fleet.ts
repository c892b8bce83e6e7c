import { defineLayout, type AnyLayout, type GeneratorOptions } from 'nestjs-snowflake-id/core';
import { START } from '../virtual-world.js';

const TICKS = [
  { tickMs: 1, leases: [60, 300, 1200] },
  { tickMs: 10, leases: [60, 600, 3000] },
  { tickMs: 1000, leases: [6000, 12_000, 30_000] },
];

/** How a run's store can lose writes. A dump changes the table's identity, and a restore does not. */
const STORES = [
  'durable',
  'durable',
  'asynchronous',
  'synchronous',
  'asynchronous',
  'wiped',
  'asynchronous',
  'restored',
  'dumped',
  'wiped',
  'dumped',
] as const;

/** What the generators of one run have in common. Few nodes and short sequences force them to meet. */
export class Fleet {
  readonly counts: boolean;
  /** A counter that has no marks, on a store that loses writes, so the operator must help it. */
  readonly needsOperator: boolean;
  readonly store: (typeof STORES)[number];
  readonly tickMs: number;
  readonly durationMs: number;
  readonly versions: AnyLayout[];

  constructor(
    seed: number,
    private readonly random: () => number,
  ) {
    const { tickMs, leases } = TICKS[seed % 3];
    this.counts = seed % 10 === 0;
    const store = STORES[seed % STORES.length];
    // After a wipe, only the operator knows where a counter may go on.
    this.store = this.counts && store === 'wiped' ? 'asynchronous' : store;
    this.needsOperator = seed % 20 === 0 && this.losesAcknowledgedWrites;
    this.tickMs = tickMs;
    this.durationMs = this.pick(leases);
    this.versions = [this.layout(0)];
    if (random() < 0.4) this.versions.push(this.layout(1));
  }

  get longestLeaseMs() {
    return this.durationMs * (this.store === 'wiped' ? 1 : 2);
  }

  get losesAcknowledgedWrites() {
    return this.store !== 'durable' && this.store !== 'synchronous';
  }

  /** What the manual asks for on such a store. A store that loses nothing is safe with no fence. */
  get fenceMode() {
    if (this.store === 'wiped') return 'strict';
    if (this.losesAcknowledgedWrites) return 'on';
    return this.counts || this.random() < 0.3 ? 'off' : 'on';
  }

  pick<T>(choices: readonly T[]) {
    return choices[Math.floor(this.random() * choices.length)];
  }

  /** One generator's options, and the nodes that they let it have. */
  member() {
    const version = this.pick([...this.versions.keys()]);
    const layout = this.versions[version];
    const zone = this.pick([0, 0, 1]);
    const [kind, node, range, nodes] = this.pick([
      ['fixed', zone, undefined, [zone]],
      ['partial', { zone }, undefined, [zone * 2, zone * 2 + 1]],
      ['leased', undefined, [0, 1], [0, 1]],
      ['leased', undefined, [0, 2], [0, 1, 2]],
    ] as const);
    // Replicas need not agree on the length of a lease, unless a wipe can make the store forget it.
    const durationMs = this.random() < 0.25 ? this.longestLeaseMs : this.durationMs;
    const timed = {
      borrowMs: this.pick([0, 0, Math.floor(durationMs * 0.49)]),
      maxDriftMs: this.pick([Infinity, Infinity, Infinity, 0, durationMs]),
      spreadSequence: version === 0 && this.random() < 0.2,
    };
    const options: GeneratorOptions = {
      layout,
      node,
      lease: {
        durationMs,
        range: this.counts ? undefined : range,
        fence: this.fenceMode,
        startTimeoutMs: this.pick([0, durationMs]),
      },
      ...(this.counts ? {} : timed),
    };
    return { kind, nodes, layout, durationMs, options, scope: `nodes:${version}:default` };
  }

  /** The versions share an epoch and a width, so that only the constant keeps their IDs apart. */
  private layout(version: number): AnyLayout {
    const node = [
      { name: 'zone', bits: 1 },
      { name: 'worker', bits: 1 },
    ];
    const counterBits = this.losesAcknowledgedWrites && !this.needsOperator ? 48 : 30;
    const sequence = { name: 'sequence', bits: this.counts ? counterBits : 2 };
    const fields = [
      { name: 'version', bits: 1, value: version },
      ...(this.counts ? [] : [{ name: 'timestamp', bits: 32 }]),
      ...(version === 0 ? [...node, sequence] : [sequence, ...node]),
    ];
    const time = this.counts ? {} : { epoch: START - 86_400_777, tickMs: this.tickMs };
    return defineLayout({ name: `v${version}`, fields, previous: this.versions, ...time });
  }
}
