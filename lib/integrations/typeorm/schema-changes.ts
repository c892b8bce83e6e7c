// To change a column's type, TypeORM drops the column and adds it again. It does so in `synchronize` and
// in the migrations that it generates. Marking a serial key or a foreign key changes its type.
import type { DataSource, EntityMetadata, QueryRunner } from 'typeorm';
import { SnowflakeConfigError } from '../../errors.js';
import { tokensOf } from '../../nest/sql/comparisons.js';
import { dataSourceOf, tableNameOf } from './driver.js';
import { holdsIds } from './id-types.js';
import { columnsOf, declarationOf, schemaChangesOf } from './internals.js';
import { wrap } from './wrap.js';

type Changes = ReturnType<QueryRunner['getMemorySql']>;

/** Unlike a migration, `synchronize` runs on this very database, so it may change an empty table. */
const synchronizing = new WeakSet<DataSource>();

/** @throws SnowflakeConfigError if `synchronize` would drop a column of IDs from a table that has rows. */
export async function checkSynchronize(dataSource: DataSource): Promise<void> {
  if (!dataSource.entityMetadatas.some((entity) => columnsOf(entity).some(holdsIds))) return;
  synchronizing.add(dataSource);
  const changes = await schemaChangesOf(dataSource).finally(() => synchronizing.delete(dataSource));
  const lost: string[] = [];
  for (const [entity, column] of droppedIds(changes, dataSource)) {
    const rows = dataSource.createQueryBuilder().select('1').from(entity.target, 't').withDeleted();
    if (await rows.limit(1).getRawOne()) lost.push(column);
  }
  if (lost.length === 0) return;
  throw new SnowflakeConfigError(
    `synchronize would drop ${lost.join(', ')} to change the type, and lose the values. Nothing was changed. Use ALTER TABLE first, as docs/migration.md shows, or empty the tables.`,
  );
}

/** `migration:generate` runs the changes in a query runner's memory, and then asks for their SQL. */
export function guardGeneratedMigrations(anyRunner: QueryRunner): void {
  wrap(anyRunner, 'getMemorySql', (runner, args, original) => {
    const changes = original.apply(runner, args) as Changes;
    const dataSource = dataSourceOf(runner);
    const dropped = synchronizing.has(dataSource) ? [] : droppedIds(changes, dataSource);
    if (dropped.length === 0) return changes;
    throw new SnowflakeConfigError(
      `The generated migration would drop ${dropped.map(([, name]) => name).join(', ')} to change the type, and lose the values. Write that change by hand, with the SQL in docs/migration.md. Generate migrations again only after the last step there, since they also remove a key's sequence.`,
    );
  });
}

/** Each column of IDs that `changes` drop, as in `order.id`, with its entity. */
function droppedIds(changes: Changes, dataSource: DataSource): [EntityMetadata, string][] {
  const endings = changes.upQueries.map(({ query }) => tokensOf(query).slice(-4).join());
  return dataSource.entityMetadatas.flatMap((entity) => {
    const table = tableNameOf(entity, dataSource);
    return columnsOf(entity)
      .filter(holdsIds)
      .map((column) => declarationOf(column).name)
      .filter((name) => endings.includes(`${table},drop,column,${name.toLowerCase()}`))
      .map((name): [EntityMetadata, string] => [entity, `${table}.${name}`]);
  });
}
