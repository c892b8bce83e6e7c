export {
  ClockRegressionError,
  GeneratorClosedError,
  InvalidSnowflakeError,
  LayoutExpiredError,
  LeaseError,
  SequenceExhaustedError,
  SnowflakeConfigError,
  SnowflakeError,
} from './errors.js';
export type { SnowflakeEvent } from './events.js';

export { defineLayout, type LayoutDefinition } from './layout/define-layout.js';
export type { Encoding } from './layout/encodings.js';
export { compareIds, type SnowflakeInput } from './layout/id.js';
export type {
  AnyLayout,
  CounterLayout,
  DecodedCounter,
  DecodedSnowflake,
  IdRange,
  Layout,
  LayoutField,
} from './layout/layout.js';
export { layouts, type LayoutName } from './layout/presets.js';

export type { LeaseStatus } from './lease/lease-state.js';
export type { NodeStore } from './stores/node-store.js';

export { createBackfill, type Backfill, type BackfillOptions } from './generator/backfill.js';
export { createGenerator } from './generator/create-generator.js';
export type { GeneratorStatus, SnowflakeGenerator } from './generator/generator.js';
export type { GeneratorOptions, LeaseOptions } from './options/generator-options.js';

export { fileStore } from './stores/file-store.js';
export { mysqlStore } from './stores/sql/mysql-store.js';
export { postgresStore } from './stores/sql/postgres-store.js';
export { redisStore } from './stores/redis/redis-store.js';

export { nodeFromMac, nodeFromPrivateIp, statefulSetOrdinal } from './options/node-sources.js';
