export * from './layout/index.js';

export type { SnowflakeEvent } from './events.js';

export type { LeaseStatus } from './lease/lease-state.js';
export type { NodeStore } from './stores/node-store.js';

export { createBackfill, type Backfill, type BackfillOptions } from './start/create-backfill.js';
export { createGenerator } from './start/create-generator.js';
export type {
  GeneratorMetrics,
  GeneratorStatus,
  IdCalls,
  NextIdOptions,
  SnowflakeGenerator,
} from './generator/generator.js';
export type { GeneratorOptions, LeaseOptions } from './options/generator-options.js';
export { optionsFromConfig } from './options/options-from-config.js';

export { fileStore } from './stores/file-store.js';
export type { KubernetesStoreOptions } from './stores/kubernetes/lease-api.js';
export { kubernetesStore } from './stores/kubernetes/kubernetes-store.js';
export { mongoStore } from './stores/mongo-store.js';
export { mysqlStore } from './stores/sql/mysql-store.js';
export { postgresStore } from './stores/sql/postgres-store.js';
export { redisStore } from './stores/redis/redis-store.js';

export { nodeFromMac, nodeFromPrivateIp, statefulSetOrdinal } from './options/node-sources.js';

export {
  definePublicId,
  type PublicIdDefinition,
  type PublicIdType,
} from './public-id/define-public-id.js';
export type { PublicIdKeys } from './public-id/keys.js';
