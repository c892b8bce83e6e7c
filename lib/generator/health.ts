import { YEAR_MS } from '../layout/instant.js';
import type { LeaseStatus } from '../lease/lease-state.js';
import { showTime } from '../show.js';
import type { GeneratorStatus } from './generator.js';
import type { ManagedGenerator } from './managed-generator.js';

/** Whether a replica should be in service. Safe for JSON, and it names no host or process. */
export interface Health {
  /** A `degraded` replica still issues IDs, and stays in service. */
  state: 'up' | 'degraded' | 'down';
  /** What is wrong. It is absent when the state is `up`. */
  message?: string;
  details: Omit<GeneratorStatus, 'lease'> & { lease: Omit<LeaseStatus, 'holder'> | null };
}

/** A test's stand-in for a generator may have only `status`. */
type Checked = Pick<ManagedGenerator, 'status'> &
  Partial<Pick<ManagedGenerator, 'now' | 'fencedUntil' | 'driftWarning'>>;

const LEASE_TROUBLE: Partial<Record<LeaseStatus['state'], string>> = {
  unreachable: 'The store cannot be reached. IDs come from the time that is already reserved.',
  skewed: "This machine's clock and the store's clock disagree. Check both.",
  lost: 'The lease on the node is lost. The log says why, and the generator is trying to claim a node again.',
};

/** The rules of every health check. It does no I/O. */
export function healthOf(generator: Checked, maxClockBehindMs = 1000): Health {
  const status = generator.status();
  const details = { ...status, lease: status.lease && withoutHolder(status.lease) };
  const down = reasonsToBeDown(status, maxClockBehindMs);
  const reasons = [...down, ...reasonsToBeDegraded(status, generator)];
  if (reasons.length === 0) return { state: 'up', details };
  return { state: down.length > 0 ? 'down' : 'degraded', message: reasons.join(' '), details };
}

function withoutHolder({ holder: _holder, ...lease }: LeaseStatus): Omit<LeaseStatus, 'holder'> {
  return lease;
}

/** Reasons to take this replica out of service. */
function reasonsToBeDown(
  { canIssue, clockBehindMs }: GeneratorStatus,
  maxBehindMs: number,
): string[] {
  const down = canIssue ? [] : ['No ID can be issued. The log says why.'];
  if (clockBehindMs > maxBehindMs) {
    down.push(`The clock stepped back, and is still ${clockBehindMs} ms behind.`);
  }
  return down;
}

/** All replicas are likely to have this trouble at once, so it must not take them out of service. */
function reasonsToBeDegraded({ lease, expiresAt }: GeneratorStatus, generator: Checked): string[] {
  const now = generator.now?.() ?? Date.now();
  const fencedUntil = generator.fencedUntil?.() ?? 0;
  const degraded = [lease && LEASE_TROUBLE[lease.state], generator.driftWarning?.()];
  if (fencedUntil > now) {
    degraded.push(
      `The store is new or may have lost writes, so it is fenced until ${showTime(fencedUntil)}. This ends by itself.`,
    );
  }
  if (expiresAt !== null && Date.parse(expiresAt) - now < YEAR_MS) {
    degraded.push(
      `The layout has timestamps only until ${expiresAt}. Move to a new layout before then.`,
    );
  }
  return degraded.filter((reason) => typeof reason === 'string');
}
