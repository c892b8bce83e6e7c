import type { OnApplicationShutdown } from '@nestjs/common';
import type { ModuleRef } from '@nestjs/core';
import type { Observable } from 'rxjs';
import { SnowflakeConfigError } from '../errors.js';
import type { SnowflakeEvent } from '../events.js';
import type { GeneratorStatus, NextIdOptions, SnowflakeGenerator } from '../generator/generator.js';
import type { SnowflakeInput } from '../layout/id.js';
import type { Instant } from '../layout/instant.js';
import type { AnyLayout, IdRange, Layout } from '../layout/layout.js';
import { assignIds } from './assign-ids.js';
import type { EventHub } from './event-hub.js';
import { DEFAULT_NAME, findGenerator, missingGenerator } from './generator-name.js';
import type { Started } from './starter.js';

interface Parts extends Started {
  readonly name: string;
  readonly events: EventHub;
  readonly moduleRef: ModuleRef;
}

/** `app.get(SnowflakeService)` infers `AnyLayout`, which must mean what the default does. */
type Known<L extends AnyLayout> = AnyLayout extends L ? Layout : L;

/** The key of a service's clock, by which the health indicator tells how near the layout's end is. */
export const CLOCK = Symbol('clock');

/**
 * Issues and reads IDs. `SnowflakeModule` provides it. Any call for an ID can fail with
 * `LeaseError`, `LayoutExpiredError` or `GeneratorClosedError`.
 *
 * `SnowflakeService<typeof layout>` gives `decode` that layout's field names.
 *
 * @example
 * constructor(private readonly snowflake: SnowflakeService) {}
 *
 * create() {
 *   return { id: this.snowflake.nextId() };
 * }
 */
export class SnowflakeService<L extends AnyLayout = Layout> implements OnApplicationShutdown {
  readonly layout: Known<L>;
  /**
   * Each change of state. A subscriber first gets the events of start-up, which came before it
   * could subscribe. Completes once the generator is closed.
   */
  readonly events$: Observable<SnowflakeEvent>;
  /** @internal */
  readonly [CLOCK]: () => number;
  private readonly generator: SnowflakeGenerator<AnyLayout>;

  /** @internal */
  constructor(private readonly parts: Parts) {
    if (!parts?.generator) {
      throw new SnowflakeConfigError(
        'SnowflakeService cannot be listed in providers or made with new. Import SnowflakeModule.forRoot(), or in a test SnowflakeTestingModule.forRoot().',
      );
    }
    this.generator = parts.generator;
    this.layout = parts.generator.layout as Known<L>;
    this.events$ = parts.events.open();
    this[CLOCK] = parts.clock;
  }

  /**
   * A new ID, in decimal. If the tick is used up it sleeps until the next, for 100 ms at most.
   *
   * @throws SequenceExhaustedError if it would have to block for longer.
   * @throws ClockRegressionError if the clock went back by more than `maxDriftMs`.
   */
  nextId(): string {
    return this.generator.nextId();
  }

  /** As `nextId`, as a `bigint`. Keep it away from JSON, which cannot hold one. */
  nextBigInt(): bigint {
    return this.generator.nextBigInt();
  }

  /** As `nextId`, for up to 1,000,000 IDs in ascending order. */
  nextIds(count: number): string[] {
    return this.generator.nextIds(count);
  }

  /** As `nextId`, but it waits as long as it must, without blocking. `signal` ends the wait. */
  nextIdAsync(options?: NextIdOptions): Promise<string> {
    return this.generator.nextIdAsync(options);
  }

  /** As `nextIdAsync`, for up to 1,000,000 IDs in ascending order. */
  nextIdsAsync(count: number, options?: NextIdOptions): Promise<string[]> {
    return this.generator.nextIdsAsync(count, options);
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
    assignIds(Array.isArray(target) ? target : [target], (name, user) => {
      if (name === this.parts.name) return this;
      const other = findGenerator<SnowflakeService>(this.parts.moduleRef, name);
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
  decode(id: SnowflakeInput): ReturnType<Known<L>['decode']> {
    return this.layout.decode(id) as ReturnType<Known<L>['decode']>;
  }

  /** Whether `decode` would accept `value`. Never throws. */
  isValid(value: unknown): boolean {
    return this.layout.isValid(value);
  }

  /**
   * Bounds that hold exactly the IDs whose timestamp is at or after `from` and before `to`.
   *
   * @throws SnowflakeConfigError as `Layout.range` does, or if the layout has no timestamp.
   */
  range(from: Instant, to: Instant): IdRange {
    return (this.layout as Layout).range(from, to);
  }

  /** The state of the clock and the lease. It does no I/O. */
  status(): GeneratorStatus {
    return this.generator.status();
  }

  /** Stops issuing, then releases the node. Nest does this when the application shuts down. */
  async close(): Promise<void> {
    await this.generator.close();
    this.parts.events.close();
  }

  /** The last hook, so that requests that are still draining get their IDs. */
  onApplicationShutdown(): Promise<void> {
    return this.close();
  }
}
