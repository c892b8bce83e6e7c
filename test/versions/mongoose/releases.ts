// Loads the adapter on top of one release of Mongoose at a time.
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { jest } from '@jest/globals';
import { Consumer } from '../../support/consumer.js';

/** The oldest and the newest release that we support of each major version. */
const OLDER = (process.env.MONGOOSE_RELEASES ?? '8.7.0 8.24.15 9.0.0').split(' ').filter(Boolean);
export const RELEASES = [...OLDER, 'newest'];

export async function installReleases(): Promise<Consumer> {
  const project = new Consumer();
  const aliases = OLDER.map((each) => `mongoose-${each}@npm:mongoose@${each}`);
  await project.run('npm', ['init', '--yes']);
  await project.run('npm', ['install', '--ignore-scripts', ...aliases]);
  return project;
}

export async function loadRelease(project: Consumer, release: string, url: string) {
  jest.resetModules();
  delete globalThis.MongoTypeMetadataStorage;
  const require = createRequire(import.meta.url);
  const entry = require.resolve(
    release === 'newest' ? 'mongoose' : join(project.folder, 'node_modules', `mongoose-${release}`),
  );
  const mongoose = require(entry);
  jest.unstable_mockModule('mongoose', () => ({ ...mongoose }));
  const { NestFactory } = await import('@nestjs/core');
  const { getModelToken, MongooseModule, Prop, Schema, SchemaFactory } =
    await import('@nestjs/mongoose');
  const { SnowflakeModule } = await import('nestjs-snowflake-id');
  const { SnowflakeMongooseModule, SnowflakeProp } = await import('nestjs-snowflake-id/mongoose');

  /** A schema, as decorator syntax would declare it. */
  function schemaOf(properties, options = {}) {
    class Declared {}
    for (const [name, decorate] of Object.entries(properties)) decorate(Declared.prototype, name);
    Schema(options)(Declared);
    return SchemaFactory.createForClass(Declared);
  }

  /** One application, with the model `User`. `key` and `reference` declare its IDs. */
  async function open(name, key, reference, modules) {
    // Mongoose puts its own _id last, and MongoDB tells subdocuments apart by the order of their fields.
    const line = () => schemaOf({ product: reference({ ref: 'User' }), ...key() });
    const user = {
      ...key(),
      name: Prop({ type: String }),
      score: Prop({ type: Number }),
      owner: reference({ ref: 'User', alias: 'boss' }),
      members: reference({ ref: 'User', array: true }),
      lines: Prop({ type: [line()] }),
      first: Prop({ type: line() }),
      byName: Prop({ type: Map, of: line() }),
      votes: Prop({ type: [schemaOf({ by: reference({}) }, { _id: false })] }),
    };
    const schema = schemaOf(user, { discriminatorKey: 'kind' });
    schema.virtual('staff', { ref: 'User', localField: '_id', foreignField: 'owner' });
    schema.pre('find', function () {
      const { alsoWhere } = this.getOptions();
      if (alsoWhere) this.where(alsoWhere());
    });
    const discriminators = [{ name: 'Admin', schema: schemaOf({ deputy: reference({}) }) }];
    const imports = [
      MongooseModule.forRoot(url, { dbName: `${name}-${release.replaceAll('.', '-')}` }),
      MongooseModule.forFeature([{ name: 'User', schema, discriminators }]),
      ...modules,
    ];
    const options = { logger: false as const, abortOnError: false };
    const root = { module: class Root {}, imports };
    const app = await NestFactory.createApplicationContext(root, options);
    const User = app.get(getModelToken('User'));
    await User.init();
    return { app, User };
  }

  const objectId = ({ array, ...options }) => {
    const id = { type: mongoose.Schema.Types.ObjectId, ...options };
    return Prop(array ? { type: [id] } : id);
  };
  return {
    mongoose,
    folder: dirname(entry),
    native: await open('native', () => ({}), objectId, []),
    ours: await open('ours', () => ({ _id: SnowflakeProp() }), SnowflakeProp, [
      SnowflakeModule.forRoot({ node: 1 }),
      SnowflakeMongooseModule.register(),
    ]),
  };
}
