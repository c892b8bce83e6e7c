import { Module, type DynamicModule, type OnModuleInit } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { getConnectionToken } from '@nestjs/mongoose';
import type { Connection } from 'mongoose';
import { DEFAULT_NAME, requireGenerator } from '../../nest/generator-name.js';
import { IdFiller, type FindGenerator } from '../../nest/new-ids/id-filler.js';
import type { SnowflakeService } from '../../nest/snowflake.service.js';
import { Problems } from '../../problems.js';
import { readOptions, unchecked } from '../../read-options.js';
import { wrapAggregate, wrapConnectionAggregate } from './aggregations.js';
import { wrapConnectionWatch } from './change-streams.js';
import { castCallsOfDb } from './database.js';
import { wrapSerializing } from './documents.js';
import { idPathsIn, markPaths } from './id-paths.js';
import { checkInternals, onNewModel, type AnyModel } from './internals.js';
import { wrapConnection, wrapModel } from './model-methods.js';
import { keepIdsAsText, markFreeForm } from './mixed.js';
import { generatorsOf } from './new-ids.js';
import { forgetShapes } from './shapes.js';
import { STORED_BITS } from './stored-ids.js';

/** What `SnowflakeMongooseModule.register` takes. */
export interface SnowflakeMongooseOptions {
  /** The `connectionName` given to `MongooseModule.forRoot`. Default: the unnamed connection. */
  connectionName?: string;
}

/**
 * Gives each new document and subdocument its `@SnowflakeProp()` `_id`, and fills its
 * `@SnowflakeId()` properties.
 *
 * @example
 * @Module({
 *   imports: [
 *     SnowflakeModule.forRoot({ node: 1 }),
 *     MongooseModule.forRoot(url),
 *     SnowflakeMongooseModule.register(),
 *   ],
 * })
 * class AppModule {}
 */
@Module({})
export class SnowflakeMongooseModule {
  /**
   * Import it once for each connection.
   *
   * @throws SnowflakeConfigError for an unknown option. The application fails to start with one if
   * a marked property cannot store its IDs, if its generator is not registered, or if this version
   * of Mongoose is not supported.
   */
  static register(options: SnowflakeMongooseOptions = {}): DynamicModule {
    readOptions('SnowflakeMongooseModule.register()', options, unchecked('connectionName'));
    return {
      module: SnowflakeMongooseModule,
      providers: [
        {
          provide: ConnectionIds,
          inject: [getConnectionToken(options.connectionName), ModuleRef],
          // Not a lifecycle hook, since another module's onModuleInit may run first and insert.
          useFactory: (connection: Connection, moduleRef: ModuleRef) =>
            new ConnectionIds(connection, (name, user) => requireGenerator(moduleRef, name, user)),
        },
      ],
    };
  }
}

/** Adds IDs to the models that a connection has now, and to those that it gets later. */
class ConnectionIds implements OnModuleInit {
  private readonly filler: IdFiller;
  private readonly wrapped = new WeakSet<AnyModel>();

  constructor(
    private readonly connection: Connection,
    private readonly find: FindGenerator<SnowflakeService>,
  ) {
    checkInternals();
    this.filler = new IdFiller(find);
    this.attach(connection);
  }

  onModuleInit(): void {
    const problems = new Problems();
    const models = Object.values(this.connection.models);
    // A provider may have added to a schema since its model was compiled.
    for (const model of models) this.wrapIfItHasIds(model);
    const paths = models.flatMap(({ schema }) => idPathsIn(schema));
    const byLabel = new Map(paths.map((each) => [each.fill?.label, each]));
    for (const { path, fill } of byLabel.values()) {
      if (!fill) continue;
      const service = problems.attempt(() => this.find(fill.generator ?? DEFAULT_NAME, fill.label));
      // A 64-bit layout fits too, since its generator never sets the sign bit.
      if (service?.layout && service.layout.bits > STORED_BITS + 1 && path.instance !== 'String') {
        problems.add(
          `${fill.label} is a 64-bit integer, but IDs of layout "${service.layout.name}" have ${service.layout.bits} bits. Store them as text, with @SnowflakeId() @Prop().`,
        );
      }
    }
    problems.throwIfAny();
  }

  private attach(connection: Connection): Connection {
    if (generatorsOf.has(connection)) return connection;
    generatorsOf.set(connection, this.find);
    for (const model of Object.values(connection.models)) this.addModel(model);
    onNewModel(connection, (model) => this.addModel(model));
    wrapConnection(connection);
    wrapConnectionAggregate(connection);
    wrapConnectionWatch(connection);
    castCallsOfDb(connection, this.filler);
    // useDb() makes a new connection, as for a tenant's database.
    const useDb = connection.useDb.bind(connection);
    connection.useDb = (...args) => this.attach(useDb(...args));
    return connection;
  }

  private addModel(model: AnyModel): void {
    markPaths(model.schema);
    wrapSerializing(model.prototype, model.schema);
    keepIdsAsText(model);
    markFreeForm(model);
    wrapAggregate(model);
    this.wrapIfItHasIds(model);
    // A schema can gain its first ID later, from a discriminator or by being compiled again.
    for (const base of Object.values(model.db.models)) {
      if (base.schema.discriminators) this.wrapIfItHasIds(base);
    }
    const recompile = model.recompileSchema?.bind(model);
    if (!recompile) return;
    model.recompileSchema = () => {
      recompile();
      this.wrapIfItHasIds(model);
    };
  }

  /** A model with no ID keeps Mongoose's own methods, and so its full speed. */
  private wrapIfItHasIds(model: AnyModel): void {
    forgetShapes();
    if (this.wrapped.has(model) || idPathsIn(model.schema).length === 0) return;
    this.wrapped.add(model);
    wrapModel(model, this.filler);
  }
}
