import { Inject, Injectable, Optional } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { HealthIndicatorService, type HealthIndicatorResult } from '@nestjs/terminus';
import { healthOf } from '../../generator/health.js';
import {
  DEFAULT_NAME,
  findGenerator,
  missingGenerator,
  readName,
} from '../../nest/generator-name.js';
import { GENERATOR, SnowflakeService } from '../../nest/snowflake.service.js';
import { Problems } from '../../problems.js';

/** What `SnowflakeHealthIndicator.isHealthy` takes. */
export interface SnowflakeHealthOptions {
  /** The generator to check. Default: the generator without a name. */
  name?: string;
  /**
   * The check is down while the clock is further than this behind its highest reading. Default
   * 1,000.
   */
  maxClockBehindMs?: number;
}

/**
 * A Terminus indicator for a readiness probe. List it in the `providers` of a module that imports
 * `TerminusModule`.
 *
 * @example
 * @Get('health')
 * @HealthCheck()
 * check() {
 *   return this.health.check([() => this.snowflakeHealth.isHealthy('snowflake')]);
 * }
 */
@Injectable()
export class SnowflakeHealthIndicator {
  constructor(
    @Inject(HealthIndicatorService) private readonly indicators: HealthIndicatorService,
    @Inject(ModuleRef) private readonly moduleRef: ModuleRef,
    @Optional() @Inject(SnowflakeService) private readonly injected?: SnowflakeService,
  ) {}

  /**
   * Down if no ID can be issued, or the clock is behind. Degraded if timestamps are off, the lease
   * is in trouble, a fence stands, or the layout ends within a year. Terminus 11 has no such state,
   * and gets `up` with a `warning`. The details are the generator's `status()`, without the host
   * name and the process ID. It does no I/O.
   *
   * @throws SnowflakeConfigError if an option is wrong, or the generator is not registered.
   */
  async isHealthy<const Key extends string = 'snowflake'>(
    key: Key = 'snowflake' as Key,
    options: SnowflakeHealthOptions = {},
  ): Promise<HealthIndicatorResult<Key>> {
    const { name, maxClockBehindMs } = readOptions(options);
    const snowflake = this.generator(name);
    // An application's test may have replaced `status`, or the whole service.
    const generator = { ...snowflake[GENERATOR], status: () => snowflake.status() };
    const { state, message, details } = healthOf(generator, maxClockBehindMs);
    const check = this.indicators.check(key);
    if (state === 'up') return check.up(details);
    if (state === 'down') return check.down({ ...details, message });
    return typeof check.degraded === 'function'
      ? check.degraded({ ...details, message })
      : check.up({ ...details, warning: message });
  }

  private generator(name: string): SnowflakeService {
    const injected = name === DEFAULT_NAME ? this.injected : undefined;
    const found = injected ?? findGenerator<SnowflakeService>(this.moduleRef, name);
    if (!found) throw missingGenerator('SnowflakeHealthIndicator', name);
    return found;
  }
}

function readOptions(options: SnowflakeHealthOptions): SnowflakeHealthOptions & { name: string } {
  const { maxClockBehindMs } = options;
  const problems = new Problems();
  problems.unknownKeys('health option', options, ['name', 'maxClockBehindMs']);
  if (maxClockBehindMs !== undefined && maxClockBehindMs !== Infinity)
    problems.integer('maxClockBehindMs', maxClockBehindMs, 0);
  const name = problems.attempt(() => readName(options.name));
  problems.throwIfAny();
  return { name: name!, maxClockBehindMs };
}
