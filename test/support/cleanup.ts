import { afterEach } from '@jest/globals';

/** Returns `later(value, end)`, which passes `value` on and ends it after the test, newest first. */
export function useCleanup() {
  const pending: (() => unknown)[] = [];
  afterEach(async () => {
    while (pending.length > 0) await pending.pop()();
  });
  return <T>(value: T, end: (value: T) => unknown): T => {
    pending.push(() => end(value));
    return value;
  };
}
