// Each driver has a setting with which it rounds a 64-bit integer, or fails on one after it has written.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { createGenerator } from 'nestjs-snowflake-id/core';
import { withSnowflakeIds } from 'nestjs-snowflake-id/prisma';
import pg from 'pg';
import { connect, createTables, fieldsFor } from './databases.js';

const snowflake = await createGenerator({ node: 7 });
const narrow = await createGenerator({ layout: 'safe53', node: 1 });
const data = { name: 'Ada', score: 0 };

async function open(test, provider, { oid, parser, ...options }) {
  if (parser) {
    const original = pg.types.getTypeParser(oid);
    pg.types.setTypeParser(oid, parser);
    test.after(() => pg.types.setTypeParser(oid, original));
  }
  const database = connect(provider, options);
  test.after(() => database.client.$disconnect());
  await createTables(database);
  return {
    quoted: database.quoted,
    extend: (generator) => withSnowflakeIds(database.client, generator, fieldsFor(provider)),
    stored: () => database.read('SELECT name FROM "OurUser"'),
  };
}

const asNumbers = (text) => JSON.parse(`[${text.slice(1, -1)}]`);

for (const [setting, [provider, options, advice]] of Object.entries({
  "libSQL's default": ['sqlite', {}, /intMode: 'bigint'/],
  bigIntAsNumber: ['mysql', { bigIntAsNumber: true }, /bigIntAsNumber/],
  checkNumberRange: ['mysql', { bigIntAsNumber: true, checkNumberRange: true }, /bigIntAsNumber/],
  supportBigNumbers: ['mysql', { supportBigNumbers: true }, /bigNumberStrings: true/],
  'a parser that gives a number': ['postgresql', { oid: 20, parser: Number }, /setTypeParser/],
  'a parser that gives a bigint': ['postgresql', { oid: 20, parser: BigInt }, /setTypeParser/],
  'a parser for lists': ['postgresql', { oid: 1016, parser: asNumbers }, /setTypeParser/],
})) {
  await it(`with ${setting}, a call fails before it writes, and names the mend`, async (test) => {
    const { extend, stored, quoted } = await open(test, provider, options);
    const db = extend(snowflake);
    for (const call of [
      () => db.ourUser.create({ data }),
      () => db.ourUser.createMany({ data }),
      () => db.ourUser.upsert({ where: { name: 'Ada' }, create: data, update: {} }),
      () => db.$transaction([db.ourUser.create({ data })]),
      () => db.$transaction((tx) => tx.ourUser.create({ data })),
      () => db.ourUser.findMany(),
      () => db.$queryRawUnsafe(quoted('SELECT id FROM "OurUser"')),
      () => db.$transaction((tx) => tx.$queryRawUnsafe(quoted('SELECT id FROM "OurUser"'))),
    ]) {
      const error = await call().then(undefined, (thrown) => thrown);
      assert.deepEqual(await stored(), []);
      assert.equal(error.name, 'SnowflakeConfigError');
      assert.match(error.message, advice);
    }
  });
}

for (const options of [
  { supportBigNumbers: true, bigNumberStrings: true },
  { decimalAsNumber: true },
]) {
  await it(`with ${Object.keys(options).join(' and ')}, old and new keys mix`, async (test) => {
    const db = (await open(test, 'mysql', options)).extend(snowflake);
    await db.ourUser.create({ data: { ...data, id: 1, posts: { create: data } } });
    const bob = { name: 'Bob', score: 0 };
    const { id } = await db.ourUser.create({ data: { ...bob, posts: { create: bob } } });
    const users = await db.ourUser.findMany({ include: { posts: true }, orderBy: { id: 'asc' } });
    assert.deepEqual(
      users.map(({ posts }) => posts[0].authorId),
      ['1', id],
    );
  });
}

await it('refuses a raw INSERT IGNORE that would store the ID 0', async (test) => {
  const { extend, stored } = await open(test, 'mysql', {});
  const db = extend(snowflake);
  const call = db.$executeRaw`INSERT IGNORE INTO OurUser (name, score) VALUES ('Ada', 0)`;
  await assert.rejects(call, /OurUser\.id no value/);
  await db.$executeRaw`INSERT IGNORE INTO SerialUser (name, score) VALUES ('Ada', 0)`;
  await db.$executeRaw`INSERT IGNORE INTO OurUser (id, name, score) VALUES (7, 'Bob', 0)`;
  assert.deepEqual(await stored(), [{ name: 'Bob' }]);
});

await it('tells neighbours apart in FIELD() and in expressions on MariaDB', async (test) => {
  const db = (await open(test, 'mysql', {})).extend(snowflake);
  const [a, b] = ['653247040368672769', '653247040368672770'];
  await db.ourUser.createMany({ data: [a, b].map((id) => ({ id, name: id, score: 0 })) });
  for (const rows of [
    await db.$queryRaw`SELECT name FROM OurUser ORDER BY FIELD(id, ${b}, ${a})`,
    await db.$queryRawUnsafe('SELECT name FROM OurUser ORDER BY FIELD(id, ?, ?)', b, a),
    await db.$queryRawUnsafe(`SELECT name FROM OurUser ORDER BY FIELD(id, '${b}', '${a}')`),
    await db.$queryRaw`SELECT name FROM OurUser WHERE score = ${0} ORDER BY FIELD(id, '653247040368672770', ${a})`,
  ]) {
    assert.deepEqual(rows, [{ name: b }, { name: a }]);
  }
  const later = await db.$queryRaw`SELECT name FROM OurUser WHERE id > GREATEST(${a}, 0)`;
  assert.deepEqual(later, [{ name: b }]);
});

await describe('a layout of 53 bits', async () => {
  await it("works with libSQL's default, until it is given a larger ID", async (test) => {
    const { extend, stored } = await open(test, 'sqlite', {});
    const db = extend(narrow);
    const { id } = await db.ourUser.create({ data });
    assert.equal(narrow.layout.decode(id).node, 1);

    const bob = { name: 'Bob', score: 0, bossId: snowflake.nextId() };
    await assert.rejects(db.ourUser.create({ data: bob }), /intMode: 'bigint'/);
    assert.deepEqual(await stored(), [{ name: 'Ada' }]);
  });
});
