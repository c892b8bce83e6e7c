import {
  Inject,
  Injectable,
  Optional,
  ServiceUnavailableException,
  type PipeTransform,
  type Type,
} from '@nestjs/common';
import { ClockRegressionError, SequenceExhaustedError, SnowflakeError } from '../errors.js';
import { loggerFor } from './event-hub.js';
import { missingGenerator } from './generator-name.js';
import type { IdType } from './id-type.js';
import { SnowflakeService } from './snowflake.service.js';
import { getSnowflakeToken } from './snowflake.token.js';

/** How long a request waits for an ID: enough for a tick of one second, or for a renewal. */
const PATIENCE_MS = 2000;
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
      super(snowflake, user, name, as);
    }
  }
  return NewIdPipe;
}

class RequestIds implements PipeTransform {
  private readonly leased: boolean;
  private leaseCheckedAt = -Infinity;
  private loggedCode: string | undefined;

  constructor(
    private readonly snowflake: SnowflakeService,
    private readonly user: string,
    private readonly name: string,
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
      throw this.unavailable(error);
    }
  }

  private takeId(): string | bigint {
    const id = this.as === 'bigint' ? this.snowflake.nextBigInt() : this.snowflake.nextId();
    this.loggedCode = undefined;
    return id;
  }

  private async waitForId(): Promise<string | bigint> {
    const { canIssue, clockBehindMs } = this.snowflake.status();
    const signal = AbortSignal.timeout(PATIENCE_MS);
    try {
      if (!canIssue && clockBehindMs > PATIENCE_MS) return this.takeId();
      const id = await this.snowflake.nextIdAsync({ signal }).catch((error: unknown) => {
        // A time-out does not say what is wrong. The sync call does, or succeeds after all.
        if (signal.aborted) return this.takeId();
        throw error;
      });
      this.leaseCheckedAt = Date.now();
      this.loggedCode = undefined;
      return this.as === 'bigint' ? BigInt(id) : id;
    } catch (error) {
      throw this.unavailable(error);
    }
  }

  /** Nest does not log an HTTP exception, and the caller is not told the cause. So it is logged here. */
  private unavailable(error: unknown): unknown {
    if (!(error instanceof SnowflakeError)) return error;
    if (error.code !== this.loggedCode) {
      this.loggedCode = error.code;
      loggerFor(this.name).error(`${this.user} is refusing requests. ${error.message}`);
    }
    return new ServiceUnavailableException('No ID can be issued at the moment.', {
      cause: error,
      description: 'Service Unavailable',
    });
  }
}
