export {
  createSnowflakeScalar,
  GraphQLSnowflake,
  type SnowflakeScalarOptions,
} from './snowflake.scalar.js';
export { createPublicIdScalar, type PublicIdScalarOptions } from './public-id.scalar.js';
