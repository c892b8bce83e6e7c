import { getTableName, sql, type Column } from 'drizzle-orm';
import { customType } from 'drizzle-orm/pg-core';
import { newId } from './new-id.js';

export const snowflakeColumn = customType<{ data: string; driverData: string | number }>({
  dataType: () => 'bigint',
  fromDriver(this: Column, value) {
    if (typeof value === 'string') return value;
    const column = `${getTableName(this.table)}.${this.name}`;
    throw new Error(`${column} was read as a number, which rounds an ID. Select it as text.`);
  },
});

export const snowflakeKey = () => snowflakeColumn().primaryKey().$defaultFn(newId);

export const asText = (column: Column) => sql<string>`${column}::text`.as(column.name);
