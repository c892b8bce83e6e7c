import { Inject } from '@nestjs/common';
import { DEFAULT_NAME, readName, tokenOf } from './generator-name.js';
import { SnowflakeService } from './snowflake.service.js';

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
