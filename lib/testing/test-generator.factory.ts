import type { ModulesContainer } from '@nestjs/core';
import { OptionReader } from '../options/option-reader.js';
import type { ManagedGenerator } from '../generator/managed-generator.js';
import { structureOf, type IdStructure } from '../layout/id-structure.js';
import { DEFAULT_NAME } from '../nest/generator-name.js';
import type { EventHub } from '../nest/module/event-hub.js';
import {
  GENERATOR_NAME,
  type GeneratorFactory,
  type OptionsLoader,
} from '../nest/module/generator.factory.js';
import { isRecord, Problems } from '../problems.js';
import { showCause } from '../show.js';
import { DEFAULT_NOW, ManualClock } from './manual-clock.js';
import { repeatableGenerator } from './repeatable-generator.js';

/** The options that mean the same on every machine. The node is not one of them. */
export const KEPT = ['layout', 'epoch', 'maxDriftMs', 'spreadSequence', 'onEvent'] as const;

/** What a test asked for. A generator that is not in `generators` keeps some of its own options. */
export interface Plan {
  readonly clock: ManualClock | undefined;
  readonly generators: Readonly<Record<string, object>>;
}

type Cursors = Parameters<typeof repeatableGenerator>[2];

const cursors = new WeakMap<ModulesContainer, Cursors>();

/** Stands in for the module's `GeneratorFactory`. */
export class TestGeneratorFactory implements Pick<GeneratorFactory, 'create'> {
  constructor(
    private readonly application: ModulesContainer,
    private readonly plan: Plan,
  ) {}

  async create(name: string, load: OptionsLoader, events: EventHub): Promise<ManagedGenerator> {
    const { application, plan } = this;
    const names = namesIn(application);
    const problems = new Problems();
    problems.unknownKeys('generator', plan.generators, names);
    problems.throwIfAny();
    const options = Object.hasOwn(plan.generators, name)
      ? plan.generators[name]
      : await keptOptions(load, events);
    // The default generator is 0 and the others follow by name, whichever happens to start first.
    const rank =
      name === DEFAULT_NAME
        ? 0
        : names.filter((other) => other === DEFAULT_NAME || other < name).length;
    if (!cursors.has(application)) cursors.set(application, new Map());
    return createTestGenerator(
      events.listenTo(options),
      plan.clock,
      rank,
      cursors.get(application),
    );
  }
}

/** `rank` is the node, unless `given` has one. Generators with the same `shared` repeat no ID. */
export function createTestGenerator(
  given: object,
  manualClock: ManualClock | undefined,
  rank = 0,
  shared: Cursors = new Map(),
): ManagedGenerator {
  const options: Record<string, unknown> = { ...given };
  // A wrong layout is reported below, with whatever else is wrong.
  const structure = structureOf(new OptionReader(options).layout());
  options.node ??= rank % (structure?.maxNodes ?? 1);
  const clock = manualClock ?? new ManualClock(usualNow(structure));
  return repeatableGenerator(options, clock, shared);
}

function namesIn(application: ModulesContainer): string[] {
  const names = [...application.values()].map(
    ({ providers }) => providers.get(GENERATOR_NAME)?.instance,
  );
  return [...new Set(names.filter((name) => typeof name === 'string'))];
}

async function keptOptions(load: OptionsLoader, events: EventHub): Promise<object> {
  try {
    const loaded = await load();
    if (!isRecord(loaded)) return {};
    return Object.fromEntries(KEPT.map((key) => [key, loaded[key]]));
  } catch (error) {
    events.report({
      type: 'config-warning',
      level: 'warn',
      message: `The options factory threw, so this test uses the default layout: ${showCause(error)}`,
    });
    return {};
  }
}

/** A fixed time in the layout's life. It is past tick 0, where the first ID could be `'0'`. */
function usualNow(structure: IdStructure | undefined): number {
  if (!structure?.timestamp) return DEFAULT_NOW;
  const fits = structure.startOf(1) <= DEFAULT_NOW && DEFAULT_NOW < structure.expiresAt;
  return fits ? DEFAULT_NOW : structure.startOf(1);
}
