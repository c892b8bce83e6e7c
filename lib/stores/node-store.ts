/**
 * Where generators record what they have reserved. A store only moves bytes; it makes no decision,
 * deletes nothing, and lets nothing expire. Check your own with `checkNodeStore` from `/testing`.
 *
 * A `scope` is at most 128 bytes of UTF-8, a `key` at most 64 of ASCII, and a value at most 180 of
 * ASCII. None is empty or has a control character. Letter case and trailing spaces count.
 */
export interface NodeStore {
  /**
   * Every value in `scope`, or only `key`, from the primary. `now` is the store's clock in Unix ms.
   *
   * `history` is text that changes when acknowledged writes may have been lost, as in a failover.
   * It describes the very server that gave `values`. Leave it out if that is not known.
   */
  read(
    scope: string,
    key?: string,
  ): Promise<{ now: number; values: Record<string, string>; history?: string }>;
  /** Atomic, byte-exact, and outside any caller's transaction. `null` means "must be absent". */
  compareAndSet(
    scope: string,
    key: string,
    expected: string | null,
    next: string,
  ): Promise<boolean>;
  /** Reasons why this store might lose a write that it acknowledged. Logged once, at start-up. */
  warnings?(): Promise<string[]>;
}
