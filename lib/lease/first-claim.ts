import { LeaseError } from '../errors.js';
import { show, showTime } from '../show.js';
import { pickFree, survey, type Survey } from './candidates.js';
import { processOf, nodeScope, unreadableRecord } from './record.js';
import type { Reservation } from './reservation.js';
import type { Snapshot, StoreLink } from './store-link.js';
import type { ResolvedOptions } from '../options/resolve-options.js';

type Blocker = NonNullable<Survey['soonest']> & { freeInMs: number };

const MAX_POLL_MS = 500;
/** With every node reserved, a lease that ends this soon is waited for. */
const MAX_GRACE_MS = 2000;
/** How far the measured skew can fall short of the true one on a healthy network. */
const SKEW_ERROR_MS = 20;

/**
 * Claims a node at start-up, where a doubt is an error: nothing depends on this process yet.
 *
 * @throws LeaseError
 */
export async function firstClaim(
  options: ResolvedOptions,
  link: StoreLink,
  reservation: Reservation,
): Promise<void> {
  const { structure, candidates, timing, host } = options;
  let blocker: Blocker | undefined;
  const choose = (snapshot: Snapshot): number | undefined => {
    const skew = describeSkew(options, link.skewMs);
    if (skew) throw new LeaseError(`${skew} Set the clock right, or raise lease.maxSkewMs.`);
    const found = survey(candidates, snapshot, host);
    if (found.unreadable) {
      throw unreadableRecord(
        nodeScope(options.namespace, structure),
        found.unreadable.key,
        found.unreadable.text,
      );
    }
    blocker = found.soonest && {
      ...found.soonest,
      freeInMs: found.soonest.ceiling - snapshot.now + 1,
    };
    return pickFree(found, structure.startOf(structure.tickAt(options.clock())), host);
  };

  let first: (Blocker & { seenAt: number }) | undefined;
  for (;;) {
    const askedAt = host.elapsed();
    if (await link.retry(() => reservation.claim(choose))) return;
    const current = blocker!;
    const waitedMs = first ? askedAt - first.seenAt : 0;
    // A clean release leaves the ceiling at its holder's clock, which may be ahead as ours is.
    const aheadMs = Math.max(link.skewMs, 0);
    if (!candidates.fixed) {
      const graceMs = aheadMs + Math.min(MAX_GRACE_MS, timing.headroomMs);
      if (waitedMs + current.freeInMs > graceMs) throw noneFree(options, current);
    } else if (!first) {
      if (current.freeInMs > aheadMs + SKEW_ERROR_MS) announceWait(options, current);
    } else if (current.ceiling > first.ceiling) {
      throw liveTwin(current);
    } else if (waitedMs > timing.durationMs + 1) {
      throw stillReserved(current);
    }
    first ??= { ...current, seenAt: host.elapsed() };
    await host.sleep(Math.ceil(Math.min(current.freeInMs, timing.periodMs / 2, MAX_POLL_MS)));
  }
}

/** A sentence about the two clocks, if they are too far apart. */
export function describeSkew({ maxSkewMs }: ResolvedOptions, skewMs: number): string | undefined {
  if (Math.abs(skewMs) <= maxSkewMs) return undefined;
  const side = skewMs > 0 ? 'ahead of' : 'behind';
  return `The local clock is ${Math.abs(skewMs)} ms ${side} the store's, and the skew allowed is ${maxSkewMs} ms.`;
}

function announceWait(
  { emit, timing }: ResolvedOptions,
  { node, holder, freeInMs }: Blocker,
): void {
  emit(
    'lease-waiting',
    `Node ${node} is still reserved by ${processOf(holder)}, which may have crashed. Waiting up to ${Math.min(freeInMs, timing.durationMs)} ms for its lease to end.`,
    { node },
  );
}

function noneFree(
  { candidates, namespace }: ResolvedOptions,
  { node, ceiling, holder }: Blocker,
): LeaseError {
  return new LeaseError(
    `No node is free: all ${candidates.count} in namespace ${show(namespace)} are reserved. ` +
      `The first lease to end is that of ${processOf(holder)} on node ${node}, at ${showTime(ceiling)}. ` +
      'Run fewer generators, widen lease.range, or close generators on shutdown (app.enableShutdownHooks()).',
  );
}

function liveTwin({ node, holder }: Blocker): LeaseError {
  return new LeaseError(
    `Node ${node} is in use by ${processOf(holder)}, which is alive and renewing its lease. Give each generator its own node, or leave node out to lease a free one.`,
  );
}

function stillReserved({ node, holder, ceiling }: Blocker): LeaseError {
  return new LeaseError(
    `Node ${node} is reserved by ${processOf(holder)} until ${showTime(ceiling)}, which is more than one lease away. Start after that, use another node, or leave node out to lease a free one.`,
  );
}
