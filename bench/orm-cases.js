// The cases of bench/orms.js. Both sides store the same rows, each with two 64-bit IDs and a short text.
// On the bare side, the caller takes the key from a generator, and reads IDs as the ORM gives them.
import 'reflect-metadata';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { NestFactory } from '@nestjs/core';
import { getModelToken, MongooseModule, Prop, Schema, SchemaFactory } from '@nestjs/mongoose';
import { createGenerator, SnowflakeModule } from 'nestjs-snowflake-id';
import { SnowflakeMongooseModule, SnowflakeProp } from 'nestjs-snowflake-id/mongoose';
import { withSnowflakeIds } from 'nestjs-snowflake-id/prisma';
import {
  attachSnowflake,
  SnowflakeColumn,
  SnowflakePrimaryColumn,
} from 'nestjs-snowflake-id/typeorm';
import * as adaptedTypeorm from 'typeorm';

const ids = await createGenerator({ node: 1 });
const customer = ids.nextId();
const note = 'x'.repeat(40);
const thousand = (makeRow) => Array.from({ length: 1000 }, makeRow);

/** A new class, as decorator syntax would declare it. */
function declare(classDecorator, properties) {
  class Order {}
  for (const [name, decorator] of Object.entries(properties)) decorator(Order.prototype, name);
  classDecorator(Order);
  return Order;
}

/** The adapter wraps methods of TypeORM's classes, so the bare side needs classes of its own. */
function loadTypeormAgain() {
  const require = createRequire(import.meta.url);
  const folder = dirname(require.resolve('typeorm'));
  for (const file of Object.keys(require.cache)) {
    if (file.startsWith(folder)) delete require.cache[file];
  }
  return require('typeorm');
}

export async function typeorm(url, report) {
  async function open({ Column, CreateDateColumn, DataSource, Entity }, id, customer) {
    const columns = { id, customer, note: Column('text') };
    const entities = [
      declare(Entity('orders'), columns),
      declare(Entity('dated_orders'), { ...columns, createdAt: CreateDateColumn() }),
    ];
    const options = { type: 'postgres', url, entities, synchronize: true };
    const dataSource = await new DataSource(options).initialize();
    return entities.map((entity) => dataSource.getRepository(entity));
  }
  const plain = loadTypeormAgain();
  const [bare, bareDated] = await open(
    plain,
    plain.PrimaryColumn('bigint'),
    plain.Column('bigint'),
  );
  const [adapted, adaptedDated] = await open(
    adaptedTypeorm,
    SnowflakePrimaryColumn(),
    SnowflakeColumn(),
  );
  await attachSnowflake(adapted.manager.connection, ids);

  // Each copy of TypeORM inserts half, because a large insert changes how V8 compiles that copy.
  await bare.insert(thousand(() => ({ id: ids.nextId(), customer, note })).slice(500));
  await adapted.insert(thousand(() => ({ customer, note })).slice(500));
  await report('TypeORM, `find()` of 1,000 rows', {
    bare: () => bare.find(),
    adapter: () => adapted.find(),
  });
  await report('TypeORM, `insert()`', {
    bare: () => bare.insert({ id: ids.nextId(), customer, note }),
    adapter: () => adapted.insert({ customer, note }),
  });
  await report('TypeORM, `insert()` with a `@CreateDateColumn()`', {
    bare: () => bareDated.insert({ id: ids.nextId(), customer, note }),
    adapter: () => adaptedDated.insert({ customer, note }),
  });
  for (const { manager } of [bare, adapted]) await manager.connection.destroy();
}

const PRISMA_SCHEMA = `
generator client {
  provider = "prisma-client-js"
  output   = "client"
}
datasource db {
  provider = "postgresql"
}
model Order {
  id       BigInt @id @default(dbgenerated())
  customer BigInt
  note     String
}`;

/** A checkout has no Prisma, so this installs the version that the tests use, and keeps it for later runs. */
function installPrisma() {
  const app = new URL('../test/package/apps/prisma/', import.meta.url);
  const hash = createHash('sha256').update(readFileSync(new URL('package-lock.json', app)));
  const name = `bench-prisma-${hash.update(PRISMA_SCHEMA).digest('hex').slice(0, 12)}`;
  const folder = fileURLToPath(new URL(`../node_modules/.cache/${name}`, import.meta.url));
  if (!existsSync(join(folder, 'client'))) {
    for (const file of ['package.json', 'package-lock.json']) {
      cpSync(new URL(file, app), join(folder, file));
    }
    writeFileSync(join(folder, 'schema.prisma'), PRISMA_SCHEMA);
    // Generating a client needs no engine. Unless told so, Prisma downloads one and reports its use.
    const offline = { PRISMA_SCHEMA_ENGINE_BINARY: '/usr/bin/false', CHECKPOINT_DISABLE: '1' };
    const options = { cwd: folder, env: { ...process.env, ...offline }, stdio: 'pipe' };
    execFileSync('npm', ['ci', '--ignore-scripts', '--prefer-offline', '--no-audit'], options);
    execFileSync('npx', ['--no', 'prisma', 'generate'], options);
  }
  return createRequire(join(folder, 'package.json'));
}

export async function prisma(url, report) {
  const require = installPrisma();
  const { PrismaClient } = require('./client');
  const { PrismaPg } = require('@prisma/adapter-pg');
  const bare = new PrismaClient({ adapter: new PrismaPg({ connectionString: url }) });
  const adapted = withSnowflakeIds(bare, ids, {
    order: { id: 'generated', customer: 'reference' },
  });
  await bare.$executeRaw`CREATE TABLE "Order" (id bigint PRIMARY KEY, customer bigint, note text)`;

  await adapted.order.createMany({ data: thousand(() => ({ customer, note })) });
  await report('Prisma, `findMany()` of 1,000 rows', {
    bare: () => bare.order.findMany(),
    adapter: () => adapted.order.findMany(),
  });
  await report('Prisma, `create()`', {
    bare: () =>
      bare.order.create({ data: { id: ids.nextBigInt(), customer: BigInt(customer), note } }),
    adapter: () => adapted.order.create({ data: { customer, note } }),
  });
  await bare.$disconnect();
}

export async function mongoose(url, report) {
  async function open(_id, customer, modules) {
    const text = () => Prop({ type: String });
    const types = {
      Order: declare(Schema(), { _id, customer, note: text() }),
      Page: declare(Schema(), { note: text() }),
    };
    const models = Object.entries(types).map(([name, type]) => ({
      name,
      schema: SchemaFactory.createForClass(type),
    }));
    const imports = [MongooseModule.forRoot(url), MongooseModule.forFeature(models), ...modules];
    const root = { module: class Root {}, imports };
    const app = await NestFactory.createApplicationContext(root, { logger: ['error'] });
    return { app, orders: app.get(getModelToken('Order')), pages: app.get(getModelToken('Page')) };
  }
  const bare = await open(Prop({ type: BigInt }), Prop({ type: BigInt }), []);
  const adapted = await open(SnowflakeProp(), SnowflakeProp(), [
    SnowflakeModule.forRoot({ node: 2 }),
    SnowflakeMongooseModule.register(),
  ]);

  await adapted.orders.insertMany(thousand(() => ({ customer, note })));
  const page = await bare.pages.create({ note });
  await report('Mongoose, `find()` of 1,000 documents', {
    bare: () => bare.orders.find(),
    adapter: () => adapted.orders.find(),
  });
  await report('Mongoose, `find().lean()` of 1,000 documents', {
    bare: () => bare.orders.find().lean(),
    adapter: () => adapted.orders.find().lean(),
  });
  const { _id: id } = await adapted.orders.findOne().lean();
  await report('Mongoose, `findById().lean()`', {
    bare: () => bare.orders.findById(id).lean(),
    adapter: () => adapted.orders.findById(id).lean(),
  });
  await report('Mongoose, `create()`', {
    bare: () => bare.orders.create({ _id: ids.nextBigInt(), customer: BigInt(customer), note }),
    adapter: () => adapted.orders.create({ customer, note }),
  });
  await report('Mongoose, `findById().lean()` with no Snowflake ID', {
    bare: () => bare.pages.findById(page._id).lean(),
    adapter: () => adapted.pages.findById(page._id).lean(),
  });
  for (const { app } of [bare, adapted]) await app.close();
}
