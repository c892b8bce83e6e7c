import { Logger } from '@nestjs/common';
import { concat, Subject, type Observable } from 'rxjs';
import type { SnowflakeEvent } from '../events.js';
import { DEFAULT_NAME } from './generator-name.js';

/** Hands one generator's events to Nest's `Logger`, to subscribers, and to the user's `onEvent`. */
export class EventHub {
  private readonly logger: Logger;
  private readonly live = new Subject<SnowflakeEvent>();
  /** Nobody can subscribe until the service exists, so these are kept for every subscriber. */
  private readonly fromStartUp: SnowflakeEvent[] = [];
  private starting = true;

  constructor(name: string) {
    this.logger = loggerFor(name);
  }

  report(event: SnowflakeEvent): void {
    if (event.level === 'warn') this.logger.warn(event.message);
    else this.logger.log(event.message);
    if (this.starting) this.fromStartUp.push(event);
    else this.live.next(event);
  }

  /** `options`, with an `onEvent` that reports here first. A wrong one is left, to be refused. */
  listenTo(options: Record<string, unknown>): Record<string, unknown> {
    const { onEvent: own } = options;
    if (own !== undefined && typeof own !== 'function') return options;
    const onEvent = (event: SnowflakeEvent): unknown => {
      this.report(event);
      return own?.(event);
    };
    return { ...options, onEvent };
  }

  /** Ends start-up. */
  open(): Observable<SnowflakeEvent> {
    this.starting = false;
    return concat(this.fromStartUp, this.live);
  }

  close(): void {
    this.live.complete();
  }
}

export function loggerFor(name: string): Logger {
  return new Logger(name === DEFAULT_NAME ? 'Snowflake' : `Snowflake:${name}`);
}
