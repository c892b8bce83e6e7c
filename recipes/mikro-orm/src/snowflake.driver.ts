import type { EntityName, UpsertOptions } from '@mikro-orm/core';
import { PostgreSqlDriver } from '@mikro-orm/postgresql';
import { SnowflakeEntity } from './snowflake.entity.js';

/** MikroORM's own upsert would write a given ID over the key of the row that it finds. */
export class SnowflakeDriver extends PostgreSqlDriver {
  override nativeUpdate: PostgreSqlDriver['nativeUpdate'] = (name, where, data, options) =>
    super.nativeUpdate(name, where, data, this.keepKey(name, options));

  override nativeUpdateMany: PostgreSqlDriver['nativeUpdateMany'] = (
    name,
    where,
    data,
    options,
    sql,
  ) => super.nativeUpdateMany(name, where, data, this.keepKey(name, options), sql);

  private keepKey<T, O extends UpsertOptions<T>>(name: EntityName<T>, options?: O) {
    if (!options || !(this.metadata.get(name).prototype instanceof SnowflakeEntity)) return options;
    return {
      ...options,
      onConflictMergeFields: options.onConflictMergeFields?.filter((field) => field !== 'id'),
      onConflictExcludeFields: [...(options.onConflictExcludeFields ?? []), 'id'],
    };
  }
}
