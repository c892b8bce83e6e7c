export {
  SnowflakePrimaryColumn,
  type SnowflakePrimaryColumnOptions,
} from './snowflake-primary-column.decorator.js';
export {
  SnowflakeTypeOrmModule,
  type SnowflakeTypeOrmOptions,
} from './snowflake-typeorm.module.js';
