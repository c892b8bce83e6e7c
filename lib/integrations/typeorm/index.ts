export { attachSnowflake } from './attach-snowflake.js';
export {
  SnowflakeColumn,
  SnowflakePrimaryColumn,
  type SnowflakeColumnOptions,
  type SnowflakePrimaryColumnOptions,
} from './column.decorators.js';
export {
  SnowflakeTypeOrmModule,
  type SnowflakeTypeOrmOptions,
} from './snowflake-typeorm.module.js';
