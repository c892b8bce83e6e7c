import { Module, type DynamicModule, type OnModuleInit } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { getConnectionToken } from '@nestjs/mongoose';
import type { Connection } from 'mongoose';
import { SnowflakeConfigError } from '../../errors.js';
import { DEFAULT_NAME, requireGenerator } from '../../nest/generator-name.js';
import { IdFiller, type FindGenerator } from '../../nest/new-ids/id-filler.js';
import type { SnowflakeService } from '../../nest/snowflake.service.js';
import { isRecord, Problems } from '../../problems.js';
import { show } from '../../show.js';
import { idPathsIn, markPaths } from './id-paths.js';
import { wrapModel, type AnyModel } from './model-methods.js';
import { generatorsOf } from './new-ids.js';
import { STORED_BITS } from './schema-type.js';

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
   * a marked property cannot store its IDs, or if its generator is not registered.
   */
  static register(options: SnowflakeMongooseOptions = {}): DynamicModule {
    checkOptions(options);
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

/** Serves the models that a connection has, and those that it gets later. */
class ConnectionIds implements OnModuleInit {
  private readonly filler: IdFiller;

  constructor(
    private readonly connection: Connection,
    private readonly find: FindGenerator<SnowflakeService>,
  ) {
    this.filler = new IdFiller(find);
    this.attach(connection);
  }

  onModuleInit(): void {
    const problems = new Problems();
    const paths = Object.values(this.connection.models).flatMap(({ schema }) => idPathsIn(schema));
    const byLabel = new Map(paths.map((each) => [each.fill?.label, each]));
    for (const { path, fill } of byLabel.values()) {
      if (!fill) continue;
      const service = problems.attempt(() => this.find(fill.generator ?? DEFAULT_NAME, fill.label));
      // A 64-bit generator stops before the sign bit.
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
    const serve = (model: AnyModel): void => {
      const problems = new Problems();
      markPaths(model.schema, problems);
      problems.throwIfAny();
      wrapModel(model, this.filler);
    };
    Object.values(connection.models).forEach(serve);
    connection.on('model', serve);
    // Each other database, such as a tenant's, is a connection of its own.
    const useDb = connection.useDb.bind(connection);
    connection.useDb = (...args) => this.attach(useDb(...args));
    return connection;
  }
}

function checkOptions(options: unknown): void {
  if (!isRecord(options)) {
    throw new SnowflakeConfigError(
      `SnowflakeMongooseModule.register() got ${show(options)}. Give it nothing, or { connectionName: 'name' }.`,
    );
  }
  const problems = new Problems();
  problems.unknownKeys('SnowflakeMongooseModule option', options, ['connectionName']);
  problems.throwIfAny();
}
