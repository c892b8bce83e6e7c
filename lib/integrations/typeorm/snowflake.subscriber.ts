import type { OnModuleInit } from '@nestjs/common';
import type {
  DataSource,
  EntityMetadata,
  EntitySubscriberInterface,
  InsertEvent,
  ObjectLiteral,
} from 'typeorm';
import { IdFiller, type FindGenerator } from '../../nest/new-ids/id-filler.js';
import type { SnowflakeService } from '../../nest/snowflake.service.js';
import { Problems } from '../../problems.js';
import { probeDriver, type DriverReads } from './driver-reads.js';
import { slotOf, type CheckedColumn } from './id-columns.js';
import { loadAsDeclared, planFills } from './plan.js';

/** Fills IDs from a subscriber, the only hook that TypeORM calls on every insert path. */
export class SnowflakeSubscriber implements EntitySubscriberInterface, OnModuleInit {
  private reads: Promise<DriverReads> | undefined;
  private readonly fills = new WeakMap<EntityMetadata, CheckedColumn[]>();
  private readonly filler: IdFiller;
  private generatorsStarted = false;

  private constructor(
    private readonly dataSource: DataSource,
    private readonly findGenerator: FindGenerator<SnowflakeService>,
  ) {
    this.filler = new IdFiller(findGenerator);
  }

  static async attach(
    dataSource: DataSource,
    findGenerator: FindGenerator<SnowflakeService>,
  ): Promise<SnowflakeSubscriber> {
    const subscriber = new SnowflakeSubscriber(dataSource, findGenerator);
    // initialize() replaces subscribers and metadata, and announces it to no one. It comes later
    // under manualInitialization, and again in a reconnect.
    const initialize = dataSource.initialize.bind(dataSource);
    dataSource.initialize = async () => {
      await initialize();
      await subscriber.subscribe();
      return dataSource;
    };
    if (dataSource.isInitialized) await subscriber.subscribe();
    return subscriber;
  }

  async onModuleInit(): Promise<void> {
    this.generatorsStarted = true;
    if (this.reads) this.plan(this.dataSource.entityMetadatas, await this.reads);
  }

  async beforeInsert({
    entity: row,
    metadata,
  }: InsertEvent<ObjectLiteral | undefined>): Promise<void> {
    // A junction table's rows have no entity.
    if (!row) return;
    const reads = await this.reads!;
    const entity = metadata.findInheritanceMetadata(row);
    // Another module's onModuleInit can come before this one's.
    if (!this.fills.has(entity)) this.plan([entity], reads);
    const slots = this.fills.get(entity)!.map((column) => slotOf(row, column));
    // Lets the other rows of this insert get here first: one may share an embedded object with this.
    await Promise.resolve();
    await this.filler.fill(slots);
  }

  private async subscribe(): Promise<void> {
    const { dataSource } = this;
    this.reads = probeDriver(dataSource);
    dataSource.subscribers.push(this);
    const reads = await this.reads;
    loadAsDeclared(dataSource, reads);
    if (this.generatorsStarted) this.plan(dataSource.entityMetadatas, reads);
  }

  private plan(entities: readonly EntityMetadata[], reads: DriverReads): void {
    const problems = new Problems();
    const plans = entities.map((entity) =>
      planFills(entity, this.dataSource, reads, this.findGenerator, problems),
    );
    problems.throwIfAny();
    entities.forEach((entity, i) => this.fills.set(entity, plans[i]));
  }
}
