import type { OnModuleInit } from '@nestjs/common';
import type {
  DataSource,
  EntityMetadata,
  EntitySubscriberInterface,
  InsertEvent,
  ObjectLiteral,
} from 'typeorm';
import type { AnyLayout } from '../../layout/layout.js';
import { IdFiller, type FindGenerator, type IdSlot } from '../../nest/new-ids/id-filler.js';
import type { IdGenerator } from '../../nest/new-ids/id-issuer.js';
import { Problems } from '../../problems.js';
import { checkColumns } from './column-check.js';
import { probeDriver, type DriverReads } from './driver.js';
import { guardIds, watchMigrations } from './guards.js';
import { emptySlot, type CheckedColumn } from './id-columns.js';
import { guardInserts, guardMongoInserts, type Fill } from './inserts.js';
import { entityOfRow, hasQueryBuilder } from './internals.js';
import { markStored } from './made-ids.js';
import { catalogs } from './mysql-catalog.js';

type Find = FindGenerator<IdGenerator & { readonly layout: AnyLayout }>;

const subscribers = new WeakMap<DataSource, SnowflakeSubscriber>();

/** Fills IDs from a subscriber, so that the application's own listeners come first and may set them. */
export class SnowflakeSubscriber implements EntitySubscriberInterface, OnModuleInit {
  private reads: Promise<DriverReads> | undefined;
  private readonly checked = new WeakMap<EntityMetadata, CheckedColumn[]>();
  private findGenerator!: Find;
  private filler!: IdFiller;
  private generatorsStarted = false;

  private constructor(private readonly dataSource: DataSource) {
    // initialize() replaces the subscribers and the metadata, so subscribe again after it. It runs
    // after this constructor with manualInitialization, and when the application reconnects.
    const initialize = dataSource.initialize.bind(dataSource);
    dataSource.initialize = async () => {
      await initialize();
      await this.subscribe();
      return dataSource;
    };
    watchMigrations(dataSource); // It may come from another copy of TypeORM.
    // With migrationsRun, migrations insert rows before initialize() has returned.
    const runMigrations = dataSource.runMigrations.bind(dataSource);
    dataSource.runMigrations = async (options) => {
      await this.subscribe();
      return runMigrations(options);
    };
  }

  /** A data source has one subscriber, which uses the generators that it was last given. */
  static async attach(dataSource: DataSource, findGenerator: Find): Promise<SnowflakeSubscriber> {
    const subscriber = subscribers.get(dataSource) ?? new SnowflakeSubscriber(dataSource);
    subscribers.set(dataSource, subscriber);
    subscriber.findGenerator = findGenerator;
    subscriber.filler = new IdFiller(findGenerator);
    await subscriber.subscribe();
    return subscriber;
  }

  async onModuleInit(): Promise<void> {
    this.generatorsStarted = true;
    if (this.reads) this.check(this.dataSource.entityMetadatas, await this.reads);
  }

  beforeInsert({
    entity: row,
    metadata,
  }: InsertEvent<ObjectLiteral | undefined>): Promise<void> | undefined {
    try {
      // A junction table's rows have no entity.
      return row && this.fill(metadata, [row]);
    } catch (error) {
      // After a throw, TypeORM would leave the promises of the earlier rows unhandled.
      return Promise.reject(error);
    }
  }

  afterInsert({ entity: row }: InsertEvent<ObjectLiteral | undefined>): void {
    if (row) markStored(row);
  }

  private readonly fill: Fill = (metadata, rows) => {
    const slots: IdSlot[] = [];
    // A subscriber that comes after this one may set the ID too.
    let mustWait = this.dataSource.subscribers.at(-1) !== this;
    for (const row of rows) {
      const entity = entityOfRow(metadata, row);
      const columns = this.checked.get(entity);
      // Another module's onModuleInit can come before this one's.
      if (!columns) {
        return this.reads!.then((reads) => {
          if (!this.checked.has(entity)) this.check([entity], reads);
          return this.fill(metadata, rows);
        });
      }
      for (const column of columns) {
        const slot = emptySlot(row, column);
        if (slot) slots.push(slot);
        // Rows may share an embedded object, so each must have its slots before the first gets an ID.
        mustWait ||= column.isEmbedded;
      }
    }
    if (slots.length === 0) return undefined;
    return mustWait
      ? Promise.resolve().then(() => this.filler.fill(slots))
      : this.filler.fill(slots);
  };

  private async subscribe(): Promise<void> {
    const { dataSource } = this;
    if (!dataSource.isInitialized || dataSource.subscribers.includes(this)) return;
    guardIds(dataSource);
    if (hasQueryBuilder(dataSource)) guardInserts(dataSource, this.fill);
    else guardMongoInserts(dataSource, this.fill);
    this.reads = probeDriver(dataSource);
    dataSource.subscribers.push(this);
    const reads = await this.reads;
    await catalogs.get(dataSource)?.readOnce();
    if (this.generatorsStarted) this.check(dataSource.entityMetadatas, reads);
  }

  private check(entities: readonly EntityMetadata[], reads: DriverReads): void {
    const problems = new Problems();
    const columns = entities.map((entity) =>
      checkColumns(entity, this.dataSource, reads, this.findGenerator, problems),
    );
    problems.throwIfAny();
    entities.forEach((entity, i) => this.checked.set(entity, columns[i]));
  }
}
