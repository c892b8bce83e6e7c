export { DecodeSnowflakePipe, type DecodeSnowflakePipeOptions } from './decode-snowflake.pipe.js';
export { optionsFromConfig } from './options-from-config.js';
export { ParseSnowflakePipe, type ParseSnowflakePipeOptions } from './parse-snowflake.pipe.js';
export { SnowflakeId, type SnowflakeIdOptions } from './snowflake-id.decorator.js';
export { SnowflakeModule } from './snowflake.module.js';
export type {
  SnowflakeModuleAsyncOptions,
  SnowflakeModuleOptions,
  SnowflakeOptionsFactory,
} from './snowflake.options.js';
export { SnowflakeService } from './snowflake.service.js';
export { getSnowflakeToken, InjectSnowflake } from './snowflake.token.js';
