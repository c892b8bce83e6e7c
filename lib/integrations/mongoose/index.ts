export {
  SnowflakeMongooseModule,
  type SnowflakeMongooseOptions,
} from './snowflake-mongoose.module.js';
export { SnowflakeProp, type SnowflakePropOptions } from './snowflake-prop.decorator.js';
