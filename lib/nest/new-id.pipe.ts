import { Inject, Injectable, Optional, type PipeTransform, type Type } from '@nestjs/common';
import { ClockRegressionError, SequenceExhaustedError } from '../errors.js';
import { missingGenerator } from './generator-name.js';
import type { IdType } from './id-type.js';
import { PATIENCE_MS, Refusals } from './refusals.js';
import { SnowflakeService } from './snowflake.service.js';
import { getSnowflakeToken } from './snowflake.token.js';

/** How often a request on a leased node goes by way of the async call. */
const LEASE_CHECK_MS = 1000;

/**
 * The pipe behind one `@SnowflakeId()` parameter. Nest makes an instance of it for each application,
 * with the generator that the handler's module sees. `user` names the parameter in messages.
 */
export function newIdPipe(user: string, name: string, as: IdType): Type<PipeTransform> {
  @Injectable()
  class NewIdPipe extends RequestIds {
    constructor(@Optional() @Inject(getSnowflakeToken(name)) snowflake?: SnowflakeService) {
      if (!snowflake) throw missingGenerator(user, name);
      super(snowflake, new Refusals(user, name), as);
    }
  }
  return NewIdPipe;
}

class RequestIds implements PipeTransform {
  private readonly leased: boolean;
  private leaseCheckedAt = -Infinity;

  constructor(
    private readonly snowflake: SnowflakeService,
    private readonly refusals: Refusals,
    private readonly as: IdType,
  ) {
    // A test's stand-in for the service may have no more than nextId.
    this.leased = snowflake instanceof SnowflakeService && Boolean(snowflake.status()?.lease);
  }

  transform(): string | bigint | Promise<string | bigint> {
    // Only an async call waits for a stale lease to be renewed, which a thawed serverless instance
    // needs for a true timestamp.
    if (this.leased && Math.abs(Date.now() - this.leaseCheckedAt) > LEASE_CHECK_MS) {
      return this.waitForId();
    }
    try {
      return this.takeId();
    } catch (error) {
      const mayPass =
        error instanceof SequenceExhaustedError || error instanceof ClockRegressionError;
      if (mayPass) return this.waitForId();
      throw this.refusals.of(error);
    }
  }

  private takeId(): string | bigint {
    const id = this.as === 'bigint' ? this.snowflake.nextBigInt() : this.snowflake.nextId();
    this.refusals.end();
    return id;
  }

  private async waitForId(): Promise<string | bigint> {
    const { canIssue, clockBehindMs } = this.snowflake.status();
    try {
      if (!canIssue && clockBehindMs > PATIENCE_MS) return this.takeId();
    } catch (error) {
      throw this.refusals.of(error);
    }
    const id = await this.refusals.idOrRefusal(this.snowflake, AbortSignal.timeout(PATIENCE_MS));
    this.leaseCheckedAt = Date.now();
    return this.as === 'bigint' ? BigInt(id) : id;
  }
}
