import { relations } from 'drizzle-orm';
import { pgTable, text } from 'drizzle-orm/pg-core';
import { snowflakeColumn, snowflakeKey } from './snowflake-column.js';

export const orders = pgTable('orders', { id: snowflakeKey(), item: text().notNull() });
export const notes = pgTable('notes', { id: snowflakeKey(), orderId: snowflakeColumn() });

export const noteRelations = relations(notes, ({ one }) => ({
  order: one(orders, { fields: [notes.orderId], references: [orders.id] }),
}));
export const orderRelations = relations(orders, ({ many }) => ({ notes: many(notes) }));
