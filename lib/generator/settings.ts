import { SnowflakeConfigError } from '../errors.js';
import { emitTo } from '../events.js';
import type { Host } from '../host.js';
import { readEpoch } from '../layout/instant.js';
import type { AnyLayout, Layout } from '../layout/layout.js';
import { resolveLayout } from '../layout/presets.js';
import { shapeOf, type Shape } from '../layout/shape.js';
import type { NodeStore } from '../lease/node-store.js';
import type { Terms } from '../lease/terms.js';
import { isRecord, Problems } from '../problems.js';
import { show, showTime } from '../show.js';
import { isUnset } from '../typed-text.js';
import { labelsOf, type Label } from './labels.js';
import { readCandidates, readLease } from './lease-settings.js';
import type { GeneratorOptions } from './options.js';
import type { Rules } from './sequencer.js';

/** Options after checking, with every default filled in. */
export interface Settings extends Rules, Omit<Terms, 'store'> {
  readonly layout: AnyLayout;
  readonly store: NodeStore | undefined;
}

const OPTIONS = [
  'layout',
  'epoch',
  'node',
  'store',
  'lease',
  'maxDriftMs',
  'borrowMs',
  'spreadSequence',
  'clock',
  'onEvent',
] satisfies (keyof GeneratorOptions)[];

/** Looks `Date` up on each call, so that it follows a test's fake timers. */
export const systemClock = (): number => Date.now();

/** @throws SnowflakeConfigError that lists everything wrong with `options`. */
export function readSettings(options: unknown, host: Host): Settings {
  if (!isRecord(options)) {
    throw new SnowflakeConfigError(
      `The options are ${show(options)}, but must be an object such as { node: 1 }.`,
    );
  }
  const problems = new Problems();
  const { onEvent, ...checked } = checkOptions(options, Boolean(options.store), problems);
  problems.throwIfAny();
  return { ...checked, emit: emitTo(onEvent), host } as Settings;
}

/** Notes all that is wrong with `options`. The result is whole only if nothing is. */
export function checkOptions(
  options: Record<string, unknown>,
  hasStore: boolean,
  problems: Problems,
): Partial<Settings> & Pick<GeneratorOptions, 'onEvent'> {
  const label = labelsOf(options);
  problems.unknownKeys('option', options, OPTIONS);
  const collaborators = readCollaborators(options, problems);
  const layout = readLayout(options, label, problems);
  const shape = shapeOf(layout);
  if (shape) checkLifetime(shape, collaborators.clock, label, problems);
  const lease = readLease(options, shape, label, problems);
  const candidates = shape && readCandidates(options, hasStore, shape, label, problems);
  const rules = readRules(options, shape, lease.durationMs, label, problems);
  return { ...collaborators, ...lease, ...rules, layout, shape, candidates };
}

function readCollaborators(
  options: Record<string, unknown>,
  problems: Problems,
): Pick<GeneratorOptions, 'store' | 'onEvent'> & { clock: () => number } {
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
  const isOwnClock = typeof clock === 'function' && clock !== Date.now;
  return { store: store || undefined, clock: isOwnClock ? clock : systemClock, onEvent };
}

export function readLayout(
  { layout, epoch }: Record<string, unknown>,
  label: Label,
  problems: Problems,
): AnyLayout | undefined {
  const base = problems.attempt(() =>
    resolveLayout(label('layout'), isUnset(layout) ? 'twitter' : layout),
  );
  if (isUnset(epoch)) return base;
  const ms = problems.attempt(() => readEpoch(label('epoch'), epoch));
  if (!base || ms === undefined) return base;
  return problems.attempt(() => (base as Layout).withEpoch(new Date(ms))) ?? base;
}

function checkLifetime(shape: Shape, clock: () => number, label: Label, problems: Problems): void {
  const now = clock();
  if (!Number.isFinite(now)) {
    problems.add(`clock() returned ${show(now)}, but must return Unix ms.`);
  } else if (shape.timestamp && shape.epoch > now) {
    problems.add(
      `${label('epoch')} is ${showTime(shape.epoch)}, which is in the future: the clock reads ${showTime(now)}. Choose a moment in the past.`,
    );
  }
}

function readRules(
  options: Record<string, unknown>,
  shape: Shape | undefined,
  durationMs: number,
  label: Label,
  problems: Problems,
): Omit<Rules, 'shape' | 'host'> {
  const unlimited = (options.maxDriftMs ?? Infinity) === Infinity;
  const maxDriftMs = unlimited
    ? Infinity
    : (problems.integer(label('maxDriftMs'), options.maxDriftMs, 0) ?? Infinity);
  const borrowMs = problems.integer('borrowMs', options.borrowMs ?? 0, 0) ?? 0;
  const spreadSequence = options.spreadSequence ?? false;

  if (borrowMs > 0 && !options.store) {
    problems.add('borrowMs needs a store: without one, a restart would repeat the borrowed ticks.');
  } else if (borrowMs >= durationMs / 2) {
    problems.add(
      `borrowMs is ${borrowMs}, but must be under half of the lease's ${durationMs} ms.`,
    );
  }
  if (typeof spreadSequence !== 'boolean') {
    problems.add(`spreadSequence is ${show(spreadSequence)}, but must be true or false.`);
  } else if (spreadSequence && shape && shape.sequence.shift > 0) {
    problems.add(
      `spreadSequence needs the sequence to be the lowest field, and in layout "${shape.name}" it is not.`,
    );
  }
  if (shape && !shape.timestamp) {
    for (const [name, set] of Object.entries({
      maxDriftMs: !unlimited,
      borrowMs,
      spreadSequence,
    })) {
      if (set)
        problems.add(`${label(name)} needs a timestamp, but layout "${shape.name}" has none.`);
    }
  }
  return { maxDriftMs, borrowMs, spreadSequence: spreadSequence === true };
}
