import { ServiceUnavailableException } from '@nestjs/common';
import { SnowflakeError } from '../errors.js';
import type { SnowflakeGenerator } from '../generator/generator.js';
import { loggerFor } from './event-hub.js';
import { DEFAULT_NAME } from './generator-name.js';

/** How long a request waits for an ID: enough for a tick of one second, or for a renewal. */
export const PATIENCE_MS = 2000;

/**
 * Turns a generator's errors into 503s for one `@SnowflakeId()`. Nest does not log an HTTP
 * exception, and the caller is not told the cause, so each new cause is logged here.
 */
export class Refusals {
  private loggedCode: string | undefined;

  constructor(
    private readonly user: string,
    private readonly generatorName = DEFAULT_NAME,
  ) {}

  /** An ID, after waiting until `signal` at most, or else the 503. */
  async idOrRefusal(
    generator: Pick<SnowflakeGenerator, 'nextId' | 'nextIdAsync'>,
    signal: AbortSignal,
  ): Promise<string> {
    try {
      const id = await generator.nextIdAsync({ signal }).catch((error: unknown) => {
        // An abort does not say what is wrong. The sync call does, or succeeds after all.
        if (signal.aborted) return generator.nextId();
        throw error;
      });
      this.end();
      return id;
    } catch (error) {
      throw this.of(error);
    }
  }

  /** What to throw in place of `error`. */
  of(error: unknown): unknown {
    if (!(error instanceof SnowflakeError)) return error;
    if (error.code !== this.loggedCode) {
      this.loggedCode = error.code;
      loggerFor(this.generatorName).error(`${this.user} is refusing requests. ${error.message}`);
    }
    return new ServiceUnavailableException('No ID can be issued at the moment.', {
      cause: error,
      description: 'Service Unavailable',
    });
  }

  /** An ID was issued, so the next refusal is news. */
  end(): void {
    this.loggedCode = undefined;
  }
}
