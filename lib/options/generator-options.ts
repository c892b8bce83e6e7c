import type { SnowflakeEvent } from '../events.js';
import type { Instant } from '../layout/instant.js';
import type { AnyLayout, CounterLayout, Layout } from '../layout/layout.js';
import type { LayoutName, layouts } from '../layout/presets.js';
import type { NodeStore } from '../stores/node-store.js';

/** The layout that a `layout` option stands for. */
export type LayoutOf<L> = L extends LayoutName ? (typeof layouts)[L] : Extract<L, AnyLayout>;

type NodeFieldOf<L> =
  L extends Layout<infer Field, unknown>
    ? Field
    : L extends CounterLayout<infer Field, unknown>
      ? Field
      : never;

/** How a node is reserved in a store. */
export interface LeaseOptions {
  /** Generators that share a store and a namespace never repeat an ID. Up to 64 bytes. Default `'default'`. */
  namespace?: string;
  /** How far ahead time is reserved: at least six ticks. Default 60,000, or six ticks if that is more. */
  durationMs?: number;
  /**
   * Start-up fails if the local clock is further than this from the store's. Under half of
   * `durationMs`. Default 10,000, or less to fit.
   */
  maxSkewMs?: number;
  /** The lowest and highest value of the leased fields, packed together. Default: the first 1,024. */
  range?: readonly [number, number];
  /**
   * What to do when the store may have lost writes, as in a failover.
   *
   * - `'on'`: fence off the time that they may have reserved. An empty store is taken as new.
   * - `'strict'`: an empty store is fenced too, since it may have been wiped.
   * - `'off'`: nothing. IDs can then repeat after a loss.
   *
   * Default `'strict'` in a deployed process, and on Redis unless `NODE_ENV` is `test` or
   * `development`. Otherwise, and always on a file store, `'on'`.
   */
  fence?: 'on' | 'strict' | 'off';
  /**
   * How long start-up waits for a store that is away, such as one that is restarting. It does not
   * limit the wait for a fixed node. Default 30,000.
   */
  startTimeoutMs?: number;
}

/** What `createGenerator` takes. It needs a complete `node`, a store, or both. */
export interface GeneratorOptions<L extends LayoutName | AnyLayout = LayoutName | AnyLayout> {
  /** A preset's name, or the result of `defineLayout`. Default `'twitter'`. */
  layout?: L;
  /** Short for `layout.withEpoch(epoch)`. It must not be in the future. */
  epoch?: Instant;
  /**
   * `7`, `'7'`, `{ datacenter: 1, worker: 7 }` or `'datacenter=1,worker=7'`. With a store, what is
   * left out is leased. Empty text is the same as no value.
   */
  node?: number | string | Partial<Record<NodeFieldOf<LayoutOf<L>>, number | string>>;
  /** Where nodes are reserved. The generator never closes the store's client. */
  store?: NodeStore;
  /**
   * The address of a store, such as `'postgres://app@db/orders'`, `'redis://cache'` or
   * `'file:.snowflake'`. The generator opens a connection of its own, and closes it. `store` wins.
   *
   * `'none'` says that you give each process a `node` of its own, which nothing then checks.
   */
  storeUrl?: string;
  /** How the node is reserved in the store. */
  lease?: LeaseOptions;
  /**
   * Refuse an ID whose tick would be further than this from the clock's. 0 is the classic
   * algorithm, which stops while the clock is behind. Default `Infinity`.
   */
  maxDriftMs?: number;
  /**
   * A burst may use ticks this far ahead instead of waiting. It needs a store, and is under half of
   * `lease.durationMs`. Default 0.
   */
  borrowMs?: number;
  /**
   * Starts each tick at a small random sequence, so that `id % n` is even at low rates. The
   * sequence must be the lowest field. The start is under 256 with 12 sequence bits or more, and
   * under 16 with 8 or fewer, and the tick loses the values that it skips. Default `false`.
   */
  spreadSequence?: boolean;
  /** Returns Unix ms. Default `Date.now`. */
  clock?: () => number;
  /** Called on each change of state. By default, warnings go to `process.emitWarning`. */
  onEvent?: (event: SnowflakeEvent) => void;
}
