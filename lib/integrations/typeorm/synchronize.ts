// To change a column's type, TypeORM's `synchronize` drops the column and adds it again. Marking a
// serial key or a foreign key changes its type.
import type { DataSource } from 'typeorm';
import { SnowflakeConfigError } from '../../errors.js';
import { tokensOf } from '../../nest/sql-comparisons.js';
import { tableNameOf } from './driver.js';
import { holdsIds } from './id-types.js';
import { columnsOf, declarationOf, schemaChangesOf } from './internals.js';

/** @throws SnowflakeConfigError if `synchronize` would drop a column of IDs from a table that has rows. */
export async function refuseDroppedIds(dataSource: DataSource): Promise<void> {
  const entities = dataSource.entityMetadatas.filter((entity) => columnsOf(entity).some(holdsIds));
  if (entities.length === 0) return;
  const changes = (await schemaChangesOf(dataSource)).map((sql) => tokensOf(sql).slice(-4).join());
  for (const entity of entities) {
    const table = tableNameOf(entity, dataSource);
    const dropped = columnsOf(entity)
      .filter(holdsIds)
      .map((column) => declarationOf(column).name)
      .find((name) => changes.includes(`${table},drop,column,${name.toLowerCase()}`));
    if (!dropped) continue;
    const rows = dataSource.createQueryBuilder().select('1').from(entity.target, 't').withDeleted();
    if (!(await rows.limit(1).getRawOne())) continue;
    throw new SnowflakeConfigError(
      `synchronize would drop ${table}.${dropped} to change its type, and lose its values. Nothing was changed. Change the type with ALTER TABLE first, as docs/migration.md shows, or empty the table.`,
    );
  }
}
