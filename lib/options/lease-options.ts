import { readNode } from '../layout/node.js';
import { countValues, packNode, splitNode, type IdStructure } from '../layout/id-structure.js';
import { isRecord, type Problems } from '../problems.js';
import { show } from '../show.js';
import { isUnset, tidy } from '../typed-text.js';
import type { LeaseOptions } from './generator-options.js';
import { leaseTiming, MIN_LEASE_TICKS, type LeaseTiming } from './lease-timing.js';
import type { NameOf } from './option-names.js';

/** The nodes that a generator may claim. There can be too many to list. */
export interface Candidates {
  readonly count: number;
  /** Whether the user chose the node, and left nothing to lease. */
  readonly fixed: boolean;
  nodeAt(index: number): number;
}

export type FenceMode = NonNullable<LeaseOptions['fence']>;

const DURATION_MS = 60_000;
const MAX_DURATION_MS = 1e12;
const MAX_SKEW_MS = 10_000;
const LEASED_VALUES = 1024;

export function readLease(
  options: Record<string, unknown>,
  structure: IdStructure | undefined,
  nameOf: NameOf,
  problems: Problems,
): { namespace: string; timing: LeaseTiming; maxSkewMs: number; fence: FenceMode } {
  const given = options.lease ?? {};
  if (!isRecord(given)) problems.add(`lease is ${show(given)}, but must be an object.`);
  const lease = isRecord(given) ? given : {};
  problems.unknownKeys('lease option', lease, [
    'namespace',
    'durationMs',
    'maxSkewMs',
    'range',
    'fence',
  ]);

  const sixTicks = MIN_LEASE_TICKS * (structure?.tickMs ?? 1);
  const usualMs = Math.max(DURATION_MS, sixTicks);
  const durationMs =
    problems.integer(
      nameOf('lease.durationMs'),
      lease.durationMs ?? usualMs,
      1,
      Math.max(MAX_DURATION_MS, usualMs),
    ) ?? usualMs;
  if (durationMs < sixTicks) {
    problems.add(
      `${nameOf('lease.durationMs')} is ${durationMs}, but must be at least six ticks: ${sixTicks} ms.`,
    );
  }
  const timing = leaseTiming(durationMs);
  const maxSkewMs =
    problems.integer(
      'lease.maxSkewMs',
      lease.maxSkewMs ?? Math.min(MAX_SKEW_MS, timing.maxOffsetMs),
      0,
    ) ?? 0;
  if (maxSkewMs > timing.maxOffsetMs) {
    problems.add(
      `lease.maxSkewMs is ${maxSkewMs}, but must be under half of the lease's ${durationMs} ms.`,
    );
  }
  const usualFence = (options.maxDriftMs ?? Infinity) === Infinity ? 'on' : 'off';
  return {
    namespace: readNamespace(lease.namespace, nameOf, problems),
    timing,
    maxSkewMs,
    fence: readFence(nameOf('lease.fence'), lease.fence ?? usualFence, problems) ?? 'on',
  };
}

export function readFence(name: string, given: unknown, problems: Problems): FenceMode | undefined {
  if (given === 'on' || given === 'strict' || given === 'off') return given;
  return problems.add(`${name} is ${show(given)}, but must be "on", "strict" or "off".`);
}

function readNamespace(given: unknown, nameOf: NameOf, problems: Problems): string {
  if (isUnset(given)) return 'default';
  // A stray space or quote would otherwise part two replicas that are meant to share their nodes.
  const namespace = typeof given === 'string' ? tidy(given) : '';
  if (!/^[^\p{Cc}\p{Cs}]+$/u.test(namespace) || Buffer.byteLength(namespace) > 64) {
    problems.add(
      `${nameOf('lease.namespace')} is ${show(given)}, but must be text of up to 64 bytes, without control characters.`,
    );
  }
  return namespace;
}

/** The nodes that `node` and `lease.range` leave open: one, if `node` is complete. */
export function readCandidates(
  { node, lease }: Record<string, unknown>,
  hasStore: boolean,
  structure: IdStructure,
  nameOf: NameOf,
  problems: Problems,
): Candidates {
  const before = problems.count;
  const given = readNode(nameOf('node'), node, structure, problems);
  const leased = structure.timestamp
    ? structure.nodeFields.filter(({ name }) => !Object.hasOwn(given, name))
    : [];
  const range = isRecord(lease) ? lease.range : undefined;

  if (!structure.timestamp && !hasStore) {
    problems.add(
      `Layout "${structure.name}" has no timestamp, so it needs a store to remember how far it has counted.`,
    );
  }
  if (problems.count === before && leased.length > 0 && !hasStore) {
    const lack = isUnset(node)
      ? 'No node is set'
      : `${nameOf('node')} lacks ${leased.map(({ name }) => name).join(' and ')}`;
    problems.add(
      `${lack}, and a node is never guessed. Set SNOWFLAKE_STORE_URL (which optionsFromConfig reads), storeUrl or store, so that ` +
        `each replica leases a free node. Or give each process its own node from 0 to ${structure.maxNodes - 1}: ` +
        'set node or SNOWFLAKE_NODE, or use statefulSetOrdinal(), nodeFromPrivateIp() or nodeFromMac().',
    );
  }
  const [low, high] = readRange(
    nameOf('lease.range'),
    range,
    leased.length > 0 ? countValues(leased) : undefined,
    problems,
  );
  return {
    count: high - low + 1,
    fixed: leased.length === 0,
    nodeAt: (index) =>
      packNode(structure.nodeFields, { ...given, ...splitNode(leased, low + index) }),
  };
}

/** `values` is how many the leased fields have. With nothing to lease, a range has no effect. */
function readRange(
  name: string,
  range: unknown,
  values: number | undefined,
  problems: Problems,
): [number, number] {
  const usual: [number, number] = [0, Math.min(values ?? 1, LEASED_VALUES) - 1];
  if (range === undefined) return usual;
  if (!Array.isArray(range) || range.length !== 2) {
    const form = name === 'lease.range' ? '[lowest, highest]' : 'lowest-highest, as in 16-1023';
    problems.add(`${name} is ${show(range)}, but must be ${form}.`);
    return usual;
  }
  const max = (values ?? Infinity) - 1;
  const low = problems.integer(`The start of ${name}`, range[0], 0, max);
  const high = problems.integer(`The end of ${name}`, range[1], low ?? 0, max);
  return values === undefined || low === undefined || high === undefined ? usual : [low, high];
}
