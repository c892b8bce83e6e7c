import { SnowflakeConfigError } from '../errors.js';
import { emitTo, type Emit } from '../events.js';
import type { Host } from '../host.js';
import { readEpoch } from '../layout/instant.js';
import type { AnyLayout, Layout } from '../layout/layout.js';
import { resolveLayout } from '../layout/presets.js';
import { structureOf, type IdStructure } from '../layout/id-structure.js';
import { checkStoreUrl } from '../stores/address/open-store.js';
import { readAddress } from '../stores/address/address.js';
import { hideAddress } from '../stores/address/passwords.js';
import { KIND, type NodeStore } from '../stores/node-store.js';
import { isRecord, Problems } from '../problems.js';
import { show, showTime } from '../show.js';
import { isUnset } from '../typed-text.js';
import { fillGaps } from './gap-settings.js';
import { lostSettings } from './lost-settings.js';
import { optionNames, type NameOf, type Options } from './option-names.js';
import { readCandidates, readLease, type Candidates, type FenceMode } from './lease-options.js';
import type { LeaseTiming } from './lease-timing.js';
import type { GeneratorOptions } from './generator-options.js';

/** Options after checking, with every default filled in. */
export interface ResolvedOptions {
  readonly layout: AnyLayout;
  readonly structure: IdStructure;
  readonly candidates: Candidates;
  readonly store: NodeStore | undefined;
  /** Set only if `store` is not. */
  readonly storeUrl: string | undefined;
  readonly namespace: string;
  readonly timing: LeaseTiming;
  readonly maxSkewMs: number;
  readonly fence: FenceMode;
  readonly maxDriftMs: number;
  readonly borrowMs: number;
  readonly spreadSequence: boolean;
  readonly clock: () => number;
  readonly emit: Emit;
  readonly host: Host;
  /** What is odd about the options, but no reason to stop. */
  readonly warnings: readonly string[];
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

/** Looks `Date` up on each call, so that it follows a test's fake timers. */
export const systemClock = (): number => Date.now();

/** @throws SnowflakeConfigError that lists everything wrong with the options. */
export function resolveOptions(given: unknown, host: Host): ResolvedOptions {
  if (!isRecord(given)) {
    throw new SnowflakeConfigError(
      `The options are ${show(hideAddress(given))}, but must be an object such as { node: 1 }.`,
    );
  }
  const check = (options: Options, problems: Problems): ReturnType<typeof checkOptions> =>
    checkOptions(options, namesStore(options), problems);
  const { options, warnings } = fillGaps(given, check);
  const problems = new Problems();
  const { onEvent, ...checked } = check(options, problems);
  const lost = lostSettings(options, checked.structure);
  // A lost setting may be the very cause.
  if (problems.count > 0) for (const warning of lost) problems.add(warning);
  problems.throwIfAny();

  warnings.push(...lost);
  if (!namesStore(options)) {
    const { name, maxNodes } = checked.structure!;
    if (options.lease) warnings.push('The lease settings have no effect, because no store is set.');
    if (maxNodes === 1 && isUnset(options.node)) {
      warnings.push(
        `Layout "${name}" has no node bits, so only one generator may run at a time. A store would refuse a second one. If there can be none, say so with node: 0.`,
      );
    }
  }
  return { ...checked, warnings, emit: emitTo(onEvent), host } as ResolvedOptions;
}

/** What all replicas must agree on, for the line at start-up. */
export function describeSetUp({ store, storeUrl, structure, namespace }: ResolvedOptions): string {
  const kind = storeUrl
    ? readAddress('storeUrl', storeUrl).kind
    : store && (store[KIND] ?? 'custom');
  const epoch = structure.timestamp ? `, epoch ${showTime(structure.epoch)}` : '';
  const layout = `layout "${structure.name}"${epoch}`;
  return kind
    ? `in namespace ${show(namespace)} (${kind} store, ${layout})`
    : `(no store, ${layout})`;
}

function namesStore(options: Options): boolean {
  return Boolean(options.store) || !isUnset(options.storeUrl);
}

/** Notes all that is wrong with `options`. The result is whole only if nothing is. */
export function checkOptions(
  options: Record<string, unknown>,
  hasStore: boolean,
  problems: Problems,
): Partial<ResolvedOptions> & Pick<GeneratorOptions, 'onEvent'> {
  const nameOf = optionNames(options);
  problems.unknownKeys('option', options, OPTIONS);
  const collaborators = readCollaborators(options, nameOf, problems);
  const layout = readLayout(options, nameOf, problems);
  const structure = structureOf(layout);
  if (structure) checkLifetime(structure, collaborators.clock, nameOf, problems);
  const lease = readLease(options, structure, nameOf, problems);
  const candidates = structure && readCandidates(options, hasStore, structure, nameOf, problems);
  const pace = readPace(options, structure, lease.timing, nameOf, problems);
  return { ...collaborators, ...lease, ...pace, layout, structure, candidates };
}

function readCollaborators(
  options: Record<string, unknown>,
  nameOf: NameOf,
  problems: Problems,
): Pick<GeneratorOptions, 'store' | 'storeUrl' | 'onEvent'> & { clock: () => number } {
  const { store, clock, onEvent } = options as GeneratorOptions;
  if (store && (typeof store.read !== 'function' || typeof store.compareAndSet !== 'function')) {
    problems.add(
      'store is not a NodeStore. Wrap the client, as in postgresStore(pool) or redisStore(client).',
    );
  }
  for (const name of ['clock', 'onEvent']) {
    if (options[name] !== undefined && typeof options[name] !== 'function') {
      problems.add(`${name} is ${show(options[name])}, but must be a function.`);
    }
  }
  const storeUrl =
    store || isUnset(options.storeUrl)
      ? undefined
      : problems.attempt(() => checkStoreUrl(nameOf('storeUrl'), options.storeUrl));
  const isOwnClock = typeof clock === 'function' && clock !== Date.now;
  return { store: store || undefined, storeUrl, clock: isOwnClock ? clock : systemClock, onEvent };
}

export function readLayout(
  { layout, epoch }: Record<string, unknown>,
  nameOf: NameOf,
  problems: Problems,
): AnyLayout | undefined {
  const base = problems.attempt(() =>
    resolveLayout(nameOf('layout'), isUnset(layout) ? 'twitter' : layout),
  );
  if (isUnset(epoch)) return base;
  const ms = problems.attempt(() => readEpoch(nameOf('epoch'), epoch));
  if (!base || ms === undefined) return base;
  return problems.attempt(() => (base as Layout).withEpoch(new Date(ms))) ?? base;
}

function checkLifetime(
  structure: IdStructure,
  clock: () => number,
  nameOf: NameOf,
  problems: Problems,
): void {
  const now = clock();
  if (!Number.isFinite(now)) {
    problems.add(`clock() returned ${show(now)}, but must return Unix ms.`);
  } else if (structure.timestamp && structure.epoch > now) {
    problems.add(
      `${nameOf('epoch')} is ${showTime(structure.epoch)}, which is in the future: the clock reads ${showTime(now)}. Choose a moment in the past.`,
    );
  }
}

/** The options that say how fast IDs may come, and how far from the clock. */
function readPace(
  options: Record<string, unknown>,
  structure: IdStructure | undefined,
  { durationMs, maxOffsetMs }: LeaseTiming,
  nameOf: NameOf,
  problems: Problems,
): Pick<ResolvedOptions, 'maxDriftMs' | 'borrowMs' | 'spreadSequence'> {
  const unlimited = (options.maxDriftMs ?? Infinity) === Infinity;
  const maxDriftMs = unlimited
    ? Infinity
    : (problems.integer(nameOf('maxDriftMs'), options.maxDriftMs, 0) ?? Infinity);
  const borrowMs = problems.integer('borrowMs', options.borrowMs ?? 0, 0) ?? 0;
  const spreadSequence = options.spreadSequence ?? false;

  if (borrowMs > 0 && !namesStore(options)) {
    problems.add('borrowMs needs a store: without one, a restart would repeat the borrowed ticks.');
  } else if (borrowMs > maxOffsetMs) {
    problems.add(
      `borrowMs is ${borrowMs}, but must be under half of the lease's ${durationMs} ms.`,
    );
  }
  if (typeof spreadSequence !== 'boolean') {
    problems.add(`spreadSequence is ${show(spreadSequence)}, but must be true or false.`);
  } else if (spreadSequence && structure && structure.sequence.shift > 0) {
    problems.add(
      `spreadSequence needs the sequence to be the lowest field, and in layout "${structure.name}" it is not.`,
    );
  }
  if (structure && !structure.timestamp) {
    for (const [name, set] of Object.entries({
      maxDriftMs: !unlimited,
      borrowMs,
      spreadSequence,
    })) {
      if (set)
        problems.add(`${nameOf(name)} needs a timestamp, but layout "${structure.name}" has none.`);
    }
  }
  return { maxDriftMs, borrowMs, spreadSequence: spreadSequence === true };
}
