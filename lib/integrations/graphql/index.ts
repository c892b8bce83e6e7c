export {
  createSnowflakeScalar,
  GraphQLSnowflake,
  type SnowflakeScalarOptions,
} from './snowflake.scalar.js';
