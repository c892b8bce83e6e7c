// Loads the adapter on top of one release of TypeORM at a time.
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { jest } from '@jest/globals';
import mysql from 'mysql2';
import pg from 'pg';
import { Consumer } from '../../support/consumer.js';

/** The oldest that we support, and those on each side of a change to criteria or upserts. */
const OLDER = (process.env.TYPEORM_RELEASES ?? '0.3.20 0.3.30 0.3.31 1.0.0').split(' ');
export const RELEASES = [...OLDER.filter(Boolean), 'newest'];

export async function installReleases(): Promise<Consumer> {
  const project = new Consumer();
  const aliases = RELEASES.slice(0, -1).map((each) => `typeorm-${each}@npm:typeorm@${each}`);
  await project.run('npm', ['init', '--yes']);
  await project.run('npm', ['install', '--ignore-scripts', '--legacy-peer-deps', ...aliases]);
  return project;
}

export async function loadRelease(project: Consumer, release: string) {
  jest.resetModules();
  delete globalThis.typeormMetadataArgsStorage;
  const require = createRequire(import.meta.url);
  const entry = require.resolve(
    release === 'newest' ? 'typeorm' : join(project.folder, 'node_modules', `typeorm-${release}`),
  );
  const typeorm = require(entry);
  jest.unstable_mockModule('typeorm', () => typeorm);
  const orm = {
    ...typeorm,
    ...(await import('../../../lib/integrations/typeorm/attach-snowflake.js')),
    ...(await import('../../../lib/integrations/typeorm/column.decorators.js')),
    ...(await import('../../../lib/nest/new-ids/snowflake-id.decorator.js')),
  };
  const { createGenerator } = await import('nestjs-snowflake-id/core');

  /** A new entity, as decorator syntax would declare it. */
  function entity(name, properties, ...classDecorators) {
    const type = { [name]: class {} }[name];
    for (const [property, decorators] of Object.entries(properties)) {
      for (const decorate of [decorators].flat()) decorate(type.prototype, property);
    }
    for (const decorate of [orm.Entity(name.toLowerCase()), ...classDecorators]) decorate(type);
    return type;
  }

  /** Empty tables. The clock stands still, so IDs are neighbours and round to one another. */
  async function open({ type, url }, entities, options = {}) {
    const driver =
      type === 'postgres' ? { driver: pg } : { driver: mysql, connectorPackage: 'mysql2' };
    const schema = { entities, dropSchema: true, synchronize: true, ...options };
    const dataSource = await new orm.DataSource({ type, url, ...driver, ...schema }).initialize();
    const ids = await createGenerator({ node: 1, clock: () => Date.UTC(2026, 0), onEvent() {} });
    return orm.attachSnowflake(dataSource, ids).catch(async (error) => {
      await dataSource.destroy();
      throw error;
    });
  }

  return { ...orm, folder: dirname(entry), entity, open };
}
