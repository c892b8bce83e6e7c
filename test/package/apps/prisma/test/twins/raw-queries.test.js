// Where a serial key in a raw result equals its model's, so must an ID.
import assert from 'node:assert/strict';
import { after, describe, it } from 'node:test';
import { createGenerator } from 'nestjs-snowflake-id/core';
import { withSnowflakeIds } from 'nestjs-snowflake-id/prisma';
import { connect, createTables, fieldsFor } from './databases.js';

const snowflake = await createGenerator({ node: 7 });

// An old serial key, and neighbours that a number could not tell apart.
const OLD = '5';
const [ADA, BOB, POST] = ['653247040368672769', '653247040368672770', '653247040368672771'];

// On SQLite, a serial key is an INTEGER, which Prisma gives as a number.
const SERIAL = { postgresql: 'bigserial', mysql: 'bigint AUTO_INCREMENT', sqlite: 'integer' };

/** Each statement gives one row. */
const SHARED = [
  [`SELECT id, "bossId" FROM "OurUser" WHERE name = 'Ada'`, { id: ADA, bossId: OLD }],
  [`SELECT * FROM "OurPost"`, { id: POST, name: 'First', score: 0, authorId: ADA }],
  [
    `SELECT u.id AS writer, p.id "the post" FROM "OurUser" u JOIN "OurPost" p ON p."authorId" = u.id`,
    { writer: ADA, 'the post': POST },
  ],
  [`SELECT MAX(id) AS latest, COUNT(id) AS users FROM "OurUser"`, { latest: BOB, users: 3n }],
  [`SELECT MAX(id) - MIN(id) AS span FROM "OurUser" WHERE id > 5`, { span: 1n }],
  [`SELECT COALESCE("bossId", id) AS root FROM "OurUser" WHERE name = 'Old'`, { root: OLD }],
  [`SELECT CASE WHEN score = 0 THEN id END AS pick FROM "OurPost"`, { pick: POST }],
  [`SELECT (SELECT MAX(id) FROM "OurPost") AS newest`, { newest: POST }],
  [`SELECT t.* FROM (SELECT "authorId" AS writer FROM "OurPost") t`, { writer: ADA }],
  [
    `WITH RECURSIVE chain (person, depth) AS (
       SELECT id, score FROM "OurUser" WHERE name = 'Bob'
       UNION ALL SELECT u."bossId", depth + 1 FROM "OurUser" u JOIN chain ON u.id = person)
     SELECT person FROM chain WHERE depth = 2`,
    { person: OLD },
  ],
  [`SELECT "A", "B" AS saver FROM "_OurSaved"`, { A: POST, saver: BOB }],
  [`SELECT * FROM our_view WHERE newest > 5 AND chief = 5`, { chief: OLD, newest: ADA, staff: 1n }],
  [`SELECT MAX(id) AS latest FROM archive`, { latest: BOB }],
  [`SELECT ROW_NUMBER() OVER (ORDER BY name) AS id FROM "OurPost"`, { id: 1n }],
  [
    `INSERT INTO "OurProfile" ("userId", name, score) VALUES (${BOB}, 'x', 0) RETURNING "userId" AS made`,
    { made: BOB },
  ],
  [`DELETE FROM "OurProfile" RETURNING *`, { userId: BOB, name: 'x', score: 0 }],
  [
    `SELECT s."bossId", u."bossId" AS ours FROM "SerialUser" s, "OurUser" u WHERE u.name = 'Ada'`,
    { bossId: 7n, ours: OLD },
  ],
  [`SELECT "bossId" FROM archive WHERE id = 1001`, { bossId: 7n }],
  [`SELECT guest, "authorId", "userId" FROM visit`, { guest: OLD, authorId: 1001n, userId: OLD }],
  [`SELECT MAX(id) AS id, MAX(v.guest) AS latest FROM visit v`, { id: 1n, latest: OLD }],
];

const POSTGRESQL = [
  [
    `SELECT array_agg(id ORDER BY id) FILTER (WHERE id > 5) AS people, max(id), count(*) FROM "OurUser"`,
    { people: [ADA, BOB], max: BOB, count: 3n },
  ],
  [`SELECT DISTINCT ON (score) id::int8 AS one FROM "OurPost" OFFSET 0`, { one: POST }],
  [`SELECT foe, blocked[1] AS top FROM "OurUser", unnest(blocked) foe`, { foe: ADA, top: ADA }],
  [
    `WITH moved AS (UPDATE "OurPost" p SET score = 0 FROM "OurUser" u WHERE u.id = p."authorId" RETURNING u.id AS writer)
     SELECT ARRAY[writer, NULL] AS pair FROM moved`,
    { pair: [ADA, null] },
  ],
];

for (const [provider, options] of Object.entries({
  postgresql: {},
  mysql: {},
  sqlite: { intMode: 'bigint' },
})) {
  await describe(`raw SQL on ${provider}`, async () => {
    const database = connect(provider, options);
    const { client, run, quoted } = database;
    const db = withSnowflakeIds(client, snowflake, fieldsFor(provider));
    const read = (sql, ...values) => db.$queryRawUnsafe(quoted(sql), ...values);
    const parameter = provider === 'postgresql' ? '$1' : '?';

    await createTables(database);
    await run(`CREATE VIEW our_view (chief, newest, staff) AS
      SELECT "bossId", MAX(id), COUNT(*) FROM "OurUser" GROUP BY "bossId"`);
    await run('CREATE TABLE archive (id bigint, "bossId" bigint)');
    await run(`INSERT INTO archive VALUES (1001, 7), (${BOB}, NULL)`);
    after(async () => {
      for (const each of ['VIEW our_view', 'TABLE archive', 'TABLE visit'])
        await run(`DROP ${each}`);
      await client.$disconnect();
    });
    await db.serialUser.create({ data: { name: 'Serial', score: 0, bossId: 7n } });
    await db.ourUser.createMany({
      data: [
        { id: OLD, name: 'Old', score: 0 },
        { id: ADA, name: 'Ada', score: 0, bossId: OLD },
        { id: BOB, name: 'Bob', score: 0, bossId: ADA },
      ],
    });
    if (provider === 'postgresql')
      await db.ourUser.update({ where: { id: BOB }, data: { blocked: [ADA] } });
    await db.ourPost.create({
      data: { id: POST, name: 'First', score: 0, authorId: ADA, savedBy: { connect: { id: BOB } } },
    });

    await run(`CREATE TABLE visit (id ${SERIAL[provider]} PRIMARY KEY, guest bigint, "authorId" bigint, "userId" varchar(20),
      FOREIGN KEY (guest) REFERENCES "OurUser" (id), FOREIGN KEY ("authorId") REFERENCES "SerialUser" (id))`);
    await run(`INSERT INTO visit VALUES (1, ${OLD}, 1001, '${OLD}')`);

    for (const [sql, row] of [...SHARED, ...(provider === 'postgresql' ? POSTGRESQL : [])]) {
      await it(sql.replace(/\s+/g, ' '), async () => assert.deepEqual(await read(sql), [row]));
    }

    await it('gives a string from an expression that has no name', async () => {
      const [row] = await read('SELECT COUNT(*), MAX(id), MIN("bossId") FROM "OurUser"');
      assert.deepEqual(Object.values(row), [3n, BOB, OLD]);
    });

    await it('gives strings in a transaction, and after a later extension', async () => {
      const sql = quoted('SELECT id FROM "OurPost"');
      const later = db.$extends({ query: { $allOperations: ({ query, args }) => query(args) } });
      for (const rows of [
        await db.$transaction((tx) => tx.$queryRawUnsafe(sql)),
        (await db.$transaction([db.$queryRawUnsafe(sql)]))[0],
        await later.$queryRawUnsafe(sql),
      ]) {
        assert.deepEqual(rows, [{ id: POST }]);
      }
    });

    await it('takes such a string back, also in an expression', async () => {
      for (const [id, name] of [
        [OLD, 'Old'],
        [ADA, 'Ada'],
      ]) {
        for (const sql of [
          `SELECT name FROM "OurUser" WHERE id = ${parameter}`,
          `SELECT name FROM "OurUser" WHERE COALESCE(id, 0) IN (${parameter})`,
          `SELECT name FROM "OurUser" GROUP BY name HAVING MAX(id) = ${parameter}`,
          `SELECT name FROM (SELECT name, id + 0 AS n FROM "OurUser") t WHERE n = ${parameter}`,
        ]) {
          assert.deepEqual([sql, await read(sql, id)], [sql, [{ name }]]);
        }
      }
    });

    await it('leaves the serial key and the text of a table that has no model', async () => {
      const sql = `SELECT * FROM visit WHERE LOWER("userId") = ${parameter}`;
      const [{ id, guest }] = await read(sql, OLD);
      assert.deepEqual([id, guest], [provider === 'sqlite' ? 1 : 1n, OLD]);
      const having = `SELECT guest FROM visit GROUP BY guest HAVING MAX("userId") = ${parameter}`;
      assert.deepEqual(await read(having, OLD), [{ guest: OLD }]);
    });

    await it('follows a table that it has just changed', async () => {
      for (const [table, key, x] of [
        ['OurUser', 5, OLD],
        ['SerialUser', 1001, 1001n],
      ]) {
        await db.$executeRawUnsafe(
          quoted(`CREATE TABLE draft (x bigint, FOREIGN KEY (x) REFERENCES "${table}" (id))`),
        );
        await run(`INSERT INTO draft VALUES (${key})`);
        const rows = await db.$transaction((tx) => tx.$queryRaw`SELECT x FROM draft`);
        await db.$executeRaw`DROP TABLE draft`;
        assert.deepEqual(rows, [{ x }]);
      }
    });

    if (provider === 'postgresql') {
      await it('refuses JSON in which a view has rounded an ID', async (test) => {
        await run(`CREATE VIEW feeds AS SELECT json_agg(p) AS posts, json_agg(id::text) AS exact,
          json_build_object('bytes', 1e18) AS sizes FROM "OurPost" p`);
        await run('CREATE VIEW front AS SELECT posts AS items FROM feeds');
        test.after(() => run('DROP VIEW front, feeds'));
        for (const sql of ['SELECT items FROM front', 'SELECT posts FROM feeds'])
          await assert.rejects(read(sql), /was rounded/);
        assert.deepEqual(await read('SELECT exact, sizes FROM feeds'), [
          { exact: [POST], sizes: { bytes: 1e18 } },
        ]);
      });

      await it("gives a user's large numbers from a view that also makes JSON", async (test) => {
        await run(`CREATE VIEW hooks AS SELECT to_json(id) AS own, 6e24::float AS mass,
          '{"id": ${BOB}}'::json AS payload FROM "OurPost"`);
        test.after(() => run('DROP VIEW hooks'));
        const rows = await read('SELECT mass, payload FROM hooks');
        assert.deepEqual(rows, [{ mass: 6e24, payload: { id: +BOB } }]);
        await assert.rejects(read('SELECT own FROM hooks'), /was rounded/);
      });

      await it('reads a materialized view while its source is locked', async (test) => {
        await run('CREATE MATERIALIZED VIEW totals AS SELECT COUNT(*) AS n FROM archive');
        test.after(() => run('DROP MATERIALIZED VIEW totals'));
        const rows = await client.$transaction(async (tx) => {
          await tx.$executeRaw`LOCK archive`;
          return read('SELECT n FROM totals');
        });
        assert.deepEqual(rows, [{ n: 2n }]);
      });
    }

    await it('follows a view that it has just changed', async () => {
      for (const [column, x] of [
        ['id', POST],
        ['COUNT(*)', 1n],
      ]) {
        await db.$executeRawUnsafe(
          quoted(`CREATE VIEW passing AS SELECT ${column} AS x FROM "OurPost"`),
        );
        const rows = await db.$transaction((tx) => tx.$queryRaw`SELECT x FROM passing`);
        await db.$executeRaw`DROP VIEW passing`;
        assert.deepEqual(rows, [{ x }]);
      }
    });

    await it('keeps the order of its first statements in a transaction', async () => {
      const fresh = withSnowflakeIds(client, snowflake, fieldsFor(provider));
      const [rows] = await fresh.$transaction((tx) =>
        Promise.all([
          tx.$queryRawUnsafe(quoted('SELECT id, score FROM "OurPost"')),
          tx.$executeRawUnsafe(quoted('UPDATE "OurPost" SET score = 1')),
        ]),
      );
      assert.deepEqual(rows, [{ id: POST, score: 0 }]);
    });

    await it("refuses a rounded ID in Prisma's own junction table", async () => {
      const call = read(`SELECT 1 FROM "_OurSaved" WHERE "B" = ${parameter}`, +BOB);
      await assert.rejects(call, { status: 400 });
      if (provider === 'postgresql')
        await assert.rejects(read('SELECT json_agg("B") FROM "_OurSaved"'), /was rounded/);
    });

    if (provider !== 'sqlite') {
      await it('tells a view from one of the same name in another schema', async (test) => {
        await run('CREATE SCHEMA reports');
        test.after(() => run(`DROP SCHEMA reports ${provider === 'mysql' ? '' : 'CASCADE'}`));
        await run(`CREATE VIEW reports.our_view AS SELECT COUNT(*) AS chief, MAX(id) AS staff
          FROM ${provider === 'mysql' ? 'app' : 'public'}."OurPost"`);
        assert.deepEqual(await read('SELECT * FROM reports.our_view'), [
          { chief: 1n, staff: POST },
        ]);
      });
    }

    if (provider === 'mysql') {
      await it('refuses what may be an ID from a view whose definition is hidden', async (test) => {
        await run("CREATE USER reader@'127.0.0.1'");
        await run("GRANT SELECT ON app.* TO reader@'127.0.0.1'");
        const { client: limited } = connect(provider, { user: 'reader' });
        test.after(() => limited.$disconnect().then(() => run("DROP USER reader@'127.0.0.1'")));
        const reader = withSnowflakeIds(limited, snowflake, fieldsFor(provider));
        await assert.rejects(reader.$queryRaw`SELECT * FROM our_view`, /our_view.*SHOW VIEW/);
        const rows = await reader.$queryRaw`SELECT CAST(newest AS CHAR) AS newest, staff
          FROM our_view WHERE chief = 5`;
        assert.deepEqual(rows, [{ newest: ADA, staff: 1n }]);
      });

      await it('runs nothing between a query and its FOUND_ROWS()', async () => {
        const fresh = withSnowflakeIds(client, snowflake, fieldsFor(provider));
        const found = await fresh.$transaction(async (tx) => {
          await tx.$queryRaw`SELECT SQL_CALC_FOUND_ROWS newest FROM our_view LIMIT 1`;
          return tx.$queryRaw`SELECT FOUND_ROWS() AS n`;
        });
        assert.equal(Number(found[0].n), 3);
      });
    }

    if (provider !== 'sqlite') return;

    await it('compares a string with an ID that a view computes', async () => {
      const fresh = withSnowflakeIds(client, snowflake, fieldsFor(provider));
      const rows = await fresh.$queryRaw`SELECT chief FROM our_view WHERE newest > ${ADA}`;
      assert.deepEqual(rows, [{ chief: ADA }]);
    });

    await it('still finds an ID that meets the text of a table that has no model', async () => {
      const both = `SELECT 1 FROM (SELECT id FROM OurUser UNION ALL SELECT userId FROM visit) WHERE id = ?`;
      assert.equal((await read(both, ADA)).length, 1);
    });

    await it('lets no statement overtake one that waits for a view', async () => {
      const fresh = withSnowflakeIds(client, snowflake, fieldsFor(provider));
      await fresh.$transaction((tx) =>
        Promise.all([
          tx.$executeRaw`DELETE FROM archive WHERE id = ${ADA}`,
          tx.$executeRaw`INSERT INTO archive VALUES (${ADA}, NULL)`,
        ]),
      );
      assert.equal((await read('SELECT 1 FROM archive WHERE id = ?', ADA)).length, 1);
    });

    // A key that was once serial keeps the type INTEGER, which Prisma reads as a number.
    await it('gives a string from an INTEGER key, or refuses to round it', async () => {
      const swapped = withSnowflakeIds(client, snowflake, {
        serialUser: { id: 'generated', bossId: 'reference' },
        serialProfile: { userId: 'reference' },
        serialPost: { authorId: 'reference' },
        serialLike: { userId: 'reference' },
      });
      const ids = () => swapped.$queryRaw`SELECT id FROM SerialUser ORDER BY id`;
      assert.deepEqual(await ids(), [{ id: '1001' }]);
      await swapped.serialUser.create({ data: { id: ADA, name: 'Ada', score: 0 } });
      await assert.rejects(ids(), /rounded.*CAST\(id AS TEXT\)/);
      assert.deepEqual(await swapped.$queryRaw`SELECT MAX(id) AS id FROM SerialUser`, [
        { id: ADA },
      ]);
      const text = swapped.$queryRaw`SELECT CAST(id AS TEXT) AS id FROM SerialUser WHERE name = 'Ada'`;
      assert.deepEqual(await text, [{ id: ADA }]);
    });
  });
}
