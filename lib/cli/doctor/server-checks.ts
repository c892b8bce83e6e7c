// The checks of the server behind a store, and of the way to it.
import { processHost, TIMED_OUT, within } from '../../host.js';
import { valuesPerMs } from '../../lease/counter-fence.js';
import { describeNarrowCounter } from '../../lease/loss-messages.js';
import { describeFailure, UnknownOutcome, type Snapshot } from '../../lease/store-link.js';
import type { LeaseTerms } from '../../lease/terms.js';
import type { OpenStore } from '../../connect/open-store.js';
import type { Deployment } from '../../options/deployment.js';
import { openRisks } from '../../start/store-risks.js';
import { DETAILS, risksOf } from '../../stores/node-store.js';
import { storeAway } from '../../stores/store-away.js';
import { duration } from '../display/quantities.js';
import { DEADLINE_MS } from '../store.js';
import { adviceFrom, finding, problem, type Finding } from './report.js';

/** The stores that need no fence for a failover, and why. */
const LOSSLESS: Record<string, string> = {
  file: 'a directory has no failover',
  mongodb: 'a failover loses nothing, because a majority confirms each write',
  kubernetes: 'a failover loses nothing, because a majority confirms each write',
};

export function cannotRead(opened: OpenStore, error: unknown, startTimeoutMs: number): Finding {
  const summary = `the ${opened.kind} store cannot be read`;
  if (!(error instanceof UnknownOutcome)) return problem(summary, adviceFrom(error));
  const isAway = error.timedOut || storeAway(error.cause);
  const wait = isAway
    ? ` Start-up would keep trying for ${duration(startTimeoutMs)}. If the server was asleep, run doctor again.`
    : '';
  return problem(
    summary,
    describeFailure(error, opened.adviceIfSilent),
    `Check the address, and that the store is running and can be reached from here.${wait}`,
  );
}

export function checkEncryption({ encryption = 'disable' }: OpenStore): Finding {
  const remedy =
    "Make sslmode=verify-full the address's only TLS parameter. For a private CA, also add sslrootcert=FILE.";
  return {
    disable: finding('not encrypted', `That is safe only on a network that you trust. ${remedy}`),
    'no-verify': finding(
      "encrypted, but the server's certificate is not checked",
      `Another server could pose as the store. ${remedy}`,
    ),
    'verify-ca': finding(
      "encrypted, and the certificate's CA is checked, but not its host name",
      `Any server with a certificate from that CA could pose as the store, so this is safe only if the CA signs for no other server. ${remedy}`,
    ),
    'verify-full': finding("encrypted, and the server's certificate is verified"),
  }[encryption];
}

export async function checkPrimary({ store }: OpenStore): Promise<Finding> {
  await inTime(store[DETAILS]!.checkPrimary());
  return finding('this server takes writes');
}

export async function checkAccess({ store }: OpenStore): Promise<Finding> {
  await inTime(store[DETAILS]!.checkAccess());
  return finding('this user has the right to write the records (no write was tried)');
}

/** Start-up goes on if a store cannot tell, so that is only a warning. */
export async function checkDurability(
  { store }: OpenStore,
  { fenceMode }: LeaseTerms,
  deployment: Deployment,
): Promise<Finding> {
  try {
    const risks = openRisks(await inTime(risksOf(store)), fenceMode, deployment);
    const report = risks.some(({ stopsStartUp }) => stopsStartUp) ? problem : finding;
    const advice = risks.map(({ message }) => message);
    return report(risks.length > 0 ? 'the store has risks' : 'no risk was found', ...advice);
  } catch (error) {
    return finding('could not be checked', adviceFrom(error));
  }
}

export function checkFailover(kind: string, { history }: Snapshot, terms: LeaseTerms): Finding {
  if (kind in LOSSLESS) return finding(LOSSLESS[kind]);
  const risk = 'IDs can repeat if a failover loses writes.';
  if (terms.fenceMode === 'off') {
    return finding('the fence is off', `${risk} Set SNOWFLAKE_FENCE=on.`);
  }
  const { structure } = terms;
  if (history && !structure.timestamp && valuesPerMs(structure) === 0) {
    return finding(
      'a restart or a failover would stop this counter',
      describeNarrowCounter(structure),
    );
  }
  if (history) return finding('a failover would be noticed, and would raise a fence');
  return finding(
    'a failover may go unnoticed',
    `${risk} See the advice under "durability". Until that is mended, run "fence" after each failover.`,
  );
}

async function inTime<T>(work: Promise<T>): Promise<T> {
  const result = await within(processHost, DEADLINE_MS, work, true);
  if (result === TIMED_OUT) throw new UnknownOutcome(`no answer within ${DEADLINE_MS} ms`, true);
  return result;
}
