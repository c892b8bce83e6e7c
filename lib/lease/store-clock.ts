import { LeaseError } from '../errors.js';
import type { ResolvedOptions } from '../options/resolve-options.js';
import type { Snapshot } from './store-link.js';

/** The two clocks are too far apart for a step that needs to know the time. */
export class ClockSkewError extends LeaseError {
  constructor(readonly skew: string) {
    super(`${skew} Set the clock right, or raise lease.maxSkewMs.`);
  }
}

/** A sentence about the two clocks, if they are too far apart. */
export function describeSkew({ maxSkewMs }: ResolvedOptions, skewMs: number): string | undefined {
  if (Math.abs(skewMs) <= maxSkewMs) return undefined;
  const side = skewMs > 0 ? 'ahead of' : 'behind';
  return `The local clock is ${Math.abs(skewMs)} ms ${side} the store's, and the skew allowed is ${maxSkewMs} ms.`;
}

/**
 * The store's clock, with its wrong readings taken out, so that one of them cannot reserve a year.
 * A reading is believed if the local clock agrees, or the time elapsed since the last one believed.
 */
export class StoreClock {
  /** What the store's clock read when the process started. */
  private origin = -Infinity;

  constructor(private readonly options: ResolvedOptions) {}

  read({ now, skewMs }: Snapshot): { now: number; believed: boolean } {
    const { clock, host, maxSkewMs } = this.options;
    const elapsed = host.elapsed();
    const expected = this.origin + elapsed;
    if (Math.abs(skewMs) <= maxSkewMs || Math.abs(now - expected) <= maxSkewMs) {
      this.origin = now - elapsed;
      return { now, believed: true };
    }
    const capped = Math.min(now, clock() + maxSkewMs);
    return { now: Math.floor(Math.max(capped, expected)), believed: false };
  }
}
