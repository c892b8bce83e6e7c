import { customType } from 'drizzle-orm/pg-core';
import type { SnowflakeService } from 'nestjs-snowflake-id';

// Tables are declared before Nest starts, so the service is handed over later.
let snowflake: SnowflakeService;
export function useSnowflake(service: SnowflakeService): void {
  snowflake = service;
}

export const snowflakeColumn = customType<{ data: string; driverData: string | number }>({
  dataType: () => 'bigint',
  fromDriver(value) {
    if (typeof value === 'string') return value;
    throw new Error('An ID was read as a number, which rounds it. Select it as text.');
  },
});

export const snowflakeKey = () =>
  snowflakeColumn()
    .primaryKey()
    .$defaultFn(() => snowflake.nextId());
