import { showCause } from '../show.js';

/** @internal The key under which the built-in stores tell their kind, for the line at start-up. */
export const KIND = Symbol.for('nestjs-snowflake-id.store-kind');

/** @internal The key under which a built-in store answers questions about itself. */
export const DETAILS = Symbol.for('nestjs-snowflake-id.store-details');

/** A way in which a store could lose a write that it has acknowledged. */
export interface StoreRisk {
  readonly message: string;
  /** A strict fence covers a `noticed` loss. No fence covers the `eviction` of one key. */
  readonly loss?: 'noticed' | 'eviction';
}

/** @internal None of these changes a record. */
export interface StoreDetails {
  /** Where the records are, as in `db:5432, database "orders", table public.snowflake_nodes`. */
  location(): Promise<string>;
  /** Rejects, with the cause, unless the server that takes the writes is a writable primary. */
  checkPrimary(): Promise<void>;
  /** Rejects with start-up's own error if reading shows that this user may not write the records. */
  checkAccess(): Promise<void>;
  /** The store's warnings, where it matters of which kind each is. */
  risks?(): Promise<StoreRisk[]>;
  /** Tells of each new connection of the application's client. Returns how to stop. */
  onReconnect?(listener: () => void): () => void;
}

/**
 * Where generators record what they have reserved. A store only moves bytes; it makes no decision,
 * deletes nothing, and lets nothing expire. Check your own with `checkNodeStore` from `/testing`.
 *
 * A `scope` is at most 128 bytes of UTF-8, a `key` at most 64 of ASCII, and a value at most 180 of
 * ASCII. None is empty or has a control character. Letter case and trailing spaces count.
 *
 * A call may reject or hang: the generator has deadlines, and counts only a write that resolves to
 * `true`.
 */
export interface NodeStore {
  /**
   * Every value in `scope`, or only `key`, from the primary. `now` is the store's clock in Unix ms.
   *
   * `history` is text that changes when acknowledged writes may have been lost, as in a failover.
   * It describes the very server that gave `values`, and is the same for every client. Leave it out
   * if the store cannot lose writes, or cannot tell.
   */
  read(
    scope: string,
    key?: string,
  ): Promise<{
    now: number;
    values: Record<string, string>;
    history?: string;
    /**
     * @internal Names the table or collection that gave `values`, and is the same for every client.
     * It changes when that is made anew, as when a dump is restored, and is never older than
     * `values`. It is absent if there is no table yet, or if it cannot be read. It may also change
     * when nothing was lost, as after `VACUUM FULL`, or together with `history`.
     */
    identity?: string;
  }>;
  /**
   * Stores `next` and resolves to `true` if the value is `expected`; `null` means "must be absent".
   * Atomic, byte-exact, durable, and outside any caller's transaction.
   */
  compareAndSet(
    scope: string,
    key: string,
    expected: string | null,
    next: string,
  ): Promise<boolean>;
  /** Reasons why this store might lose a write that it acknowledged. Logged once, at start-up. */
  warnings?(): Promise<string[]>;
  /** @internal */
  readonly [KIND]?: string;
  /** @internal */
  readonly [DETAILS]?: StoreDetails;
}

/** @internal A custom store's `warnings()` can resolve to anything. */
export async function risksOf(store: NodeStore): Promise<StoreRisk[]> {
  const risks = await store[DETAILS]?.risks?.();
  return (
    risks ?? [(await store.warnings?.()) ?? []].flat().map((it) => ({ message: showCause(it) }))
  );
}
