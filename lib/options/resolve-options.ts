import { SnowflakeConfigError } from '../errors.js';
import { emitTo } from '../events.js';
import type { Pace } from '../generator/sequencer.js';
import { systemClock, type Host, type Runtime } from '../host.js';
import { structureOf, type IdStructure } from '../layout/id-structure.js';
import { readEpoch } from '../layout/instant.js';
import type { AnyLayout, Layout } from '../layout/layout.js';
import { resolveLayout } from '../layout/presets.js';
import type { Candidates, LeaseTerms } from '../lease/terms.js';
import { isRecord, Problems } from '../problems.js';
import { show, showTime } from '../show.js';
import { hideAddress } from '../passwords.js';
import { isUnset } from '../typed-text.js';
import { Fallbacks } from './fallbacks.js';
import type { GeneratorOptions } from './generator-options.js';
import { readFenceMode, readLease, unexpandedNamespace } from './lease-options.js';
import { lostSettings } from './lost-settings.js';
import { readCandidates, readNodeChoice } from './node-options.js';
import { nameOf, type Options } from './origins.js';
import { readPace } from './pace-options.js';
import { hasStoreOption, readStartTimeout, readStore, type StoreChoice } from './store-options.js';

/** Options after checking, with every default filled in. */
export interface CheckedOptions extends StoreChoice {
  readonly layout: AnyLayout;
  readonly structure: IdStructure;
  readonly candidates: Candidates;
  readonly terms: LeaseTerms;
  readonly pace: Pace;
  readonly startTimeoutMs: number;
  /** What is odd about the options, but no reason to stop. */
  readonly warnings: readonly string[];
}

export interface ResolvedOptions extends CheckedOptions {
  readonly runtime: Runtime;
}

export const OPTIONS: readonly string[] = [
  'layout',
  'epoch',
  'node',
  'store',
  'storeUrl',
  'lease',
  'maxDriftMs',
  'borrowMs',
  'spreadSequence',
  'clock',
  'onEvent',
] satisfies (keyof GeneratorOptions)[];

/** @throws SnowflakeConfigError that lists everything wrong with the options. */
export function resolveOptions(options: unknown, host: Host): ResolvedOptions {
  if (!isRecord(options)) {
    throw new SnowflakeConfigError(
      `The options are ${show(hideAddress(options))}, but must be an object such as { node: 1 }.`,
    );
  }
  const problems = new Problems();
  const checked = checkOptions(options, problems, 'as-given');
  const lost = lostSettings(options, checked?.structure);
  // A lost setting may be the very cause.
  if (problems.count > 0) for (const warning of lost) problems.add(warning);
  problems.throwIfAny();
  const emit = emitTo((options as GeneratorOptions).onEvent);
  return {
    ...checked!,
    warnings: [...checked!.warnings, ...lost],
    runtime: { clock: clockOf(options), host, emit },
  };
}

/**
 * Notes all that is wrong with `options`, in one pass. Use the result only if nothing is.
 *
 * @param store With `'maybe-later'`, options that need a store are accepted without one.
 */
export function checkOptions(
  options: Options,
  problems: Problems,
  store: 'as-given' | 'maybe-later',
): CheckedOptions | undefined {
  const warnings: string[] = [];
  problems.unknownKeys('option', options, OPTIONS);
  checkCallbacks(options, problems);
  const layout = readLayout(options, problems);
  const structure = structureOf(layout);
  if (structure) checkEpoch(options, structure, problems);
  const lease = readLease(options, structure?.tickMs ?? 1, problems);
  const node = structure && readNodeChoice(options, structure, problems);
  const pace = readPace(options, structure, lease.timing, problems);

  const needsStore =
    store === 'as-given' && (node?.withoutStore !== undefined || pace.borrowMs > 0);
  const fallbacks = new Fallbacks(
    options,
    needsStore && !hasStoreOption(options),
    problems,
    warnings,
  );
  const before = problems.count;
  const choice = readStore(options, fallbacks, problems);
  const hasStore = Boolean(choice.store ?? choice.storeUrl);
  if (!hasStore && problems.count === before) {
    if (needsStore && node?.withoutStore) problems.add(node.withoutStore);
    if (pace.borrowMs > 0) problems.add(BORROWING_WITHOUT_STORE);
  }
  const fence = fallbacks.read('SNOWFLAKE_FENCE', readFenceMode, 'the fence has its default');
  const startTimeoutMs = readStartTimeout(options, choice, problems, warnings);
  if (!layout || !structure || !node) return undefined;

  const candidates = readCandidates(node, structure, fallbacks, warnings);
  const isFenceDropped = fence === undefined && pace.maxDriftMs !== Infinity;
  const fenceMode = fence ?? (isFenceDropped ? 'off' : 'on');
  if (hasStore && isFenceDropped) warnings.push(fenceDropped(options));
  const unexpanded = hasStore && unexpandedNamespace(options, lease.namespace);
  if (unexpanded) warnings.push(unexpanded);
  if (!hasStore) warnings.push(...storelessWarnings(options, structure, fallbacks));
  const terms = { ...lease, structure, fenceMode };
  return { ...choice, layout, structure, candidates, terms, pace, startTimeoutMs, warnings };
}

export function readLayout(options: Options, problems: Problems): AnyLayout | undefined {
  const { layout, epoch } = options;
  const base = problems.attempt(() =>
    resolveLayout('layout', isUnset(layout) ? 'twitter' : layout),
  );
  if (isUnset(epoch)) return base;
  const ms = problems.attempt(() => readEpoch(nameOf(options, 'epoch'), epoch));
  if (!base || ms === undefined) return base;
  return problems.attempt(() => (base as Layout).withEpoch(new Date(ms))) ?? base;
}

const BORROWING_WITHOUT_STORE =
  'borrowMs needs a store: without one, a restart would repeat the borrowed ticks.';

function fenceDropped(options: Options): string {
  return (
    `${nameOf(options, 'maxDriftMs')} turns the fence off, so IDs can repeat if the store loses writes in a failover. ` +
    'To be safe, set SNOWFLAKE_FENCE or lease.fence to "on". A replica that starts just after a failover then waits for up to one and a half leases. ' +
    'To accept the risk and silence this warning, set it to "off".'
  );
}

function storelessWarnings(
  options: Options,
  structure: IdStructure,
  fallbacks: Fallbacks,
): string[] {
  const warnings: string[] = [];
  if (options.lease || fallbacks.has('SNOWFLAKE_LEASE_RANGE') || fallbacks.has('SNOWFLAKE_FENCE')) {
    warnings.push('The lease settings have no effect, because no store is set.');
  }
  if (structure.maxNodes === 1 && isUnset(options.node)) {
    warnings.push(
      `Layout "${structure.name}" has no node bits, so IDs repeat if two generators run at once. Set a store, which refuses the second. If there can never be two, set node: 0 to silence this warning.`,
    );
  }
  return warnings;
}

function checkCallbacks(options: Options, problems: Problems): void {
  for (const name of ['clock', 'onEvent']) {
    if (options[name] !== undefined && typeof options[name] !== 'function') {
      problems.add(`${name} is ${show(options[name])}, but must be a function.`);
    }
  }
}

function clockOf({ clock }: Options): () => number {
  return typeof clock === 'function' && clock !== Date.now ? (clock as () => number) : systemClock;
}

function checkEpoch(options: Options, structure: IdStructure, problems: Problems): void {
  const now = clockOf(options)();
  if (!Number.isFinite(now)) {
    problems.add(`clock() returned ${show(now)}, but must return Unix ms.`);
  } else if (structure.timestamp && structure.epoch > now) {
    problems.add(
      `${nameOf(options, 'epoch')} is ${showTime(structure.epoch)}, which is in the future: the clock reads ${showTime(now)}. Choose a moment in the past.`,
    );
  }
}
