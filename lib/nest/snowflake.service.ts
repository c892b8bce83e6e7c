import { Inject, type OnApplicationShutdown } from '@nestjs/common';
import type { Observable } from 'rxjs';
import { SnowflakeConfigError } from '../errors.js';
import type { SnowflakeEvent } from '../events.js';
import {
  AT_ONCE,
  type GeneratorMetrics,
  type GeneratorStatus,
  type IdCalls,
  type NextIdOptions,
} from '../generator/generator.js';
import type { ManagedGenerator } from '../generator/managed-generator.js';
import type { SnowflakeInput } from '../layout/id.js';
import type { Instant } from '../layout/instant.js';
import type { AnyLayout, IdRange, Layout, PerIdValues } from '../layout/layout.js';
import { DEFAULT_NAME, missingGenerator, readName, tokenOf } from './generator-name.js';
import type { EventHub } from './module/event-hub.js';
import { fillNow } from './new-ids/id-filler.js';
import { AWAIT_RENEWAL } from './new-ids/id-issuer.js';
import { requireSlots } from './new-ids/id-properties.js';

interface ServiceParts {
  readonly generator: ManagedGenerator;
  readonly name: string;
  readonly events: EventHub;
  /** Finds another generator of the application by its name. */
  find(name: string): SnowflakeService | undefined;
}

/** `app.get(SnowflakeService)` infers `AnyLayout`. This turns that back into the default, `Layout`. */
type LayoutOrDefault<L extends AnyLayout> = AnyLayout extends L ? Layout : L;

/** The key of the generator behind a service. */
export const GENERATOR = Symbol.for('nestjs-snowflake-id.generator');

/**
 * Issues and reads IDs. `SnowflakeModule` provides it. Any call for an ID can fail with
 * `LeaseError`, `LayoutExpiredError` or `GeneratorClosedError`.
 *
 * `SnowflakeService<typeof layout>` gives `decode` and `with` that layout's field names.
 *
 * @example
 * constructor(private readonly snowflake: SnowflakeService) {}
 *
 * create() {
 *   return { id: this.snowflake.nextId() };
 * }
 */
export class SnowflakeService<L extends AnyLayout = Layout> implements OnApplicationShutdown {
  /** The name that the generator was registered under, or `"default"`. */
  readonly name: string;
  readonly layout: LayoutOrDefault<L>;
  /**
   * Each change of state. A subscriber first gets the events of start-up, which came before it
   * could subscribe. Completes once the generator is closed.
   */
  readonly events$: Observable<SnowflakeEvent>;
  /** @internal */
  readonly [GENERATOR]: ManagedGenerator;
  /** @internal Not a method, because a mock that is made from the prototype would inherit it. */
  readonly [AWAIT_RENEWAL] = (): Promise<unknown> | undefined => this[GENERATOR].awaitRenewal();
  /** @internal */
  readonly [AT_ONCE] = function (this: SnowflakeService): string | undefined {
    return this.nextIdAsync === NEXT_ID_ASYNC ? this[GENERATOR][AT_ONCE]() : undefined;
  };

  /** @internal */
  constructor(private readonly parts: ServiceParts) {
    if (!parts?.generator) {
      throw new SnowflakeConfigError(
        'SnowflakeService cannot be listed in providers or made with new. Import SnowflakeModule.forRoot(), or in a test SnowflakeTestingModule.forRoot().',
      );
    }
    this[GENERATOR] = parts.generator;
    this.name = parts.name;
    this.layout = parts.generator.layout as LayoutOrDefault<L>;
    this.events$ = parts.events.open();
  }

  /**
   * A new ID, in decimal. If the tick is used up it sleeps until the next, for 100 ms at most.
   *
   * @throws SequenceExhaustedError if it would have to block for longer.
   * @throws ClockRegressionError if the clock went back by more than `maxDriftMs`.
   */
  nextId(): string {
    return this[GENERATOR].nextId();
  }

  /** As `nextId`, as a `bigint`. Keep it away from JSON, which cannot hold one. */
  nextBigInt(): bigint {
    return this[GENERATOR].nextBigInt();
  }

  /** As `nextId`, for up to 1,000,000 IDs in ascending order. */
  nextIds(count: number): string[] {
    return this[GENERATOR].nextIds(count);
  }

  /** As `nextId`, but it waits as long as it must, without blocking. `signal` ends the wait. */
  nextIdAsync(options?: NextIdOptions): Promise<string> {
    return this[GENERATOR].nextIdAsync(options);
  }

  /** As `nextIdAsync`, for up to 1,000,000 IDs in ascending order. */
  nextIdsAsync(count: number, options?: NextIdOptions): Promise<string[]> {
    return this[GENERATOR].nextIdsAsync(count, options);
  }

  /**
   * The five calls above, for IDs that carry these values in the layout's `perId` fields. If the
   * layout has such fields, this is the only way to get an ID. It is cheap enough to call for each row.
   *
   * @throws SnowflakeConfigError if a value is missing or out of range, or a name is not such a field.
   * @example
   * const id = snowflake.with({ shard: tenant.shard }).nextId();
   */
  with(values: PerIdValues<L>): IdCalls {
    return this[GENERATOR].with(values);
  }

  /**
   * Gives a new ID to each `@SnowflakeId()` property that is `undefined` or `null`, in an instance
   * or an array of them, and returns its argument. Each property gets its ID from the generator that
   * it names. If the call throws, nothing was assigned.
   *
   * @throws SnowflakeConfigError for an object without such a property, or an unknown generator.
   * @example
   * const order = snowflake.assignIds(new Order());
   */
  assignIds<T extends object>(target: T): T {
    const entities = new Set<unknown>(Array.isArray(target) ? target : [target]);
    fillNow([...entities].flatMap(requireSlots), (name, user) => {
      if (name === this.parts.name) return this;
      const other = this.parts.find(name);
      if (other || name === DEFAULT_NAME) return other ?? this;
      throw missingGenerator(user, name);
    });
    return target;
  }

  /**
   * Splits an ID into its parts.
   *
   * @throws InvalidSnowflakeError
   */
  decode(id: SnowflakeInput): ReturnType<LayoutOrDefault<L>['decode']> {
    return this.layout.decode(id) as ReturnType<LayoutOrDefault<L>['decode']>;
  }

  /** Whether `decode` would accept `value`. Never throws. */
  isValid(value: unknown): boolean {
    return this.layout.isValid(value);
  }

  /**
   * Bounds that hold exactly the IDs whose timestamp is at or after `from` and before `to`. A missing
   * time leaves that end open. For times from a request, use `ParseSnowflakeRangePipe`.
   *
   * @throws SnowflakeConfigError as `Layout.range` does, or if the layout has no timestamp.
   */
  range(from?: Instant | null, to?: Instant | null): IdRange {
    return (this.layout as Layout).range(from, to);
  }

  /** The state of the clock and the lease. It does no I/O. */
  status(): GeneratorStatus {
    return this[GENERATOR].status();
  }

  /** Counts and gauges, for a dashboard. It does no I/O. */
  metrics(): GeneratorMetrics {
    return this[GENERATOR].metrics();
  }

  /** Stops issuing at once, then releases the node. */
  async close(): Promise<void> {
    await this[GENERATOR].close();
    this.parts.events.close();
  }

  /**
   * Releases the node, but keeps a few IDs for jobs that are still running after the last shutdown
   * hook.
   */
  async onApplicationShutdown(): Promise<void> {
    await this[GENERATOR].retire();
    this.parts.events.close();
  }
}

/** The real method, kept because a test may replace the one on the prototype. */
// oxlint-disable-next-line typescript/unbound-method
const NEXT_ID_ASYNC = SnowflakeService.prototype.nextIdAsync;

/**
 * The injection token of a generator's `SnowflakeService`. Without a name, it is the class itself.
 *
 * @throws SnowflakeConfigError if `name` is empty or not text.
 * @example
 * const events = app.get<SnowflakeService>(getSnowflakeToken('events'));
 */
export function getSnowflakeToken(name?: string): symbol | typeof SnowflakeService {
  return readName(name) === DEFAULT_NAME ? SnowflakeService : tokenOf(name!);
}

/**
 * Injects the `SnowflakeService` of a named generator. The default one needs no decorator.
 *
 * @example
 * constructor(@InjectSnowflake('events') private readonly events: SnowflakeService) {}
 */
export function InjectSnowflake(name?: string): PropertyDecorator & ParameterDecorator {
  return Inject(getSnowflakeToken(name));
}
