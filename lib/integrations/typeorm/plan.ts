import type { DataSource, EntityMetadata, ValueTransformer } from 'typeorm';
import type { IdType } from '../../nest/id-type.js';
import type { SnowflakeService } from '../../nest/index.js';
import { Refusals } from '../../nest/refusals.js';
import type { Problems } from '../../problems.js';
import { whyNotExact, whyNotInserted } from './column-check.js';
import { dialectOf } from './dialect.js';
import type { DriverReads, Reads } from './driver-reads.js';
import type { Fill } from './fill.js';
import { idColumnsOf } from './id-columns.js';
import { storageOf, type Storage } from './storage.js';

/** @throws SnowflakeConfigError that names `user` */
export type FindGenerator = (user: string, name: string | undefined) => SnowflakeService;

/** What to fill in each new row of `entity`. What is wrong with its columns goes to `problems`. */
export function planFills(
  entity: EntityMetadata,
  dataSource: DataSource,
  reads: DriverReads,
  findGenerator: FindGenerator,
  problems: Problems,
): Fill[] {
  const dialect = dialectOf(dataSource);
  const fills: Fill[] = [];
  for (const { label, column, generatorName, as } of idColumnsOf(entity)) {
    if (!column) {
      problems.add(
        `${label} is marked @SnowflakeId() but is not a column, so its ID would not be stored. Add @Column('bigint'), or use @SnowflakePrimaryColumn().`,
      );
      continue;
    }
    const generator = problems.attempt(() => findGenerator(label, generatorName));
    if (!generator) continue;
    const storage = dialect && storageOf(column, dataSource.driver, dialect);
    const fault =
      whyNotInserted(column) ??
      (storage && whyNotExact(column, as, generator.layout, storage, readsOf(storage, reads)));
    if (fault) problems.add(`${label} ${fault}`);
    else fills.push({ column, generator, as, refusals: new Refusals(label, generatorName) });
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
