export { SnowflakeRpcInterceptor } from './snowflake-rpc.interceptor.js';
