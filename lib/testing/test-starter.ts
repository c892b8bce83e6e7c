import type { ModulesContainer } from '@nestjs/core';
import { SOURCES } from '../options/option-names.js';
import type { Cursor } from '../generator/sequencer.js';
import { readLayout } from '../options/resolve-options.js';
import { structureOf, type IdStructure } from '../layout/id-structure.js';
import { DEFAULT_NAME } from '../nest/generator-name.js';
import { Registration, type Start, type Started, type Starter } from '../nest/starter.js';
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

const cursors = new WeakMap<ModulesContainer, Map<string, Cursor>>();

/** Stands in for the module's `Starter`. */
export class TestStarter implements Pick<Starter, 'start'> {
  constructor(
    private readonly application: ModulesContainer,
    private readonly plan: Plan,
  ) {}

  async start(start: Start): Promise<Started> {
    const { registration, events } = start;
    const { generators } = this.plan;
    this.refuseUnknownNames();
    const options: Record<string, unknown> = Object.hasOwn(generators, registration.name)
      ? { ...generators[registration.name] }
      : await keptOptions(start);
    // A wrong layout is reported below, with whatever else is wrong.
    const structure = structureOf(readLayout(options, String, new Problems()));
    options.node ??= this.rankOf(registration.name) % (structure?.maxNodes ?? 1);
    const clock = this.plan.clock ?? new ManualClock(usualNow(structure));
    if (!cursors.has(this.application)) cursors.set(this.application, new Map());
    const shared = cursors.get(this.application)!;
    const generator = repeatableGenerator(events.listenTo(options), clock, shared);
    return { generator, clock: clock.now };
  }

  /** The default generator is 0 and the others follow by name, whichever happens to start first. */
  private rankOf(name: string): number {
    if (name === DEFAULT_NAME) return 0;
    return this.names().filter((other) => other === DEFAULT_NAME || other < name).length;
  }

  private refuseUnknownNames(): void {
    const problems = new Problems();
    problems.unknownKeys('generator', this.plan.generators, this.names());
    problems.throwIfAny();
  }

  private names(): string[] {
    const names = [...this.application.values()]
      .map(({ providers }) => providers.get(Registration)?.instance)
      .filter((found) => found instanceof Registration)
      .map(({ name }) => name);
    return [...new Set(names)];
  }
}

async function keptOptions(start: Start): Promise<Record<string, unknown>> {
  try {
    const loaded = await start.loadOptions();
    if (!isRecord(loaded)) return {};
    return Object.fromEntries([...KEPT, SOURCES].map((key) => [key, Reflect.get(loaded, key)]));
  } catch (error) {
    start.events.report({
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
