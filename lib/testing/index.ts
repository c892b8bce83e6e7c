export { checkNodeStore } from './check-node-store.js';
export { ManualClock } from './manual-clock.js';
export {
  createTestSnowflakeService,
  SnowflakeTestingModule,
  type SnowflakeOverrideOptions,
  type SnowflakeTestingOptions,
  type TestSnowflakeServiceOptions,
} from './snowflake-testing.module.js';
