import assert from 'node:assert/strict';
import { beforeEach, describe, it } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { makeTypedQueryFactory, type TypedSql } from '@prisma/client/runtime/client';
import { createGenerator, SequenceExhaustedError } from 'nestjs-snowflake-id/core';
import { withSnowflakeIds } from 'nestjs-snowflake-id/prisma';
import {
  Prisma,
  PrismaClient,
  type Like,
  type Profile,
  type User,
} from '../generated/extension/client.js';
import { createAda } from './caller.cjs';
import { adapter, fields, plain } from './client.js';

const snowflake = await createGenerator({ node: 7 });
const db = withSnowflakeIds(plain, snowflake, fields);

await plain.$executeRawUnsafe(`
  CREATE TABLE "User" (id bigint PRIMARY KEY, name text UNIQUE NOT NULL, karma bigint NOT NULL,
    ticket bigint, data jsonb, blocked bigint[], "bossId" bigint REFERENCES "User");
  CREATE TABLE "Profile" ("userId" bigint PRIMARY KEY REFERENCES "User", bio text NOT NULL);
  CREATE TABLE "Topic" (id serial PRIMARY KEY);
  CREATE TABLE posts (post_id bigint PRIMARY KEY, title text UNIQUE NOT NULL,
    "authorId" bigint NOT NULL REFERENCES "User", "topicId" int REFERENCES "Topic");
  CREATE TABLE "Like" ("userId" bigint REFERENCES "User", "postId" bigint REFERENCES posts,
    PRIMARY KEY ("userId", "postId"))`);

// Neighbours, which a number could not tell apart.
const ADA = '653247040368672769';
const BOB = '653247040368672770';
const POST = '653247040368672771';
const ada = { where: { id: ADA } };
const post = { where: { id: POST } };

beforeEach(async () => {
  await plain.$executeRaw`TRUNCATE "User", "Topic" CASCADE`;
  await db.user.createMany({
    data: [
      { id: ADA, name: 'Ada' },
      { id: BOB, name: 'Bob', bossId: ADA, blocked: [ADA] },
    ],
  });
  await db.blogPost.create({
    data: { id: POST, title: 'First', authorId: ADA, likes: { create: { userId: BOB } } },
  });
});

/** Holds for the value, and for its type: `actual` does not compile if it may be a bigint or `any`. */
function same<T>(expected: T, actual: 0 extends 1 & T ? never : NoInfer<T> | null): void {
  assert.deepEqual(actual, expected);
}

/** The names and titles of the rows that got their ID from the generator, in the order of the IDs. */
async function filled(): Promise<string> {
  const rows = await plain.$queryRaw<{ id: bigint; name: string }[]>`
    SELECT * FROM (SELECT id, name FROM "User" UNION ALL SELECT post_id, title FROM posts) AS rows
    WHERE id > ${BigInt(POST)} ORDER BY id`;
  for (const { id } of rows) assert.equal(snowflake.layout.decode(id).node, 7);
  return rows.map(({ name }) => name).join('');
}

await describe('a new row', async () => {
  await it('gets its ID in create, createMany, createManyAndReturn and upsert', async () => {
    await db.user.create({ data: { name: 'a' } });
    await db.user.createMany({ data: [{ name: 'b' }, { name: 'c', id: Prisma.skip }] });
    await db.user.createManyAndReturn({ data: { name: 'd' } });
    const upsert = { where: { name: 'e' }, create: { name: 'e' }, update: { karma: 1 } };
    const { id } = await db.user.upsert(upsert);

    assert.equal((await db.user.upsert(upsert)).id, id);
    assert.equal(await filled(), 'abcde');
  });

  await it('gets its ID in each nested write, parents first', async () => {
    await db.user.create({
      data: {
        name: 'a',
        boss: { create: { name: 'b', posts: { create: [{ title: 'c' }] } } },
        posts: {
          createMany: { data: [{ title: 'd' }, { title: 'e' }] },
          connectOrCreate: { where: { title: 'f' }, create: { title: 'f' } },
        },
      },
    });
    assert.equal(await filled(), 'abcdef');
  });

  await it('gets its ID beneath each kind of update', async () => {
    const posts = (title: string) => ({ posts: { create: { title } } });
    const update = (data: Prisma.UserUpdateInput) => db.user.update({ where: { id: BOB }, data });
    await update(posts('a'));
    await update({ boss: { update: posts('b') } });
    await update({ boss: { update: { data: posts('c') } } });
    await update({ boss: { update: { where: { name: 'Ada' }, data: posts('d') } } });
    await update({ boss: { upsert: { create: { name: 'unused' }, update: posts('e') } } });
    await update({
      staff: { upsert: [{ where: { name: 'f' }, create: { name: 'f' }, update: {} }] },
    });
    await db.user.upsert({ ...ada, create: { name: 'unused' }, update: posts('g') });
    await db.topic.create({ data: { posts: { create: { title: 'h', authorId: ADA } } } });
    assert.equal(await filled(), 'abcdefgh');
  });

  await it('never gets one in a foreign key, even if that is its primary key', async () => {
    const user = await db.user.create({
      data: { name: 'a', profile: { create: { bio: '' } } },
      include: { profile: true },
    });
    assert.deepEqual([user.bossId, user.profile?.userId], [null, user.id]);

    const profile = await db.profile.create({ data: { bio: '', user: { connect: { id: ADA } } } });
    same(ADA, profile.userId);
  });

  await it('gets it from the generator that its field names', async () => {
    const posts = await createGenerator({ node: 8 });
    const mixed = withSnowflakeIds(plain, snowflake, {
      ...fields,
      blogPost: { id: posts, authorId: 'reference' },
    });
    const { id, authorId } = await mixed.blogPost.create({
      data: { title: 'a', author: { create: { name: 'b' } } },
    });
    assert.deepEqual(
      [posts.layout.decode(id).node, snowflake.layout.decode(authorId).node],
      [8, 7],
    );
  });

  await it('is a 503 when no ID can be issued, while reads go on', async () => {
    const closed = await createGenerator({ node: 9 });
    await closed.close();
    const stopped = withSnowflakeIds(plain, closed, fields);
    await assert.rejects(stopped.user.create({ data: { name: 'a' } }), { status: 503 });
    assert.equal(await stopped.user.count(), 2);
  });

  await it("leaves the caller's objects alone, so one can be used twice", async () => {
    const posts = { create: { title: 'a' } };
    const args = { data: { name: 'b', bossId: ADA, posts } };
    const before = structuredClone(args);
    await db.user.create(args);
    assert.deepEqual(args, before);

    await db.user.update({ where: { name: 'b' }, data: { name: 'c', posts: { deleteMany: {} } } });
    await db.user.create(args);
    assert.equal(await filled(), 'cba');
  });
});

await describe('an ID comes out as a string', async () => {
  await it('in plain rows, with nulls and lists, and other BigInt fields unchanged', async () => {
    const bob = await db.user.findUniqueOrThrow({ where: { id: BOB }, omit: { data: true } });
    assert.deepEqual(structuredClone(bob), bob);
    same(BOB, bob.id);
    same(ADA, bob.bossId);
    same([ADA], bob.blocked);
    same(0n, bob.karma);
    const { bossId } = await db.user.findUniqueOrThrow(ada);
    // @ts-expect-error
    bossId satisfies string;
    assert.equal(bossId, null);
  });

  await it('in include and select, at any depth', async () => {
    const found = await db.blogPost.findUniqueOrThrow({
      ...post,
      include: {
        likes: { select: { postId: true, user: { select: { id: true } } } },
        _count: true,
      },
    });
    same([{ postId: POST, user: { id: BOB } }], found.likes);
    same({ likes: 1 }, found._count);
  });

  await it('in fluent relations', async () => {
    same([{ userId: BOB, postId: POST }], await db.blogPost.findUnique(post).likes());
    const staff = db.blogPost.findUnique(post).author().staff();
    same(ADA, (await staff)![0].bossId);
  });

  await it('from update, updateManyAndReturn and delete', async () => {
    const change = { ...post, data: { authorId: BOB }, select: { authorId: true } } as const;
    same({ authorId: BOB }, await db.blogPost.update(change));
    same([{ authorId: BOB }], await db.blogPost.updateManyAndReturn(change));
    const where = { userId_postId: { userId: BOB, postId: POST } };
    same({ userId: BOB, postId: POST }, await db.like.delete({ where }));
  });

  await it('from aggregate and groupBy, where a count stays a number', async () => {
    const id = { id: true } as const;
    const totals = await db.user.aggregate({ _min: id, _max: id, _count: id });
    same(ADA, totals._min.id);
    same(BOB, totals._max.id);
    same(2, totals._count.id);
    same(2, (await db.user.count({ select: id })).id);

    const [group] = await db.blogPost.groupBy({
      by: ['authorId'],
      _max: id,
      having: { id: { _max: { equals: POST }, _count: { gt: 0 } } },
    });
    same(ADA, group.authorId);
    same(POST, group._max.id);
  });

  await it('from a raw query, also if its declared type says bigint', async () => {
    const [bob] = await db.$queryRaw<User[]>`SELECT * FROM "User" WHERE id = ${BOB}`;
    same(BOB, bob.id);
    same(ADA, bob.bossId);
    same([ADA], bob.blocked);
    same(0n, bob.karma);

    type Totals = [{ post_id: bigint; author_id: bigint; count: bigint }];
    const sql = 'SELECT post_id, "authorId" AS author_id, count(*) FROM posts GROUP BY 1';
    const [totals] = await db.$transaction((tx) => tx.$queryRawUnsafe<Totals>(sql));
    same(POST, totals.post_id);
    same(ADA, totals.author_id);
    same(1n, totals.count);
  });

  await it('from a raw query, by the model that its type is', async () => {
    const mixed = withSnowflakeIds(plain, snowflake, { profile: { userId: 'reference' } });
    await db.profile.create({ data: { userId: ADA, bio: '' } });
    const [profile] = await mixed.$queryRaw<Profile[]>`SELECT * FROM "Profile"`;
    const [like] = await mixed.$queryRaw<Like[]>`SELECT * FROM "Like"`;
    same(ADA, profile.userId);
    same(BigInt(BOB), like.userId);
  });

  await it('from a raw query that is generic, or that casts to text', async () => {
    const read = <T>(sql: Prisma.Sql): Promise<T[]> => db.$queryRaw<T[]>(sql);
    const [user] = await read<{ id: string }>(Prisma.sql`SELECT min(id) AS id FROM "User"`);
    same(ADA, user.id);
    const untyped = <T>(json: string): Promise<T[]> => db.$queryRawUnsafe<T[]>(JSON.parse(json));
    same([{ one: 1 }], await untyped<{ one: number }>('"SELECT 1 AS one"'));
    const rows: { id: string }[] = await db.$queryRaw`
      SELECT id::text FROM "User" WHERE id = ${BigInt(ADA)}`;
    same([{ id: ADA }], rows);
  });

  await it('but not from TypedSQL, whose generated types say bigint', async () => {
    const query = makeTypedQueryFactory('SELECT min(id) AS id FROM "User"')();
    const [user] = await db.$queryRawTyped(query as TypedSql<[], { id: bigint }>);
    same(BigInt(ADA), user.id);
  });
});

await describe('a raw query', async () => {
  await it('is refused if it compares an ID with a rounded number', async () => {
    for (const call of [
      () => db.$executeRaw`DELETE FROM posts WHERE post_id = ${+POST}`,
      () => db.$queryRaw`SELECT 1 FROM "User" WHERE id IN (${Prisma.join([1, +ADA])})`,
      () => db.$queryRaw`SELECT 1 FROM "User" JOIN unnest(${[+ADA]}::bigint[]) n ON id = n`,
      () => db.$executeRawUnsafe('DELETE FROM "Like" WHERE "userId" = $1', +BOB),
      () => db.$transaction([db.$queryRawUnsafe('SELECT 1 FROM "User" WHERE id > $1', +ADA)]),
      () => db.$transaction((tx) => tx.$executeRaw`DELETE FROM "User" WHERE id = ${+BOB}`),
    ]) {
      await assert.rejects(call(), { status: 400 });
    }
    assert.equal(await db.$executeRaw`DELETE FROM "User" WHERE karma = ${2 ** 60}`, 0);
  });

  await it('is refused if its JSON has rounded an ID', async () => {
    await assert.rejects(db.$queryRaw`SELECT json_agg(p) FROM posts p`, /post_id .* was rounded/);
    await assert.rejects(db.$queryRaw`SELECT to_json(id) FROM "User"`, /was rounded/);
    const renamed = db.$queryRaw`SELECT json_agg(t) FROM (SELECT post_id AS key FROM posts) t`;
    await assert.rejects(renamed, /was rounded/);
    const exact = await db.$queryRaw`SELECT json_agg(post_id::text) AS ids FROM posts`;
    assert.deepEqual(exact, [{ ids: [POST] }]);
  });

  await it('is rolled back with its batch', async () => {
    const batch = [db.$executeRaw`DELETE FROM "Like"`, db.$queryRaw`SELECT 1 / 0`];
    await assert.rejects(db.$transaction(batch), /division by zero/);
    assert.equal(await db.like.count(), 1);
  });
});

await describe('a string goes in', async () => {
  const names = async (where: Prisma.Args<typeof db.user, 'findMany'>['where']) =>
    (await db.user.findMany({ where: where!, orderBy: { id: 'asc' } }))
      .map(({ name }) => name)
      .join();

  await it('in filters, beside a bigint', async () => {
    assert.equal(await names({ id: { in: [BOB, 1n] } }), 'Bob');
    assert.equal(await names({ OR: [{ id: { not: { gt: ADA } } }] }), 'Ada');
    assert.equal(await names({ posts: { some: { likes: { some: { userId: BOB } } } } }), 'Ada');
    assert.equal(await names({ blocked: { has: ADA } }), 'Bob');
    assert.equal(await names({ bossId: null }), 'Ada');
    assert.equal(await names({ id: { gt: db.user.fields.bossId } }), 'Bob');
  });

  await it('as a range of time, with or without an end', async () => {
    const { layout } = snowflake;
    const from = new Date('2026-06-01');
    await db.user.create({ data: { name: 'New', id: layout.range(from).gte } });
    assert.equal(await names({ id: layout.range(from) }), 'New');
    assert.equal(await names({ id: layout.range(null, from) }), 'Ada,Bob');
  });

  await it('in a cursor', async () => {
    const page = await db.user.findMany({ cursor: { id: ADA }, skip: 1, orderBy: { id: 'asc' } });
    same(BOB, page[0].id);
  });

  await it('in look-ups that Prisma joins into one query', async () => {
    const users = await Promise.all(
      [BOB, '1', ADA, BOB].map((id) => db.user.findUnique({ where: { id } })),
    );
    assert.deepEqual(
      users.map((user) => user?.id),
      [BOB, undefined, ADA, BOB],
    );
  });

  await it('in a BigInt field that holds no ID, as its type says', async () => {
    await db.user.update({ ...ada, data: { karma: `-${POST}` } });
    assert.equal(await names({ karma: { in: [`-${POST}`] } }), 'Ada');
    const partial = withSnowflakeIds(plain, snowflake, {});
    const users = await Promise.all(
      [BOB, ADA].map((id) => partial.user.findUnique({ where: { id } })),
    );
    assert.deepEqual(
      users.map((user) => user?.name),
      ['Bob', 'Ada'],
    );
  });

  await it('but is refused with a 400, wherever it stands, if it is no ID', async () => {
    const id = '12x';
    const user = (data: Prisma.Args<typeof db.user, 'update'>['data']) =>
      db.user.update({ ...ada, data });
    const calls = [
      db.user.findMany({ where: { NOT: [{ boss: { is: { id: { notIn: [ADA, id] } } } }] } }),
      db.user.findMany({ cursor: { id } }),
      db.user.findMany({ include: { posts: { where: { id } } } }),
      db.user.findMany({ select: { _count: { select: { posts: { where: { id } } } } } }),
      db.user.findUnique(ada).posts({ where: { id } }),
      db.user.groupBy({ by: 'id', having: { id } }),
      db.user.count({ where: { id } }),
      db.like.delete({ where: { userId_postId: { userId: BOB, postId: id } } }),
      db.user.createMany({ data: [{ name: 'a', id }] }),
      db.user.updateMany({ data: { bossId: { set: id } } }),
      user({ blocked: { push: id } }),
      user({ posts: { connect: [{ id }] } }),
      user({ posts: { set: { id } } }),
      user({ posts: { delete: { id } } }),
      user({ posts: { deleteMany: { id } } }),
      user({ staff: { disconnect: { id } } }),
      user({ posts: { connectOrCreate: { where: { id }, create: { title: 'a' } } } }),
      user({ likes: { updateMany: { where: {}, data: { postId: id } } } }),
      user({ posts: { update: { where: { id }, data: {} } } }),
    ];
    for (const call of calls) {
      await assert.rejects(call, { status: 400, message: /^\w+\.\w+: "12x" is not a valid ID: / });
    }
    await assert.rejects(db.user.findUnique({ where: { id: Number(ADA) } }), /been rounded/);
    await assert.rejects(db.user.findUnique({ where: { id: '9'.repeat(19) } }), /too large/);
  });
});

await it('does not enter a JSON column, even one named data that looks like a row', async () => {
  const data = { id: '12x', bossId: '1', posts: { create: {} }, kind: 'event' };
  const bob = { where: { id: BOB } };
  assert.deepEqual((await db.user.create({ data: { name: 'a', data } })).data, data);
  assert.equal(await db.user.count({ where: { data: { equals: data } } }), 1);
  for (const json of [data, { id: '12x' }]) {
    await db.user.update({ ...bob, data: { boss: { update: { data: json } } } });
    assert.deepEqual((await db.user.findUniqueOrThrow(ada)).data, json);
  }
});

await it('checks the IDs of a nested update that could also be the value of that column', async () => {
  const update = (bossId: string | number) =>
    db.user.update({ where: { id: BOB }, data: { boss: { update: { data: { bossId } } } } });
  await assert.rejects(update(Number(BOB)), { status: 400, message: /been rounded/ });
  await assert.rejects(update('-5'), { status: 400, message: /negative/ });
  await update(BOB);
  same(BOB, (await db.user.findUniqueOrThrow(ada)).bossId);
});

await it('keeps a null that is given for a generated field', async () => {
  const db = withSnowflakeIds(plain, snowflake, {
    ...fields,
    user: { ...fields.user, ticket: 'generated' },
  });
  assert.equal((await db.user.create({ data: { name: 'a', ticket: null } })).ticket, null);
  assert.match((await db.user.create({ data: { name: 'b' } })).ticket!, /^\d{17,}$/);
});

await describe('create', async () => {
  await it('takes no ID until it is awaited, and runs once', async () => {
    await db.user.findMany();
    const { issued } = snowflake.metrics();
    const data = { name: 'a' };
    const later = db.user.create({ data });
    await setTimeout(1);
    assert.equal(snowflake.metrics().issued, issued);
    assert.deepEqual(await later, await later);
    assert.deepEqual([await filled(), data], ['a', { name: 'a' }]);
  });

  await it('follows a relation of the new row', async () => {
    await db.user.findMany();
    same(ADA, (await db.user.create({ data: { name: 'a', bossId: ADA } }).boss())!.id);
    assert.equal(await filled(), 'a');
  });

  await it("shows the caller's line in an error, as Prisma does", async () => {
    await db.user.findMany();
    for (const client of [plain, db]) await assert.rejects(createAda(client), /caller\.cjs:\d+/);
  });
});

await describe('findMany', async () => {
  await it("leaves the caller's objects alone, even instances of a class", async () => {
    class Filter {
      id = { in: [ADA] };
    }
    for (const where of [new Filter(), { id: { in: [ADA] } }]) {
      assert.equal((await db.user.findMany({ where })).length, 1);
      assert.deepEqual(where.id, { in: [ADA] });
    }
  });

  await it('runs only when it is awaited, and inside the batch that takes it', async () => {
    await db.user.findMany();
    const later = db.user.findMany({ where: { name: 'a' } });
    const [{ id }, found] = await db.$transaction([db.user.create({ data: { name: 'a' } }), later]);
    assert.deepEqual(
      found.map((user) => user.id),
      [id],
    );
  });
});

await describe('a later query extension', async () => {
  type Call = { args: { data?: object }; query: (args: never) => Promise<{ id?: unknown }> };
  const seen: unknown[] = [];
  async function addPost({ args, query }: Call) {
    const data = { ...args.data, posts: { create: { title: 'b' } } };
    const user = await query({ data } as never);
    seen.push(user.id);
    return user;
  }

  for (const [where, extended] of Object.entries({
    'one call': db.$extends({ query: { user: { create: addPost } } }),
    'every call': db.$extends({ query: { $allOperations: (call) => addPost(call as Call) } }),
    'one call, as a function': db.$extends((client) =>
      client.$extends({ query: { user: { create: addPost } } }),
    ),
  })) {
    await it(`on ${where} gets strings, and its new rows get IDs`, async () => {
      const { id } = await (extended as typeof db).user.create({ data: { name: 'a' } });
      assert.equal(seen.pop(), id);
      assert.equal(await filled(), 'ab');
    });
  }

  await it('can wrap its query in a transaction, and its $parent goes round it', async () => {
    const hidden = db.$extends({
      query: {
        user: {
          async findFirst({ args, query }) {
            const hide = db.user.updateMany({ data: { karma: 1 } });
            return (await db.$transaction([hide, query({ ...args, where: { karma: 0 } })]))[1];
          },
        },
      },
    });
    assert.equal(await hidden.user.findFirst(), null);
    const { $parent } = hidden as unknown as { $parent: typeof db };
    same(ADA, (await $parent.user.findFirst(ada))!.id);
  });
});

await describe('a transaction', async () => {
  // Its first call has to wait for an ID, so the calls of a batch reach Prisma out of order.
  const slow = {
    nextId: () => snowflake.nextId(),
    nextBigInt: () => snowflake.nextBigInt(),
    nextIdAsync: () => snowflake.nextIdAsync(),
    status: () => snowflake.status(),
    nextIds(): never {
      throw new SequenceExhaustedError('The tick is used up.');
    },
    nextIdsAsync: (count: number) => setTimeout(20).then(() => snowflake.nextIds(count)),
  };

  for (const [when, generator] of Object.entries({ 'at once': snowflake, 'after a wait': slow })) {
    const db = withSnowflakeIds(plain, generator, fields);
    const create = (name: string) => db.user.create({ data: { name } });

    await it(`in a batch keeps its order, with IDs that come ${when}`, async () => {
      const [created, found] = await db.$transaction([
        create('a'),
        db.user.findUniqueOrThrow({ where: { name: 'a' } }),
      ]);
      same<string>(created.id, found.id);
      assert.equal(await filled(), 'a');
    });

    await it(`in a batch is all or nothing, with IDs that come ${when}`, async () => {
      const unlike = () => db.like.deleteMany();
      await assert.rejects(db.$transaction([unlike(), create('a'), create('Ada')]), /Unique/);
      const bad = db.user.delete({ where: { id: '12x' } });
      await assert.rejects(db.$transaction([unlike(), create('b'), bad]), { status: 400 });
      await create('c');
      assert.deepEqual([await filled(), await db.like.count()], ['c', 1]);
    });

    await it(`in a callback commits or rolls back, with IDs that come ${when}`, async () => {
      const publish = (name: string, title: string) =>
        db.$transaction(async (tx) => {
          const { id } = await tx.user.create({ data: { name } });
          await tx.blogPost.create({ data: { title, authorId: id } });
        });
      await publish('a', 'b');
      await assert.rejects(publish('c', 'First'), /Unique/);
      assert.equal(await filled(), 'ab');
    });
  }
});

await it('keeps a global omit, and works between other extensions', async () => {
  const base = new PrismaClient({ adapter, omit: { user: { karma: true } } }).$extends({
    result: { user: { initial: { needs: { name: true }, compute: ({ name }) => name[0] } } },
  });
  const extended = withSnowflakeIds(base, snowflake, fields).$extends({
    result: { user: { digits: { needs: { id: true }, compute: ({ id }) => id.length } } },
  });
  const user = await extended.user.findUniqueOrThrow(ada);
  same(
    { id: ADA, initial: 'A', digits: 18 },
    { id: user.id, initial: user.initial, digits: user.digits },
  );
  // @ts-expect-error
  assert.equal(user.karma, undefined);
  await base.$disconnect();
});

await it('keeps the compile errors of Prisma', async () => {
  // @ts-expect-error
  await assert.rejects(db.user.findMany({ where: { nmae: 'Ada' } }), /Unknown argument/);
  // @ts-expect-error
  await assert.rejects(db.user.findUnique({ where: { bossId: ADA } }), /needs at least one/);
  // @ts-expect-error
  await assert.rejects(db.profile.create({ data: { bio: '' } }), /is missing/);
});

await plain.$disconnect();
