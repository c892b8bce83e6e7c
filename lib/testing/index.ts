export { checkNodeStore } from './check-node-store.js';
export { ManualClock } from './manual-clock.js';
export {
  SnowflakeTestingModule,
  type SnowflakeOverrideOptions,
  type SnowflakeTestingOptions,
} from './snowflake-testing.module.js';
