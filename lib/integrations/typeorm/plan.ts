import type { DataSource, EntityMetadata, ValueTransformer } from 'typeorm';
import type { IdType } from '../../nest/id-type.js';
import { DEFAULT_NAME } from '../../nest/generator-name.js';
import type { FindGenerator } from '../../nest/new-ids/id-filler.js';
import type { SnowflakeService } from '../../nest/snowflake.service.js';
import type { Problems } from '../../problems.js';
import { whyNotExact, whyNotInserted } from './column-check.js';
import { dialectOf } from './dialect.js';
import type { DriverReads, Reads } from './driver-reads.js';
import { idColumnsOf, type CheckedColumn } from './id-columns.js';
import { storageOf, type Storage } from './storage.js';

/** What to fill in each new row of `entity`. What is wrong with its columns goes to `problems`. */
export function planFills(
  entity: EntityMetadata,
  dataSource: DataSource,
  reads: DriverReads,
  findGenerator: FindGenerator<SnowflakeService>,
  problems: Problems,
): CheckedColumn[] {
  const dialect = dialectOf(dataSource);
  const fills: CheckedColumn[] = [];
  for (const { label, column, generator, as } of idColumnsOf(entity)) {
    if (!column) {
      problems.add(
        `${label} is marked @SnowflakeId() but is not a column, so its ID would not be stored. Add @Column('bigint'), or use @SnowflakePrimaryColumn().`,
      );
      continue;
    }
    const service = problems.attempt(() => findGenerator(generator ?? DEFAULT_NAME, label));
    if (!service) continue;
    const storage = dialect && storageOf(column, dataSource.driver, dialect);
    const fault =
      whyNotInserted(column) ??
      (storage && whyNotExact(column, as, service.layout, storage, readsOf(storage, reads)));
    if (fault) problems.add(`${label} ${fault}`);
    else fills.push({ label, column, generator, as });
  }
  return fills;
}

/**
 * Has each ID loaded in the type that it is filled in, where the driver would give another. Else
 * `save()` would not know a row that it has just inserted, and a `bigint` could reach JSON.
 */
export function loadAsDeclared(dataSource: DataSource, reads: DriverReads): void {
  const dialect = dialectOf(dataSource);
  for (const { column, as } of dataSource.entityMetadatas.flatMap(idColumnsOf)) {
    if (!dialect || !column || column.transformer) continue;
    const storage = storageOf(column, dataSource.driver, dialect);
    const types = readsOf(storage, reads)?.types ?? ['string'];
    if (types.some((type) => type !== as)) column.transformer = converterTo(as);
  }
}

function readsOf({ kind }: Storage, reads: DriverReads): Reads | undefined {
  return kind === 'integer' || kind === 'decimal' ? reads[kind] : undefined;
}

function converterTo(as: IdType): ValueTransformer {
  return {
    to: (id: unknown) => id,
    from: (id: string | number | bigint | null | undefined) =>
      id === null || id === undefined ? id : as === 'bigint' ? BigInt(id) : String(id),
  };
}
