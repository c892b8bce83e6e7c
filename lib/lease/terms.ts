import type { Emit } from '../events.js';
import type { Host } from '../host.js';
import type { IdStructure } from '../layout/id-structure.js';
import type { Candidates } from './candidates.js';
import type { NodeStore } from '../stores/node-store.js';

/** All that reserving needs, checked and with its defaults filled in. */
export interface Terms {
  readonly store: NodeStore;
  readonly structure: IdStructure;
  readonly candidates: Candidates;
  readonly namespace: string;
  readonly durationMs: number;
  readonly maxSkewMs: number;
  readonly clock: () => number;
  readonly emit: Emit;
  readonly host: Host;
}

/** The time between renewals. */
export function periodOf({ durationMs }: Terms): number {
  return durationMs / 6;
}
