// Checks that the options fit one another, and fills in the defaults. It does no I/O.
import { readAddress } from '../connect/address.js';
import type { Pace } from '../generator/sequencer.js';
import { systemClock } from '../host.js';
import { structureOf, type IdStructure } from '../layout/id-structure.js';
import type { AnyLayout } from '../layout/layout.js';
import type { LeaseTerms } from '../lease/terms.js';
import { leaseTiming, MIN_LEASE_TICKS, type LeaseTiming } from '../lease/timing.js';
import { isRecord } from '../problems.js';
import { show, showTime } from '../show.js';
import { DIRECTORY } from '../stores/file-store.js';
import { KIND, type NodeStore } from '../stores/node-store.js';
import { usualFence, type Deployment } from './deployment.js';
import type { GeneratorOptions } from './generator-options.js';
import { readNodeChoice, type NodeChoice } from './node-options.js';
import type { OptionReader } from './option-reader.js';
import { LEASE_KEYS, NO_STORE, OPTION_KEYS } from './option-table.js';

const DURATION_MS = 60_000;
const MAX_SKEW_MS = 10_000;
const START_TIMEOUT_MS = 30_000;

/** At most one of `store` and `storeUrl` is set. */
interface StoreChoice {
  readonly store?: NodeStore;
  readonly storeUrl?: string;
  readonly storeKind?: string;
  /** The path of a file store, as it was given. */
  readonly directory?: string;
  /** Whether the user has said that there is no store, on purpose. */
  readonly isStoreWaived?: true;
}

export interface CheckedOptions extends StoreChoice, NodeChoice {
  readonly layout: AnyLayout;
  readonly structure: IdStructure;
  readonly terms: LeaseTerms;
  readonly pace: Pace;
  readonly startTimeoutMs: number;
  readonly clock: () => number;
  readonly onEvent: GeneratorOptions['onEvent'];
}

/** Notes all that is wrong in the reader's `problems`. Use the result only if nothing is. */
export function checkOptions(
  reader: OptionReader,
  deployment: Deployment,
): CheckedOptions | undefined {
  checkKeys(reader);
  const ownClock = reader.read('clock');
  const clock = ownClock && ownClock !== Date.now ? ownClock : systemClock;
  const onEvent = reader.read('onEvent');
  const layout = reader.layout();
  const structure = structureOf(layout);
  if (structure) checkEpoch(reader, structure, clock());
  const lease = readLease(reader, structure?.tickMs ?? 1);
  const node = structure ? readNodeChoice(reader, structure) : reader.read('node');
  const pace = readPace(reader, structure, lease.timing);
  const store = readStore(reader);
  const fenceMode = reader.read('lease.fence') ?? usualFence(store.storeKind, deployment);
  const startTimeoutMs = reader.read('lease.startTimeoutMs') ?? START_TIMEOUT_MS;
  if (!layout || !structure || !node) return undefined;
  const terms = { ...lease, structure, fenceMode };
  return { ...store, ...node, layout, structure, terms, pace, startTimeoutMs, clock, onEvent };
}

function checkKeys({ options, problems }: OptionReader): void {
  problems.unknownKeys('option', options, OPTION_KEYS);
  const lease = options.lease ?? {};
  if (isRecord(lease)) problems.unknownKeys('lease option', lease, LEASE_KEYS);
  else problems.add(`lease is ${show(lease)}, but must be an object.`);
}

function checkEpoch(reader: OptionReader, structure: IdStructure, now: number): void {
  if (!Number.isFinite(now)) {
    reader.problems.add(`clock() returned ${show(now)}, but must return Unix ms.`);
  } else if (structure.timestamp && structure.epoch > now) {
    reader.problems.add(
      `${reader.given('epoch').name} is ${showTime(structure.epoch)}, which is in the future: the clock reads ${showTime(now)}. Choose a moment in the past.`,
    );
  }
}

function readStore(reader: OptionReader): StoreChoice {
  if (reader.options.store) {
    const store = reader.read('store');
    return { store, storeKind: store?.[KIND], directory: store && Reflect.get(store, DIRECTORY) };
  }
  const storeUrl = reader.read('storeUrl');
  if (storeUrl === NO_STORE) return { isStoreWaived: true };
  if (!storeUrl) return {};
  const address = readAddress('storeUrl', storeUrl);
  const directory = address.kind === 'file' ? address.directory : undefined;
  return { storeUrl, storeKind: address.kind, directory };
}

function readLease(
  reader: OptionReader,
  tickMs: number,
): Pick<LeaseTerms, 'namespace' | 'timing' | 'maxSkewMs'> {
  const sixTicks = MIN_LEASE_TICKS * tickMs;
  const durationMs = reader.read('lease.durationMs') ?? Math.max(DURATION_MS, sixTicks);
  if (durationMs < sixTicks) {
    reader.problems.add(
      `${reader.given('lease.durationMs').name} is ${durationMs}, but must be at least six ticks: ${sixTicks} ms.`,
    );
  }
  const timing = leaseTiming(durationMs);
  return {
    timing,
    maxSkewMs:
      readOffset(reader, 'lease.maxSkewMs', timing) ?? Math.min(MAX_SKEW_MS, timing.maxOffsetMs),
    namespace: reader.read('lease.namespace') ?? 'default',
  };
}

function readOffset(
  reader: OptionReader,
  option: 'lease.maxSkewMs' | 'borrowMs',
  { maxOffsetMs, durationMs }: LeaseTiming,
): number | undefined {
  const ms = reader.read(option);
  if (ms === undefined || ms <= maxOffsetMs) return ms;
  return reader.problems.add(
    `${option} is ${ms}, but must be under half of the lease's ${durationMs} ms.`,
  );
}

/** The options that say how fast IDs may come, and how far from the clock. */
function readPace(
  reader: OptionReader,
  structure: IdStructure | undefined,
  timing: LeaseTiming,
): Pace {
  const maxDriftMs = reader.read('maxDriftMs') ?? Infinity;
  const borrowMs = readOffset(reader, 'borrowMs', timing) ?? 0;
  const spreadSequence = reader.read('spreadSequence') ?? false;
  if (spreadSequence && structure && structure.sequence.shift > 0) {
    reader.problems.add(
      `spreadSequence needs the sequence to be the lowest field, and in layout "${structure.name}" it is not.`,
    );
  }
  const inUse = { maxDriftMs: maxDriftMs !== Infinity, borrowMs, spreadSequence };
  for (const option of Object.keys(inUse) as (keyof typeof inUse)[]) {
    if (!inUse[option] || !structure || structure.timestamp) continue;
    reader.problems.add(
      `${reader.given(option).name} needs a timestamp, but layout "${structure.name}" has none.`,
    );
  }
  return { maxDriftMs, borrowMs, spreadSequence };
}
