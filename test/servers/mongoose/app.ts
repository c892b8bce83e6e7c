import { afterAll, beforeAll } from '@jest/globals';
import { getModelToken, MongooseModule, SchemaFactory } from '@nestjs/mongoose';
import mongoose from 'mongoose';
import { SnowflakeModule } from 'nestjs-snowflake-id';
import { SnowflakeMongooseModule } from 'nestjs-snowflake-id/mongoose';
import { startReplicaSet } from '../../support/mongodb.js';
import { compile } from '../../support/nest-app.js';

let server;
beforeAll(async () => {
  // Change streams and transactions need a replica set.
  server = await startReplicaSet(1);
});
// An application that fails to start leaves its connection open.
afterAll(async () => {
  await mongoose.disconnect();
  await server?.stop();
});

let databases = 0;

/** A connection to an empty database. */
export const database = (options = {}) =>
  MongooseModule.forRoot(server.url, { dbName: `test${++databases}`, ...options });

const schemas = new Map();

/** One schema for each class, as in a file that several applications import. */
export function definitionOf(type) {
  if (!schemas.has(type)) schemas.set(type, SchemaFactory.createForClass(type));
  return { name: type.name, schema: schemas.get(type) };
}

export const startModule = async (imports) => (await compile({ imports })).init();

/** The model of each class, in an application of their own. */
export async function start(types, generator = {}, connection = {}) {
  const app = await startModule([
    database(connection),
    MongooseModule.forFeature(types.map(definitionOf)),
    SnowflakeModule.forRoot({ node: 7, ...generator }),
    SnowflakeMongooseModule.register(),
  ]);
  return types.map(({ name }) => app.get(getModelToken(name)));
}

/** The documents as they are stored: a 64-bit integer is a `bigint`, and nothing else is. */
export const stored = (model) =>
  model.collection.find({}, { useBigInt64: true, projection: { __v: 0 }, sort: '_id' }).toArray();
