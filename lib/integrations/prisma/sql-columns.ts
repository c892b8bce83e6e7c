// The tables of a schema, under the names that raw SQL uses.
import type { SqlColumn } from '../../nest/sql/columns.js';
import type { SchemaField, SchemaModel } from './internals.js';
import type { Model } from './models.js';

const TYPES: Record<string, SqlColumn['type']> = {
  BigInt: 'integer',
  Int: 'integer',
  Decimal: 'decimal',
  String: 'text',
  Json: 'json',
};

export const sqlName = ({ name, dbName }: SchemaField | SchemaModel): string =>
  (dbName ?? name).toLowerCase();

export function modelColumns(schema: SchemaModel[], models: Map<string, Model>): SqlColumn[] {
  return schema.flatMap((model) =>
    model.fields
      .filter(({ kind }) => kind !== 'object')
      .map((field) => ({
        table: sqlName(model),
        name: sqlName(field),
        type: TYPES[field.type],
        holdsIds: models.get(model.name)!.ids.has(field.name),
        isFilled: models.get(model.name)!.generated.has(field.name),
      })),
  );
}

/**
 * Prisma keeps an implicit many-to-many relation in a table such as `_PostToTag`. Its columns `A` and `B`
 * hold the keys of the two models, in the order of their names. Other relations have no such table.
 */
export function junctionColumns(schema: SchemaModel[], models: Map<string, Model>): SqlColumn[] {
  const keys = new Map(
    schema.map(({ name, fields, key }) => [name, fields.find((field) => field.name === key)]),
  );
  const sides = new Map<string, string[]>();
  for (const { name, lists } of schema) {
    for (const { type, relation } of lists.filter((it) => keys.has(it.type))) {
      const names = [name, type].toSorted();
      sides.set(`_${relation ?? names.join('To')}`.toLowerCase(), names);
    }
  }
  return [...sides].flatMap(([table, names]) =>
    names.map((model, i) => {
      const { name = '', type = '' } = keys.get(model) ?? {};
      return {
        table,
        name: 'ab'[i],
        type: TYPES[type],
        holdsIds: !!models.get(model)?.ids.has(name),
      };
    }),
  );
}
