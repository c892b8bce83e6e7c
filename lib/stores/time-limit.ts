import { processHost, TIMED_OUT, within } from '../host.js';

/** A store gives up a call that is silent for this long, and closes the connection that it took. */
export const ABANDON_MS = 10_000;

/** Settles as `work` does, or rejects after `ms`. The wait does not keep the process alive. */
export async function inTime<T>(work: Promise<T>, ms = ABANDON_MS): Promise<T> {
  const result = await within(processHost, ms, work, false);
  if (result === TIMED_OUT) throw new Error(`no answer within ${ms} ms`);
  return result;
}
