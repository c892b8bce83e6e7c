import { Inject, Injectable, Optional } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { HealthIndicatorService, type HealthIndicatorResult } from '@nestjs/terminus';
import type { GeneratorStatus } from '../../generator/generator.js';
import { YEAR_MS } from '../../layout/instant.js';
import {
  DEFAULT_NAME,
  findGenerator,
  missingGenerator,
  readName,
} from '../../nest/generator-name.js';
import { GENERATOR, SnowflakeService } from '../../nest/snowflake.service.js';
import { Problems } from '../../problems.js';
import { showTime } from '../../show.js';

/** What `SnowflakeHealthIndicator.isHealthy` takes. */
export interface SnowflakeHealthOptions {
  /** The generator to check. Default: the one without a name. */
  name?: string;
  /** The check is down while the clock is further than this behind its highest reading. Default 1,000. */
  maxClockBehindMs?: number;
}

const LEASE_TROUBLE: Partial<Record<string, string>> = {
  unreachable: 'The node store is unreachable.',
  skewed: "The local clock and the node store's disagree.",
  lost: 'The lease on the node is lost.',
};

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
    @Optional() @Inject(SnowflakeService) private readonly nearest?: SnowflakeService,
  ) {}

  /**
   * Down if no ID can be issued, or the clock is behind. Degraded if the lease is in trouble, a
   * fence stands, or the layout ends within a year; Terminus 11 has no such state, and gets `up`
   * with a `warning`. The details are the generator's `status()`. It does no I/O.
   *
   * @throws SnowflakeConfigError if an option is wrong, or the generator is not registered.
   */
  async isHealthy<const Key extends string = 'snowflake'>(
    key: Key = 'snowflake' as Key,
    options: SnowflakeHealthOptions = {},
  ): Promise<HealthIndicatorResult<Key>> {
    const { name, maxClockBehindMs } = readOptions(options);
    const snowflake = this.generator(name);
    const status = snowflake.status();
    const check = this.indicators.check(key);

    const faults = faultsIn(status, maxClockBehindMs);
    // A test's stand-in for the service has no generator.
    const generator = snowflake[GENERATOR];
    const worries = worriesIn(status, generator?.now() ?? Date.now(), generator?.fencedUntil());
    const message = [...faults, ...worries].join(' ');
    if (faults.length > 0) return check.down({ ...status, message });
    if (worries.length === 0) return check.up({ ...status });
    return typeof check.degraded === 'function'
      ? check.degraded({ ...status, message })
      : check.up({ ...status, warning: message });
  }

  private generator(name: string): SnowflakeService {
    const nearest = name === DEFAULT_NAME ? this.nearest : undefined;
    const found = nearest ?? findGenerator<SnowflakeService>(this.moduleRef, name);
    if (!found) throw missingGenerator('SnowflakeHealthIndicator', name);
    return found;
  }
}

function readOptions(options: SnowflakeHealthOptions): Required<SnowflakeHealthOptions> {
  const { maxClockBehindMs = 1000 } = options;
  const problems = new Problems();
  problems.unknownKeys('health option', options, ['name', 'maxClockBehindMs']);
  if (maxClockBehindMs !== Infinity) problems.integer('maxClockBehindMs', maxClockBehindMs, 0);
  const name = problems.attempt(() => readName(options.name));
  problems.throwIfAny();
  return { name: name!, maxClockBehindMs };
}

/** Reasons to take this replica out of service. */
function faultsIn({ canIssue, clockBehindMs }: GeneratorStatus, maxBehindMs: number): string[] {
  const faults = canIssue ? [] : ['No ID can be issued.'];
  if (clockBehindMs > maxBehindMs) {
    faults.push(`The clock stepped back, and is still ${clockBehindMs} ms behind.`);
  }
  return faults;
}

/** Trouble that all replicas are likely to share, and that must not take them all out of service. */
function worriesIn({ lease, expiresAt }: GeneratorStatus, now: number, fencedUntil = 0): string[] {
  const trouble = lease && LEASE_TROUBLE[lease.state];
  const worries = trouble ? [trouble] : [];
  if (fencedUntil > now) {
    worries.push(
      `The node store may have lost writes, and is fenced until ${showTime(fencedUntil)}.`,
    );
  }
  if (expiresAt !== null && Date.parse(expiresAt) - now < YEAR_MS) {
    worries.push(`The layout has timestamps only until ${expiresAt}.`);
  }
  return worries;
}
