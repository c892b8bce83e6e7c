import { Column, PrimaryColumn, type ColumnOptions } from 'typeorm';
import { readName } from '../../nest/generator-name.js';
import { SnowflakeConfigError } from '../../errors.js';
import { readIdType, typeMismatch, type IdType } from '../../nest/id-type.js';
import { markStoredName } from '../../nest/marked-names.js';
import { SnowflakeId } from '../../nest/new-ids/snowflake-id.decorator.js';
import { readOptions } from '../../read-options.js';
import { watchDataSources } from './guards.js';
import { markForeignKey } from './id-columns.js';

/** TypeORM's column options, with `generator` and `as` added. `name` is the name of the column. */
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
    watchDataSources();
    PrimaryColumn({ ...column, type, update: false })(target, property);
  };
}

/** TypeORM's column options, with `generator` and `as` added. `name` is the name of the column. */
export interface SnowflakeColumnOptions extends Omit<ColumnOptions, 'generated' | 'array'> {
  /** The name of the generator whose IDs the column must fit. Default: the unnamed one. */
  generator?: string;
  /** The property's type. Default `'string'`, since JSON cannot hold a `bigint`. */
  as?: IdType;
}

/**
 * A column that holds another row's ID, such as a foreign key. It is a `bigint` unless `type` says
 * otherwise, and is checked and loaded as a key is. It is not filled.
 *
 * @throws SnowflakeConfigError if the property's type cannot hold an ID, as `number` cannot.
 * @example
 * @Entity()
 * class Line {
 *   @SnowflakeColumn()
 *   productId!: string;
 * }
 */
export function SnowflakeColumn({
  generator,
  as,
  type = 'bigint',
  ...column
}: SnowflakeColumnOptions = {}): PropertyDecorator {
  return (target, property) => {
    const read = readOptions(
      '@SnowflakeColumn()',
      { generator, as },
      { generator: readName, as: readIdType },
    );
    const mark = { property, generator, as: read.as };
    const mismatch = typeMismatch(Reflect.getMetadata('design:type', target, property), mark.as);
    if (mismatch) {
      throw new SnowflakeConfigError(
        `@SnowflakeColumn(): ${target.constructor.name}.${String(property)} ${mismatch}`,
      );
    }
    watchDataSources();
    markStoredName(target, property);
    markForeignKey(target.constructor, mark);
    Column({ ...column, type })(target, property);
  };
}
