// What a generator says when the store has lost writes. It calls IDs safe only where the protocol does.
import { LeaseError } from '../errors.js';
import type { IdStructure } from '../layout/id-structure.js';
import { showTime } from '../show.js';
import type { FenceRecord } from './record.js';
import type { Loss } from './reservation.js';

const RUNBOOK = 'follow "Restoring a backup" in docs/troubleshooting.md';
const COUNTER_RUNBOOK = 'See "A counter has stopped" in docs/troubleshooting.md.';

/**
 * What a generator knows of the fence's cover since its last write.
 *
 * - `broken`: it has seen that the store was used without a fence, or has lost one that stood.
 * - `failovers`: a failover is noticed before anyone claims.
 * - `none`: the fence is off, or the store tells no history.
 */
export type Cover = 'broken' | 'failovers' | 'none';

export function describeFence(
  { timestamp }: IdStructure,
  { until }: FenceRecord,
  now: number,
  wasEmpty: boolean,
): string {
  const cause = wasEmpty
    ? 'The node store is new or wiped. The two look the same, so a fence was raised, as on every first start.'
    : 'The node store restarted, failed over or lost records, so a fence was raised.';
  if (!timestamp) {
    return `${cause} This layout has no timestamp, so it goes on only above every value that may be in use.`;
  }
  const aheadSeconds = Math.max(Math.ceil((until - now) / 1000), 0);
  return `${cause} It keeps new IDs apart from those of forgotten leases. Until ${showTime(until)}, a replica that claims a node has timestamps up to ${aheadSeconds} s ahead, or waits if it has maxDriftMs.`;
}

export function describeLoss(node: number, loss: Loss, cover: Cover): string {
  const risk =
    cover === 'failovers'
      ? `If that was a failover, IDs stay unique. If it was a wipe or a restore, and a replica has since claimed a node without logging a fence, IDs may have repeated: ${RUNBOOK}.`
      : `IDs may have repeated: ${RUNBOOK}.`;
  const proven = `so the store has lost writes. ${risk}`;
  const unproven =
    cover === 'broken'
      ? `The store has lost writes that no fence covered. ${risk}`
      : 'That repeats no ID, unless the store was wiped or restored meanwhile.';
  const causes: Record<Loss, string> = {
    vanished: `its record has vanished, ${proven}`,
    fallen: `its ceiling has fallen, ${proven}`,
    takenEarly: `another generator has claimed it before its lease ended, ${proven}`,
    taken: `another generator has claimed it after its lease ended. ${cover === 'none' ? 'That repeats no ID, unless the store has lost writes meanwhile.' : unproven}`,
    lapsed: `its lease ran out, or it missed a fence, before the latest fence was raised. ${unproven}`,
    unreadable: `its record is damaged or in a newer format. ${unproven}`,
  };
  return `Lost node ${node}: ${causes[loss]} This replica claims a node again by itself, and until then issues only from the time that it had reserved.`;
}

/** A fence is needed, but would end more than four leases ahead (F9). */
export class TooManyFences extends LeaseError {
  constructor(fitsAt: number) {
    super(
      `The node store has restarted or lost records so often that another fence would end more than four leases ahead. Nothing is reserved until ${showTime(fitsAt)}, so that timestamps run no further ahead. ` +
        'If the store is not restarting, then replicas reach different servers, as in a cluster with several primaries. Give them all the address of one server.',
    );
  }
}

export function longLeaseError(durationMs: number): LeaseError {
  return new LeaseError(
    `The lease is ${durationMs} ms, which is over ten minutes, and longer than any that the store knows of. A fence for it would put timestamps more than ${Math.floor(durationMs / 40_000)} minutes ahead, and cannot be taken back. ` +
      'No fence was raised. Check SNOWFLAKE_LEASE_MS. If a replica does have that lease, run: npx nestjs-snowflake-id fence --force',
  );
}

export function emptyCounterError({ name }: IdStructure): LeaseError {
  return new LeaseError(
    `The node store is new or wiped, and layout "${name}" has no timestamp, so counting from 1 could repeat earlier IDs. ` +
      `If this layout has never issued an ID, run this once: npx nestjs-snowflake-id fence --above 0. If it has, that value would repeat IDs. ${COUNTER_RUNBOOK}`,
  );
}

export function describeNarrowCounter({ name }: IdStructure): string {
  return (
    `Layout "${name}" has no timestamp and under 42 sequence bits, so it stops whenever the store may have lost writes, even after a harmless restart. IDs stay unique. ` +
    'To go on, you must then stop every replica, and run: npx nestjs-snowflake-id fence --above N. ' +
    `A new layout avoids such stops if you give it 42 sequence bits or more, or keep its records in MongoDB or Kubernetes. ${COUNTER_RUNBOOK}`
  );
}

export function stoppedCounterError({ name }: IdStructure): LeaseError {
  return new LeaseError(
    `The node store may have lost writes, and layout "${name}" has too few sequence bits to skip every value that may be in use. ` +
      `Stop every replica, then find the highest sequence that was issued, and run: npx nestjs-snowflake-id fence --above N. ${COUNTER_RUNBOOK}`,
  );
}

export function needlessValueError({ name }: IdStructure): LeaseError {
  return new LeaseError(
    `Layout "${name}" has enough sequence bits to skip every value that may be in use, which is safer than a value of yours. No fence was raised. ` +
      'Leave --above out. This layout takes only --above 0, and only before its first start.',
  );
}

export function highCounterError({ name }: IdStructure, value: number, most: number): LeaseError {
  return new LeaseError(
    `Layout "${name}" cannot count from ${value}, because a fence today covers its sequence only up to ${most}. ` +
      'Check the record of its node. If that is right, use a store that never loses a write, and set SNOWFLAKE_FENCE=off.',
  );
}
