import { Module, type DynamicModule } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { SnowflakeConfigError } from '../errors.js';
import type { GeneratorOptions, LayoutOf } from '../options/generator-options.js';
import type { Instant } from '../layout/instant.js';
import type { AnyLayout, Layout } from '../layout/layout.js';
import type { LayoutName } from '../layout/presets.js';
import { DEFAULT_NAME, readName } from '../nest/generator-name.js';
import { EventHub } from '../nest/module/event-hub.js';
import { SnowflakeModule } from '../nest/module/snowflake.module.js';
import type { RegistrationOptions } from '../nest/module/snowflake.options.js';
import { GENERATOR_FACTORY } from '../nest/module/generator.factory.js';
import { SnowflakeService } from '../nest/snowflake.service.js';
import { KEY_SOURCE } from '../nest/public-ids/public-id.module.js';
import { isRecord } from '../problems.js';
import { mustBe, readFlag, readOptions, unchecked } from '../read-options.js';
import { ManualClock, WATCHERS } from './manual-clock.js';
import {
  createTestGenerator,
  KEPT,
  TestGeneratorFactory,
  type Plan,
} from './test-generator.factory.js';
import { keysOrTestSecret } from './test-keys.js';

interface TimeOptions {
  /**
   * The time at which the clock stands still. Default `'2026-01-01T00:00:00Z'`, or the layout's
   * second tick if the layout does not cover that date. A layout without a timestamp counts from 1.
   */
  now?: Instant;
  /** In place of `now`, a clock that the test can move. */
  clock?: ManualClock;
}

/** `node` defaults to 0 for the default generator, and counts up for the others, in order of name. */
type TestGeneratorOptions = Pick<GeneratorOptions, (typeof KEPT)[number] | 'node'>;

/** What `SnowflakeTestingModule.forRoot` takes. Nothing is required. */
export interface SnowflakeTestingOptions
  extends TimeOptions, TestGeneratorOptions, RegistrationOptions {}

/** What `createTestSnowflakeService` takes. Nothing is required. */
export interface TestSnowflakeServiceOptions<
  L extends LayoutName | AnyLayout = LayoutName | AnyLayout,
>
  extends TimeOptions, Pick<GeneratorOptions<L>, keyof TestGeneratorOptions> {}

/** What `SnowflakeTestingModule.override` takes. Nothing is required. */
export interface SnowflakeOverrideOptions extends TimeOptions {
  /**
   * Options by generator name, with `default` for the one without. They replace the application's,
   * whose options factory is then not run.
   */
  generators?: Record<string, TestGeneratorOptions>;
}

/** The part of Nest's `TestingModuleBuilder` that `override` uses. */
interface Builder {
  overrideProvider(token: unknown): {
    useFactory(options: { factory: Function; inject?: unknown[] }): unknown;
  };
}

const GENERATOR_RULES = unchecked(...KEPT, 'node');

/** After these rules, `clock` is the test's clock, whichever of the two options gave it. */
const TIME_RULES = {
  now: (now: unknown) => (now === undefined ? undefined : new ManualClock(now as Instant)),
  clock(clock: unknown, key: string, { now }: Record<string, unknown>): ManualClock | undefined {
    if (clock === undefined) return now as ManualClock | undefined;
    if (!(clock as ManualClock)?.[WATCHERS]) throw mustBe(key, clock, 'a ManualClock');
    if (!now) return clock as ManualClock;
    throw new SnowflakeConfigError(
      'Both now and clock are set. Write clock: new ManualClock(now).',
    );
  },
};

/**
 * Generators for tests: the same IDs on every run, with no settings, store or timers.
 *
 * @example
 * const moduleRef = await Test.createTestingModule({
 *   imports: [SnowflakeTestingModule.forRoot({ now: '2026-03-01' })],
 *   providers: [OrdersService],
 * }).compile();
 */
@Module({})
export class SnowflakeTestingModule {
  /**
   * Provides all that `SnowflakeModule.forRoot` does, for a test that does not import that module.
   *
   * @throws SnowflakeConfigError if an option is unknown, or the time is not one.
   */
  static forRoot(options: SnowflakeTestingOptions = {}): DynamicModule {
    const rules = { ...TIME_RULES, ...GENERATOR_RULES, name: readName, isGlobal: readFlag };
    const {
      now: _now,
      clock,
      name,
      isGlobal,
      ...given
    } = readOptions('SnowflakeTestingModule.forRoot', options, rules);
    const useFactory = factoryFor({ clock, generators: { [name]: given } });
    const real = SnowflakeModule.forRoot({ name, isGlobal });
    // Of two providers with one token, Nest uses the later one.
    const providers = [
      ...real.providers!,
      { provide: GENERATOR_FACTORY, inject: [ModulesContainer], useFactory },
    ];
    return { ...real, module: SnowflakeTestingModule, providers };
  }

  /**
   * Swaps every generator of the application under test, named ones too, and returns `builder`. No
   * store is called. Each generator keeps its `layout`, `epoch`, `maxDriftMs`, `spreadSequence` and
   * `onEvent`. To learn them its options factory is run; if that throws, the defaults are used.
   * A `PublicIdModule` that finds no keys gets a fixed secret.
   *
   * @throws SnowflakeConfigError if an option is unknown, or the time is not one.
   * @example
   * const builder = Test.createTestingModule({ imports: [AppModule] });
   * const moduleRef = await SnowflakeTestingModule.override(builder, { clock }).compile();
   */
  static override<B extends Builder>(builder: B, options: SnowflakeOverrideOptions = {}): B {
    if (typeof builder?.overrideProvider !== 'function') {
      throw new SnowflakeConfigError(
        'override takes the result of Test.createTestingModule(), before compile().',
      );
    }
    const plan = readOptions('override', options, { ...TIME_RULES, generators: readGenerators });
    builder
      .overrideProvider(GENERATOR_FACTORY)
      .useFactory({ inject: [ModulesContainer], factory: factoryFor(plan) });
    builder.overrideProvider(KEY_SOURCE).useFactory({ factory: () => keysOrTestSecret });
    return builder;
  }
}

/**
 * A service for a unit test without a module. It gives the same IDs on every run, and needs no
 * closing. Its `assignIds` fills every marked property, whichever generator that names.
 *
 * @throws SnowflakeConfigError if an option is wrong.
 * @example
 * const orders = new OrdersService(repository, createTestSnowflakeService());
 */
export function createTestSnowflakeService<const L extends LayoutName | AnyLayout = AnyLayout>(
  options: TestSnowflakeServiceOptions<L> = {},
): SnowflakeService<AnyLayout extends L ? Layout : LayoutOf<L>> {
  const rules = { ...TIME_RULES, ...GENERATOR_RULES };
  const { now: _now, clock, ...given } = readOptions('createTestSnowflakeService', options, rules);
  const events = new EventHub(DEFAULT_NAME);
  const generator = createTestGenerator(events.listenTo(given), clock);
  const service: SnowflakeService = new SnowflakeService({
    generator,
    name: DEFAULT_NAME,
    events,
    find: () => service,
  });
  return service as never;
}

function factoryFor(plan: Plan): (application: ModulesContainer) => TestGeneratorFactory {
  return (application) => new TestGeneratorFactory(application, plan);
}

function readGenerators(generators: unknown = {}, key: string): Plan['generators'] {
  if (!isRecord(generators)) throw mustBe(key, generators, 'an object such as { default: {} }');
  for (const [name, given] of Object.entries(generators)) {
    readOptions(`${key}.${name}`, given, GENERATOR_RULES);
  }
  return generators as Plan['generators'];
}
