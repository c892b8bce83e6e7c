import type { FenceMode } from '../lease/terms.js';
import { leaseTiming, MIN_LEASE_TICKS, type LeaseTiming } from '../lease/timing.js';
import { isRecord, type Problems } from '../problems.js';
import { show } from '../show.js';
import { variableIn } from '../connect/variables.js';
import { isUnset, tidy } from '../typed-text.js';
import type { Given } from './fallbacks.js';
import type { LeaseOptions } from './generator-options.js';
import { nameOf, optionAt, type Options } from './origins.js';

const DURATION_MS = 60_000;
const MAX_DURATION_MS = 1e12;
const MAX_SKEW_MS = 10_000;

const LEASE_OPTIONS = [
  'namespace',
  'durationMs',
  'maxSkewMs',
  'range',
  'fence',
  'startTimeoutMs',
] satisfies (keyof LeaseOptions)[];

/** The lease options that no fallback setting stands in for. */
export function readLease(
  options: Options,
  tickMs: number,
  problems: Problems,
): { namespace: string; timing: LeaseTiming; maxSkewMs: number } {
  const lease = options.lease ?? {};
  if (isRecord(lease)) problems.unknownKeys('lease option', lease, LEASE_OPTIONS);
  else problems.add(`lease is ${show(lease)}, but must be an object.`);

  const timing = leaseTiming(readDuration(options, tickMs, problems));
  const skew = optionAt(options, 'lease.maxSkewMs') ?? Math.min(MAX_SKEW_MS, timing.maxOffsetMs);
  const maxSkewMs = problems.integer('lease.maxSkewMs', skew, 0) ?? 0;
  if (maxSkewMs > timing.maxOffsetMs) {
    problems.add(
      `lease.maxSkewMs is ${maxSkewMs}, but must be under half of the lease's ${timing.durationMs} ms.`,
    );
  }
  return { namespace: readNamespace(options, problems), timing, maxSkewMs };
}

export function readFenceMode({ name, value }: Given, problems: Problems): FenceMode | undefined {
  if (value === 'on' || value === 'strict' || value === 'off') return value;
  return problems.add(`${name} is ${show(value)}, but must be "on", "strict" or "off".`);
}

/** A warning if the namespace is the name of a variable, which nothing replaced with its value. */
export function unexpandedNamespace(options: Options, namespace: string): string | undefined {
  if (!variableIn(namespace)) return undefined;
  return (
    `${nameOf(options, 'lease.namespace')} is ${show(namespace)}, which looks like a variable that was not expanded. It is used as it is, so IDs can repeat those of a service that has the variable's value. ` +
    'Stop every replica before you correct it: two namespaces give out the same nodes.'
  );
}

function readDuration(options: Options, tickMs: number, problems: Problems): number {
  const name = nameOf(options, 'lease.durationMs');
  const sixTicks = MIN_LEASE_TICKS * tickMs;
  const usualMs = Math.max(DURATION_MS, sixTicks);
  const given = optionAt(options, 'lease.durationMs') ?? usualMs;
  const durationMs =
    problems.integer(name, given, 1, Math.max(MAX_DURATION_MS, usualMs)) ?? usualMs;
  if (durationMs < sixTicks) {
    problems.add(`${name} is ${durationMs}, but must be at least six ticks: ${sixTicks} ms.`);
  }
  return durationMs;
}

function readNamespace(options: Options, problems: Problems): string {
  const given = optionAt(options, 'lease.namespace');
  if (isUnset(given)) return 'default';
  // A stray space or quote would put two replicas in different namespaces, with the same nodes.
  const namespace = typeof given === 'string' ? tidy(given) : '';
  if (!/^[^\p{Cc}\p{Cs}]+$/u.test(namespace) || Buffer.byteLength(namespace) > 64) {
    problems.add(
      `${nameOf(options, 'lease.namespace')} is ${show(given)}, but must be text of up to 64 bytes, without control characters.`,
    );
  }
  return namespace;
}
