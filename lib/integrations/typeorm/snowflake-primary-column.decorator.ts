import { PrimaryColumn, type ColumnOptions } from 'typeorm';
import type { IdType } from '../../nest/id-type.js';
import { SnowflakeId } from '../../nest/new-ids/snowflake-id.decorator.js';

/** TypeORM's column options, where `name` is the column's, and two more. */
export interface SnowflakePrimaryColumnOptions extends Omit<
  ColumnOptions,
  'primary' | 'nullable' | 'generated' | 'insert' | 'update'
> {
  /** The name of the generator that fills the column. Default: the unnamed one. */
  generator?: string;
  /** The property's type. Default `'string'`, since JSON cannot hold a `bigint`. */
  as?: IdType;
}

/**
 * A primary key that gets a new ID on insert, and that no update or upsert rewrites. Its column is
 * a `bigint` unless `type` says otherwise. It needs `SnowflakeTypeOrmModule.register()`.
 *
 * @throws SnowflakeConfigError if the property's type cannot hold an ID, as `number` cannot.
 * @example
 * @Entity()
 * class Order {
 *   @SnowflakePrimaryColumn()
 *   id!: string;
 * }
 */
export function SnowflakePrimaryColumn({
  generator,
  as,
  type = 'bigint',
  ...column
}: SnowflakePrimaryColumnOptions = {}): PropertyDecorator {
  return (target, property) => {
    SnowflakeId({ generator, as })(target, property);
    PrimaryColumn({ ...column, type, update: false })(target, property);
  };
}
