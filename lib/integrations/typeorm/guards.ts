// The checks that need no generator. Every data source with a marked column gets them, so that a
// script that never calls `attachSnowflake()` cannot delete the row next to the one that it means.
import { DataSource, EntityManager, getMetadataArgsStorage } from 'typeorm';
import { freeFormNames } from '../../nest/marked-names.js';
import { guardManager, guardWhereInIds } from './criteria.js';
import { isMysql } from './driver.js';
import { idColumnsOf } from './id-columns.js';
import { transformIds } from './id-types.js';
import { watchInserts } from './inserts.js';
import { checkInternals, hasQueryBuilder } from './internals.js';
import { catalogs } from './mysql-catalog.js';
import { guardQueries } from './queries.js';
import { guardSaves } from './saves.js';
import { checkSynchronize, guardGeneratedMigrations } from './schema-changes.js';
import { wrap } from './wrap.js';

const JSON_TYPES: unknown[] = ['json', 'jsonb', 'simple-json', 'hstore', Object];

/** The lists of entities that have been looked at. `initialize()` makes a new list each time. */
const seen = new WeakSet<object>();

/** The decorators call this. They may run inside `initialize()`, so it waits for a first use. */
export function watchDataSources(): void {
  watchInserts();
  guardManager(Object.create(EntityManager.prototype));
  const anyDataSource: DataSource = Object.create(DataSource.prototype);
  for (const name of ['getMetadata', 'createQueryRunner']) {
    wrap(anyDataSource, name, (self, args, original) => {
      guardIds(self);
      return original.apply(self, args);
    });
  }
  wrap(anyDataSource, 'synchronize', async (self, args, original) => {
    const [dropsAll] = args;
    if (self.isInitialized && hasQueryBuilder(self)) {
      guardIds(self);
      if (!dropsAll) await checkSynchronize(self);
    }
    return migrate(self, () => original.apply(self, args));
  });
  wrap(anyDataSource, 'initialize', async (self, args, original) => {
    await original.apply(self, args);
    if (isMysql(self)) guardIds(self);
    await catalogs.get(self)?.readOnce();
    return self;
  });
  watchMigrations(anyDataSource);
}

export function watchMigrations(dataSource: DataSource): void {
  for (const name of ['runMigrations', 'undoLastMigration']) {
    wrap(dataSource, name, async (self, args, original) => {
      if (self.isInitialized) {
        guardIds(self);
        await catalogs.get(self)?.readOnce();
      }
      return migrate(self, () => original.apply(self, args));
    });
  }
}

function migrate(dataSource: DataSource, run: () => unknown): unknown {
  return catalogs.get(dataSource)?.during(run) ?? run();
}

export function guardIds(dataSource: DataSource): void {
  const entities = dataSource.entityMetadatas;
  if (seen.has(entities)) return;
  checkInternals(dataSource);
  seen.add(entities);
  if (!entities.some((entity) => idColumnsOf(entity).length > 0)) return;
  transformIds(dataSource);
  if (hasQueryBuilder(dataSource)) {
    guardManager(dataSource.manager);
    guardSaves(dataSource.manager);
    guardWhereInIds(dataSource);
    guardQueries(dataSource);
    guardGeneratedMigrations(dataSource.createQueryRunner());
  }
  for (const { options, propertyName } of getMetadataArgsStorage().columns) {
    if (JSON_TYPES.includes(options.type)) freeFormNames.add(propertyName);
  }
}
