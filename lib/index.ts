export * from './core.js';
export {
  snowflakeOpenApi,
  snowflakeSchema,
  type SnowflakeOpenApiOptions,
  type SnowflakeSchema,
} from './layout/snowflake-schema.js';

export { SnowflakeModule } from './nest/module/snowflake.module.js';
export type {
  SnowflakeModuleAsyncOptions,
  SnowflakeModuleOptions,
  SnowflakeOptionsFactory,
} from './nest/module/snowflake.options.js';
export { getSnowflakeToken, InjectSnowflake, SnowflakeService } from './nest/snowflake.service.js';

export type { IdType } from './nest/id-type.js';
export { SnowflakeId, type SnowflakeIdOptions } from './nest/new-ids/snowflake-id.decorator.js';

export {
  DecodeSnowflakePipe,
  type DecodeSnowflakePipeOptions,
} from './nest/pipes/decode-snowflake.pipe.js';
export {
  ParseSnowflakePipe,
  type ParseSnowflakePipeOptions,
} from './nest/pipes/parse-snowflake.pipe.js';
export {
  ParseSnowflakeRangePipe,
  type ParseSnowflakeRangePipeOptions,
} from './nest/pipes/parse-snowflake-range.pipe.js';
export { SnowflakeWsInterceptor } from './nest/transports/snowflake-ws.interceptor.js';

export { AllowRawIds } from './nest/public-ids/allow-raw-ids.decorator.js';
export { NoRawIdsInterceptor } from './nest/public-ids/no-raw-ids.interceptor.js';
export {
  ParsePublicIdPipe,
  type ParsePublicIdPipeOptions,
} from './nest/public-ids/parse-public-id.pipe.js';
export {
  PublicIdModule,
  type PublicIdModuleAsyncOptions,
  type PublicIdModuleOptions,
} from './nest/public-ids/public-id.module.js';
