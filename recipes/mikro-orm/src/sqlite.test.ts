import assert from 'node:assert/strict';
import { after, it } from 'node:test';
import { ReflectMetadataProvider } from '@mikro-orm/decorators/legacy';
import { MikroORM } from '@mikro-orm/sqlite';
import { Order } from './entities.js';

const orm = await MikroORM.init({
  dbName: ':memory:',
  entities: [Order],
  metadataProvider: ReflectMetadataProvider,
});
after(() => orm.close());
await orm.schema.create();

// Two IDs that round to the same number, and two keys from before Snowflake IDs.
await orm.em.fork().execute(`
  INSERT INTO "order" (id, item, replaces_id) VALUES
    (653247040368672769, 'a', NULL), (653247040368672770, 'b', NULL),
    (42, 'small', NULL), (43, 'child', 653247040368672769)`);

void it('throws for a key that SQLite has rounded', async () => {
  const rounded = /rounded an ID in Order/;
  await assert.rejects(orm.em.fork().findAll(Order), rounded);
  await assert.rejects(orm.em.fork().findOne(Order, '653247040368672769'), rounded);
  await assert.rejects(orm.em.fork().qb(Order).getResultList(), rounded);
});

void it('throws for a foreign key that SQLite has rounded', async () => {
  await assert.rejects(orm.em.fork().findOne(Order, '43'), /rounded an ID/);
  await assert.rejects(
    orm.em.fork().findOne(Order, '43', { populate: ['replaces'] }),
    /rounded an ID/,
  );
});

void it('reads a small key as a string', async () => {
  assert.equal((await orm.em.fork().findOneOrFail(Order, { item: 'small' })).id, '42');
});
