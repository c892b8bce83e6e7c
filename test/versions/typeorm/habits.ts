// Code that was written for a serial key, and that must touch the row that it means, or throw.
import { afterAll, beforeAll, beforeEach, describe, expect, it } from '@jest/globals';
import { describeColumnTypes } from './column-types.js';
import { describeFastPath } from './fast-path.js';
import { itReportsUpsertedKeys } from './upsert-keys.js';

const HEX = {
  to: (id) => (typeof id === 'string' ? BigInt(id).toString(16) : id),
  from: (text) => String(BigInt(`0x${text}`)),
};

export function describeHabits(orm, open, type) {
  it('synchronize does not drop the keys of a table that has rows', async () => {
    const before = orm.entity('Legacy', { id: orm.PrimaryGeneratedColumn(), n: orm.Column('int') });
    const old = await open([before]);
    const entities = [
      orm.entity('Legacy', { id: orm.SnowflakePrimaryColumn(), n: orm.Column('int') }),
    ];
    const swap = () =>
      new orm.DataSource({ ...old.options, entities, dropSchema: false }).initialize();
    try {
      await old.query('INSERT INTO legacy VALUES (5, 0), (9, 0)');
      await expect(swap()).rejects.toThrow('would drop legacy.id');
      expect(await old.query('SELECT id FROM legacy ORDER BY id')).toEqual([{ id: 5 }, { id: 9 }]);
      await old.query('DELETE FROM legacy');
      await (await swap()).destroy();
    } finally {
      await old.destroy();
    }
  });

  it('generates no migration that drops IDs, even from an empty table', async () => {
    const legacy = (id, more) => orm.entity('Legacy', { id, n: orm.Column('int'), ...more });
    const old = await open([legacy(orm.PrimaryGeneratedColumn(), { bossId: orm.Column('int') })]);
    async function generate(entity) {
      const options = { ...old.options, entities: [entity], dropSchema: false, synchronize: false };
      const dataSource = await new orm.DataSource(options).initialize();
      // This is the call that `migration:generate` makes.
      const planning = dataSource.driver.createSchemaBuilder().log();
      return (await planning.finally(() => dataSource.destroy())).upQueries;
    }
    try {
      await expect(
        generate(legacy(orm.SnowflakePrimaryColumn(), { bossId: orm.SnowflakeColumn() })),
      ).rejects.toThrow(/would drop legacy\.id, legacy\.bossId .* by hand/);
      const added = legacy(orm.PrimaryGeneratedColumn(), {
        bossId: orm.Column('int'),
        ownerId: orm.SnowflakeColumn(),
      });
      expect(await generate(added)).toMatchObject([{ query: expect.stringContaining(' ADD ') }]);
    } finally {
      await old.destroy();
    }
  });

  itReportsUpsertedKeys(orm, open, type);
  describeFastPath(orm, open, type);
  if (type !== 'postgres') describeColumnTypes(orm, open);

  describe('old habits', () => {
    let dataSource, users, codes, posts, tickets, links, labels, reports, a, b, c;
    const inserted = [];

    beforeAll(async () => {
      const { entity, Column, SnowflakeColumn, SnowflakeId, SnowflakePrimaryColumn } = orm;
      const name = () => Column('varchar', { unique: true });
      const note = () => Column('varchar', { default: 'none' });
      const User = entity('User', { id: SnowflakePrimaryColumn(), name: name(), note: note() });
      const entities = [
        User,
        entity('Code', { id: SnowflakePrimaryColumn({ type: 'varchar' }), name: name() }),
        entity('Post', {
          id: SnowflakePrimaryColumn(),
          editorId: SnowflakeColumn({ nullable: true }),
          ownerId: SnowflakeColumn({ type: 'decimal', precision: 19, nullable: true }),
          author: orm.ManyToOne(() => User, {
            createForeignKeyConstraints: false,
            cascade: ['insert'],
          }),
          weight: Column('double precision', { default: 0 }),
          userData: Column('json', { nullable: true }),
        }),
        entity('Ticket', {
          serial: orm.PrimaryGeneratedColumn(),
          number: [SnowflakeId(), SnowflakeColumn()],
          name: name(),
        }),
        entity('Link', {
          id: SnowflakePrimaryColumn({ type: 'varchar', length: 16, transformer: HEX }),
          name: name(),
        }),
        entity('Label', { id: SnowflakePrimaryColumn(), ownerId: Column('varchar') }),
        entity('Report', {
          serial: orm.PrimaryGeneratedColumn(),
          posts: orm.VirtualColumn({
            type: 'json',
            query: () =>
              `SELECT ${type === 'postgres' ? 'json_agg' : 'JSON_ARRAYAGG'}(id) FROM post`,
          }),
        }),
      ];
      const list = type === 'postgres' ? 'json_agg' : 'JSON_ARRAYAGG';
      const views = Object.entries({
        rounded_posts: (source) =>
          source.createQueryBuilder().select(`${list}(p.id)`, 'list').from('Post', 'p'),
        exact_posts: `SELECT ${list}(CONCAT(id)) AS list FROM post`,
      }).map(([name, expression]) => {
        class View {}
        orm.ViewColumn()(View.prototype, 'list');
        orm.ViewEntity({ name, expression })(View);
        return View;
      });
      if (type !== 'postgres') {
        class Keys {}
        for (const name of ['id', 'computed', 'digits', 'name'])
          orm.ViewColumn()(Keys.prototype, name);
        const expression = 'SELECT id, id + 0 AS computed, CONCAT(id) AS digits, name FROM user';
        orm.ViewEntity({ name: 'user_keys', expression })(Keys);
        views.push(Keys);
      }
      dataSource = await open([...entities, ...views]);
      dataSource.subscribers.push({ afterInsert: ({ entity }) => void inserted.push(entity.id) });
      [users, codes, posts, tickets, links, labels, reports] = entities.map((each) =>
        dataSource.getRepository(each),
      );
    });
    afterAll(() => dataSource?.destroy());

    beforeEach(async () => {
      for (const each of [posts, users, codes, tickets, links, labels]) {
        await each.createQueryBuilder().delete().execute();
      }
      [a, b, c] = await users.save([{ name: 'a' }, { name: 'b' }, { name: 'c' }]);
      inserted.length = 0;
    });

    const all = (repository) => repository.find({ order: { id: 'ASC' } });
    const insert = (repository, rows) => repository.createQueryBuilder().insert().values(rows);
    const refuses = (call, cause) => expect((async () => call())()).rejects.toThrow(cause);

    it('refuses a number that may have been rounded', async () => {
      const post = await posts.save({ editorId: a.id, author: a });
      const id = +b.id;
      const mark = type === 'postgres' ? '$1' : '?';
      for (const call of [
        () => users.findOneBy({ id }),
        () => users.findBy({ id: orm.Not(orm.In([a.id, id])) }),
        () => users.delete(id),
        () => users.delete({ id: orm.Or(orm.Equal(a.id), orm.Equal(id)) }),
        () => users.save({ id, note: 'changed' }),
        () => posts.update(post.id, { editorId: id }),
        () => posts.update(post.id, { author: { id } }),
        () => posts.save({ id: post.id, editorId: id }),
        () => posts.save({ author: { id } }),
        () => posts.findBy({ author: orm.Equal(id) }),
        () => users.createQueryBuilder('u').where('u.id = :id', { id }).getOne(),
        () => users.createQueryBuilder('u').where(':id = u.id', { id }).getOne(),
        () => users.createQueryBuilder('u').where(':id IN (u.id)', { id }).getOne(),
        ...[
          'DELETE FROM post WHERE id IN (1, ?)',
          'INSERT INTO post (weight, id) VALUES (1, 7), (ABS(-1), ?)',
          'UPDATE post SET weight = CASE id WHEN ? THEN 1 ELSE 0 END',
          'DELETE FROM post WHERE id = COALESCE(?, id)',
          'DELETE FROM post WHERE (id, weight) IN ((?, 0))',
        ].map((sql) => () => posts.query(sql.replace('?', mark), [+post.id])),
      ]) {
        await refuses(call, /rounded by \+id/);
      }
      await refuses(() => users.maximum('id'), /maximum\(\) .* rounded.* MAX\(\)/);
      expect(await all(users)).toEqual([a, b, c]);
      expect(await posts.find({ relations: { author: true } })).toEqual([post]);
    });

    it('leaves a large number alone in a column that holds no ID', async () => {
      const { id } = await posts.save({ weight: 2 ** 60 });
      expect(await posts.countBy({ id, weight: 2 ** 60 })).toBe(1);
      const update = posts.createQueryBuilder().update().where({ id });
      await update
        .set({ weight: () => 'COALESCE(:mass, weight)' })
        .setParameter('mass', 6e24)
        .execute();
      expect(await posts.countBy({ weight: 6e24 })).toBe(1);
    });

    if (type !== 'postgres') {
      it('leaves the parameters of a row or an expression as they are, for a table with no entity', async () => {
        for (const { table, column, form } of [
          { table: 'numbers', column: 'bigint', form: BigInt },
          { table: 'texts', column: 'text', form: String },
        ]) {
          await users.query(`CREATE TABLE ${table} (id ${column}) SELECT id FROM user`);
          const sql = `SELECT id FROM ${table} WHERE (id, 1) IN ((?, 1), (?, 1)) AND 'user' != '' ORDER BY id`;
          const rows = await users.query(sql, [form(a.id), form(b.id)]);
          expect(rows).toEqual([{ id: a.id }, { id: b.id }]);
          const later = `SELECT id FROM ${table} GROUP BY id HAVING MAX(id) > ?`;
          expect(await users.query(later, [form(b.id)])).toEqual([{ id: c.id }]);
        }
      });

      it.each([String, BigInt])(
        'tells neighbours apart in FIELD() and in rows, as %p',
        async (form) => {
          await codes.insert([a, b, c].map(({ id, name }) => ({ id, name })));
          const ids = [c, a, b].map(({ id }) => form(id));
          const given = Object.freeze(ids.slice(1));
          for (const repository of [users, codes]) {
            const query = () => repository.createQueryBuilder('r').setParameters({ ids });
            const sorted = await query().orderBy('FIELD(r.id, :...ids)').getMany();
            expect(sorted.map(({ name }) => name)).toEqual(['c', 'a', 'b']);
            const sql = `SELECT name FROM ${repository.metadata.tableName} WHERE (id, 1) IN ((?, 1), (?, 1)) ORDER BY name`;
            expect(await repository.query(sql, given)).toEqual([{ name: 'a' }, { name: 'b' }]);
          }
        },
      );

      it.each([String, BigInt])('tells neighbours apart in an expression, as %p', async (form) => {
        await codes.insert([a, b, c].map(({ id, name }) => ({ id, name })));
        const names = async (repository, clause) => {
          const sql = `SELECT r.name FROM ${repository.metadata.tableName} r ${clause} ORDER BY r.name`;
          const values = clause.match(/\?/g).map(() => form(b.id));
          return `${clause}: ${(await repository.query(sql, values)).map(({ name }) => name).join('')}`;
        };
        for (const [clause, expected, ...others] of [
          ['WHERE (? IS NULL OR r.id = COALESCE(?, r.id))', 'b', codes],
          ["WHERE CASE id WHEN 1 THEN 'x' WHEN ? THEN 'y' END = 'y'", 'b', codes],
          ['WHERE IFNULL(id, id) > ?', 'c', codes],
          ['WHERE LEAST(id, ?) = id', 'ab', codes],
          ['GROUP BY r.name HAVING MAX(id) BETWEEN ? AND ?', 'b', codes],
          ["WHERE id = IF(name != '', ?, id)", 'b', codes],
          ['WHERE ? IN (id, id)', 'b', codes],
          ['WHERE id IN (SELECT id FROM label UNION SELECT ?)', 'b'],
          ['WHERE id = ? + 1', 'c'],
          ['JOIN (SELECT CAST(? AS SIGNED) AS hidden) h WHERE id > h.hidden', 'c'],
          ['JOIN (SELECT ? AS hidden) h WHERE id > h.hidden', 'c', codes],
          ['JOIN (SELECT 0 AS id UNION ALL SELECT ?) h USING (id)', 'b'],
          ['WHERE CAST(id AS SIGNED) > ?', 'c', codes],
          ['WHERE CAST(id AS CHAR) = ?', 'b', codes],
          ['WHERE ? BETWEEN ? AND id', 'bc', codes],
          ['WHERE (SELECT MAX(u.id) FROM user u WHERE u.name < r.name) = ?', 'c'],
        ]) {
          for (const repository of [users, ...others]) {
            expect(await names(repository, clause)).toBe(`${clause}: ${expected}`);
          }
        }
      });

      it('computes with an ID and a short string exactly', async () => {
        const sql = 'SELECT name FROM user WHERE id % ? = ? AND id - ? < ?';
        const values = ['1000', String(BigInt(b.id) % 1000n), '1', b.id];
        expect(await users.query(sql, values)).toEqual([{ name: 'b' }]);
        const shard = 'SELECT name FROM user WHERE id % ? = ?';
        expect(await users.query(shard, values.slice(0, 2))).toEqual([{ name: 'b' }]);
      });

      it('keeps an ID exact in a variable that was set with a cast', async () => {
        const rows = await dataSource.transaction(async (manager) => {
          await manager.query('SET @last = CAST(? AS SIGNED)', [b.id]);
          return manager.query('SELECT name FROM user WHERE id > @last');
        });
        expect(rows).toEqual([{ name: 'c' }]);
      });

      it('refuses one parameter that is compared with both an ID and text', async () => {
        await refuses(() => users.query('DELETE FROM user WHERE ? IN (id, name)', [b.id]), /once/);
        expect(await all(users)).toEqual([a, b, c]);
      });

      it.each(['bigint', 'decimal(19)', 'varchar(19)'])(
        'tells neighbours apart in a %s column of a table that is newer than the service',
        async (column) => {
          const cases = [
            ['WHERE ownerId IN (?, ?)', [b.id, b.id]],
            ['WHERE ownerId IN (?, ?)', [BigInt(b.id), null]],
            ['WHERE ownerId = COALESCE(?, ownerId)', [b.id]],
            ['WHERE FIELD(ownerId, ?)', [b.id]],
            [
              'WHERE ownerId IN (SELECT k FROM (SELECT ownerId k FROM #) f WHERE k = ?)',
              [BigInt(b.id)],
            ],
          ];
          for (const [i, [clause, values]] of cases.entries()) {
            const table = `late_${column.slice(0, 3)}_${i}`;
            await users.query(
              `CREATE TABLE ${table} (ownerId ${column}) SELECT id ownerId FROM user`,
            );
            const sql = `SELECT ownerId FROM # ${String(clause)}`.replaceAll('#', table);
            expect([sql, await users.query(sql, values)]).toEqual([sql, [{ ownerId: b.id }]]);
          }
        },
      );

      it('tells neighbours apart when they are quoted in the text of a statement', async () => {
        const note = () =>
          `CASE id WHEN '${a.id}' THEN '${c.id}' WHEN "${b.id}" THEN :b ELSE note END`;
        await users.createQueryBuilder().update().set({ note }).setParameters({ b: 'B' }).execute();
        expect((await all(users)).map((it) => it.note)).toEqual([c.id, 'B', 'none']);
      });

      it('asks for a cast where the type of an ID cannot be known', async () => {
        await dataSource.transaction(async (manager) => {
          await manager.query('CREATE TEMPORARY TABLE picked SELECT id, name FROM user');
          const find = (id, value) =>
            manager.query(`SELECT name FROM picked WHERE FIELD(id, ${id})`, [value]);
          await refuses(() => find('?', b.id), /CAST\(\? AS SIGNED\)/);
          expect(await find('CAST(? AS SIGNED)', b.id)).toEqual([{ name: 'b' }]);
          expect(await find('?', BigInt(b.id))).toEqual([{ name: 'b' }]);
          await manager.query('DROP TEMPORARY TABLE picked');
        });
      });

      it('returns a short string as it was given, when it is also compared with an ID', async () => {
        const sql = 'SELECT DISTINCT k FROM (SELECT ? AS k) f JOIN user ON id > k';
        expect(await users.query(sql, ['7'])).toEqual([{ k: '7' }]);
      });

      it.each([String, BigInt])('tells neighbours apart in a view, as %p', async (form) => {
        const id = form(b.id);
        const view = dataSource.getRepository('user_keys');
        for (const where of [{ computed: id }, { computed: orm.In([id, 7]) }, { digits: id }]) {
          expect(await view.findBy(where)).toMatchObject([{ name: 'b' }]);
        }
        const query = view.createQueryBuilder('v').where('v.id = COALESCE(:id, v.id)', { id });
        expect(await query.getMany()).toMatchObject([{ name: 'b' }]);
        expect(await (await query.stream()).toArray()).toMatchObject([{ v_name: 'b' }]);
      });

      it('sends no query of its own inside a transaction', async () => {
        await users.query('CREATE TABLE wallet (id bigint) SELECT id FROM user');
        await dataSource.synchronize();
        const sent = [];
        dataSource.subscribers.unshift({ beforeQuery: ({ query }) => void sent.push(query) });
        const lock = 'SELECT id FROM wallet WHERE id = COALESCE(?, id) FOR UPDATE';
        const rows = await dataSource.transaction((manager) => manager.query(lock, [b.id]));
        dataSource.subscribers.shift();
        expect([rows, sent]).toEqual([[{ id: b.id }], ['START TRANSACTION', lock, 'COMMIT']]);
      });

      it('learns the types of a view with no entity after each run of migrations', async () => {
        for (const column of ['id + 0', 'CONCAT(id)']) {
          await users.query(`CREATE OR REPLACE VIEW Loose AS SELECT ${column} k, name FROM user`);
          await dataSource.runMigrations();
          const rows = await users.query('SELECT name FROM Loose WHERE k = ?', [b.id]);
          expect(rows).toEqual([{ name: 'b' }]);
        }
        await users.query('DROP VIEW Loose');
      });

      it('checks the parameters of a stream', async () => {
        const stream = (id) =>
          users.createQueryBuilder('u').where('u.id = COALESCE(:id, u.id)', { id }).stream();
        expect(await (await stream(b.id)).toArray()).toMatchObject([{ u_name: 'b' }]);
        await refuses(() => stream(+b.id), /rounded by \+id/);
      });
    }

    it('takes a bigint for the one row that it names', async () => {
      await users.update(BigInt(a.id), { note: 'changed' });
      await users.delete([BigInt(b.id)]);
      expect(await all(users)).toEqual([{ ...a, note: 'changed' }, c]);
      await users.manager.transaction((manager) => manager.delete('User', BigInt(a.id)));
      expect(await all(users)).toEqual([c]);
    });

    it('matches one row with a bigint in a varchar key', async () => {
      const [, row] = await codes.save([{ name: 'a' }, { name: 'b' }, { name: 'c' }]);
      const id = BigInt(row.id);
      expect(await codes.findBy({ id })).toEqual([row]);
      const query = codes.createQueryBuilder('c').where('c.id IN (:...ids)', { ids: [id] });
      expect(await query.getMany()).toEqual([row]);
    });

    it('matches one row with a bigint in a text column that has the name of an ID', async () => {
      await labels.insert([a, b].map(({ id }) => ({ ownerId: id })));
      expect(await labels.findBy({ ownerId: BigInt(b.id) })).toMatchObject([{ ownerId: b.id }]);
    });

    it('tells neighbours apart in a list that also has null, or a value beyond the column', async () => {
      await posts.insert([a, b, c].map(({ id }) => ({ editorId: id })));
      const editors = async (editorId) =>
        (await posts.findBy({ editorId })).map((it) => it.editorId);
      expect(await editors(orm.In([b.id, null]))).toEqual([b.id]);
      if (type === 'postgres') return;
      expect(await editors(orm.Between(c.id, '9999999999999999999'))).toEqual([c.id]);
      expect(await editors(orm.Raw((it) => `${it} IN (7, :id)`, { id: b.id }))).toEqual([b.id]);
    });

    it('tells neighbours apart in a decimal column', async () => {
      const ids = [a.id, b.id, c.id];
      await posts.insert([...ids, '7'].map((ownerId) => ({ ownerId })));
      const owners = async (ownerId) => (await posts.findBy({ ownerId })).map((it) => it.ownerId);
      expect(await owners(orm.In([b.id, c.id, 7]))).toEqual([b.id, c.id, '7']);
      await posts.delete({ ownerId: orm.Between(a.id, BigInt(b.id)) });
      expect(await owners(orm.Not(orm.IsNull()))).toEqual([c.id, '7']);
    });

    it('tells a decimal column from a text column of the same name', async () => {
      const rows = [a, b, c].map(({ id }) => ({ ownerId: id }));
      for (const each of [posts, labels]) await each.insert(rows.map((row) => ({ ...row })));
      const ids = [b.id, c.id];
      const both = () => posts.createQueryBuilder('p').from('Label', 'l');
      for (const alias of ['p', 'l']) {
        const query = both().select('COUNT(*)', 'n');
        const { n } = await query.where(`${alias}.ownerId IN (:...ids)`, { ids }).getRawOne();
        expect([alias, n]).toEqual([alias, '6']);
      }
      if (type !== 'postgres') {
        const sql = 'SELECT id FROM post WHERE ownerId IN (?, ?) AND EXISTS (SELECT 1 FROM label)';
        expect(await posts.query(sql, ids)).toHaveLength(2);
      }
      for (const each of [posts, labels]) {
        await each.delete({ ownerId: orm.In(ids) });
        expect(await each.find()).toMatchObject([rows[0]]);
      }
    });

    it('fills IDs with listeners off, and calls no listener', async () => {
      const quiet = { listeners: false };
      const rows = [{ name: 'x' }, { name: 'y' }, { name: 'z' }];
      await users.save(rows[0], quiet);
      await users.save(rows[1], { ...quiet, reload: false });
      await insert(users, rows[2]).callListeners(false).execute();
      expect(await all(users)).toMatchObject([a, b, c, ...rows.map(({ id }) => ({ id }))]);
      for (const each of [tickets, links]) {
        const saved = await each.save([{ name: 'x' }, { name: 'y' }], quiet);
        expect(await each.find({ order: { name: 'ASC' } })).toEqual(saved);
      }
      expect(inserted).toEqual([]);
    });

    it('reports only stored IDs from an upsert with listeners off', async () => {
      const rows = [{ name: 'a' }, { name: 'new' }];
      const { identifiers } = await insert(users, rows).orIgnore().callListeners(false).execute();
      const { id } = await users.findOneBy({ name: 'new' });
      expect(identifiers).toEqual([undefined, { id }]);
      expect(rows.map((row) => row.id)).toEqual([undefined, id]);
    });

    it('looks for a list of IDs with IN, and finds no row for an empty list', async () => {
      const query = users.createQueryBuilder().whereInIds([a.id, b.id]);
      expect(query.getSql()).toContain(' IN (');
      await users.createQueryBuilder().delete().whereInIds([]).execute();
      expect(await users.count()).toBe(3);
    });

    it.each([
      ['upsert', (rows) => users.upsert(rows, ['name'])],
      ['orIgnore', (rows) => insert(users, rows).orIgnore().execute()],
    ])('%s reports no ID that was not stored', async (call, run) => {
      const hasKey = call === 'upsert' && type !== 'mysql';
      const rows = [{ name: 'b' }, { name: 'new' }, { name: 'a' }];
      const { identifiers } = await run(rows);
      const { id } = await users.findOneBy({ name: 'new' });
      const expected = hasKey ? [b.id, id, a.id] : [undefined, id, undefined];
      expect(identifiers.map((each) => each?.id)).toEqual(expected);
      expect(rows.map((row) => row.id)).toEqual(expected);
      expect(inserted).toEqual(expected);
    });

    it('reports the stored key from an upsert of one row, as a serial key does', async () => {
      const row = { name: 'b', note: 'changed' };
      const { identifiers, generatedMaps } = await users.upsert(row, ['name']);
      expect([row.id, identifiers[0].id, generatedMaps[0].id]).toEqual([b.id, b.id, b.id]);
    });

    if (type === 'mysql') {
      it('reports no other row than the one that an upsert has changed', async () => {
        // The server ignores the conflict target. Here the name conflicts, and another row has that note.
        await users.update(a.id, { note: 'shared' });
        const row = { name: 'b', note: 'shared' };
        await insert(users, row).orUpdate(['name'], ['note']).execute();
        expect(row.id).toBeUndefined();
      });
    }

    it('never rewrites a key in an upsert', async () => {
      const row = { name: 'a', note: 'changed' };
      await users.upsert(row, ['name']);
      await users.upsert(row, ['name']);
      await users.upsert({ id: '7', name: 'b' }, ['name']);
      await insert(users, { name: 'c' }).orUpdate(['id', 'name'], ['name']).execute();
      await refuses(() => insert(users, { name: 'c' }).orUpdate(['id'], ['name']).execute(), /id/);
      if (type !== 'postgres') await users.upsert({ name: 'c' }, ['id']);
      expect(await all(users)).toEqual([{ ...a, note: 'changed' }, b, c]);
    });

    it('upserts by a given key, also when that changes nothing', async () => {
      const rows = [{ ...c }, { ...a, note: 'changed' }, { id: '7', name: 'old', note: 'none' }];
      const options = { conflictPaths: ['id'], skipUpdateIfNoValuesChanged: true };
      const { identifiers } = await users.upsert(rows, options);
      expect(identifiers).toEqual([{ id: c.id }, { id: a.id }, { id: '7' }]);
      expect(await all(users)).toEqual([rows[2], rows[1], b, rows[0]]);
    });

    it('overwrites another ID column only with an ID that was given', async () => {
      const stored = await tickets.save({ name: 'a' });
      const row = { name: 'a' };
      await refuses(() => tickets.save(row), /duplicate/i);
      await tickets.upsert(row, ['name']);
      expect([stored.number, undefined]).toContain(row.number);
      const mixed = [{ name: 'a' }, { name: 'b', number: '7' }];
      await refuses(() => tickets.upsert(mixed, ['name']), /Ticket\.number/);
      expect(await tickets.find()).toEqual([stored]);
      await tickets.upsert({ name: 'a', number: '7' }, ['name']);
      expect(await tickets.find()).toEqual([{ ...stored, number: '7' }]);
    });

    it("does the same for a key with a transformer of the application's own", async () => {
      const [stored, row] = [await links.save({ name: 'a' }), { name: 'b' }];
      const { identifiers } = await links.upsert([{ name: 'a' }, row], ['name']);
      expect(identifiers).toEqual([
        type === 'mysql' ? undefined : { id: stored.id },
        { id: row.id },
      ]);
      await refuses(() => links.delete(+row.id), /rounded/);
      await links.delete(BigInt(stored.id));
      expect(await links.find()).toEqual([row]);
    });

    it('stores the new ID when a list of columns leaves it out', async () => {
      const row = { name: 'new' };
      await insert(users, row).into('User', ['name']).orIgnore().execute();
      expect(await users.findOneBy({ name: 'new' })).toMatchObject({ id: row.id });
    });

    it('gives a reused object a new ID each time, when a list of columns leaves it out', async () => {
      const row = { name: 'x' };
      const query = insert(users, row).into('User', ['name']).orIgnore();
      for (row.name of ['x', 'y']) await query.execute();
      expect(await users.count()).toBe(5);
    });

    it('stores no ID of 0 when orIgnore() leaves the key without a value', async () => {
      const copies = [insert(codes, { ...a, name: 'copy' })];
      const select = users.createQueryBuilder('u').select('u.name');
      const empty = codes.createQueryBuilder().insert();
      if (empty.valuesFromSelect) copies.push(empty.valuesFromSelect(select));
      for (const copy of copies) {
        await refuses(() => copy.into('Code', ['name']).orIgnore().execute(), /code\.id|"id"/);
      }
      expect(await codes.count()).toBe(0);
    });

    if (type !== 'postgres') {
      it('refuses a raw INSERT IGNORE that gives the key no value', async () => {
        for (const sql of [
          "INSERT IGNORE INTO user (name) VALUES ('x'), ('y')",
          "/* seed */ insert low_priority ignore `user` set name = 'id'",
          "INSERT IGNORE INTO user VALUES (NULL, 'x', '')",
          "INSERT IGNORE INTO user(`id`, name) VALUES (DEFAULT, 'x')",
        ]) {
          await refuses(() => users.query(sql), /user\.id no value/);
        }
        const rows = "INSERT IGNORE INTO user (name, id) VALUES ('x', ?), ('y', ?)";
        await refuses(() => users.query(rows, ['7', null]), /user\.id no value/);
        expect(await all(users)).toEqual([a, b, c]);
        await users.query("INSERT IGNORE INTO user (name, `id`) VALUES ('x', 7)");
        await users.query("INSERT IGNORE INTO user SET name = 'y', id = 8");
        await users.query('INSERT IGNORE INTO user (SELECT 9, "z", "")');
        await users.query("INSERT IGNORE INTO user (name /* (short) */, id) VALUES ('v', 10)");
        await users.query('INSERT IGNORE INTO user (??) VALUES (?)', [
          ['id', 'name'],
          [11, 'w'],
        ]);
        expect(await users.count()).toBe(8);
      });

      it('allows that INSERT IGNORE in an old migration, where the key is still serial', async () => {
        await users.query('ALTER TABLE user MODIFY id bigint AUTO_INCREMENT');
        try {
          await users.query(`${'-- A comment\n'.repeat(60)} SELECT 1`);
          await users.query("INSERT IGNORE INTO user (name) VALUES ('x'), ('y')");
          expect(await users.count()).toBe(5);
        } finally {
          await users.query('ALTER TABLE user MODIFY id bigint');
        }
      });
    }

    // MariaDB's JSON is text, which the driver may leave as it is.
    if (type !== 'mariadb') {
      const [list, object, asText] =
        type === 'postgres'
          ? ['json_agg', 'json_build_object', 'p.id::text']
          : ['JSON_ARRAYAGG', 'JSON_OBJECT', 'CAST(p.id AS CHAR)'];
      const select = (sql) => posts.createQueryBuilder('p').select(sql, 'json').getRawOne();

      it('refuses JSON in which the driver has rounded an ID', async () => {
        await posts.save({ editorId: a.id });
        const rows = type === 'postgres' ? ['json_agg(p)', 'to_jsonb(p.*)', 'to_json(p.id)'] : [];
        for (const sql of [`${list}(p.id)`, `${list}(${object}('by', p.editorId))`, ...rows]) {
          await expect(select(sql)).rejects.toThrow(/was rounded.* text/);
        }
        for (const sql of [
          `SELECT ${list}(t.k) FROM (SELECT id AS k FROM post) t`,
          `SELECT ${list}(t.weight) FROM (SELECT id AS weight FROM post) t`,
          `SELECT ${object}('last', MAX(id)) FROM post`,
        ]) {
          await expect(posts.query(sql)).rejects.toThrow(/was rounded/);
        }
        await reports.query('INSERT INTO report VALUES (1)');
        await expect(reports.find({ select: { serial: true, posts: true } })).rejects.toThrow(
          /was rounded/,
        );
      });

      it('refuses such JSON from a view entity', async () => {
        await posts.save({});
        await refuses(() => dataSource.manager.find('rounded_posts'), /was rounded/);
        const [{ id }] = await posts.find();
        expect(await dataSource.manager.find('exact_posts')).toEqual([{ list: [id] }]);
      });

      if (type === 'mysql') {
        it('refuses such JSON from a stream', async () => {
          const { id } = await posts.save({});
          const read = async (sql) =>
            (await posts.createQueryBuilder('p').select(sql, 'json').stream()).toArray();
          await refuses(() => read(`${list}(p.id)`), /was rounded/);
          expect(await read(`${list}(${asText})`)).toEqual([{ json: [id] }]);
        });
      }

      it('leaves JSON alone if its large numbers are no IDs', async () => {
        const userData = { id: 2 ** 60 };
        const { id } = await posts.save({ weight: 2 ** 60, userData });
        const sql = `${object}('id', ${asText}, 'weight', p.weight, 'user_data', p.userData)`;
        expect(await select(sql)).toEqual({ json: { id, weight: 2 ** 60, user_data: userData } });
        const renamed = `${object}('id', ${asText}, 'm', p.userData)`;
        expect(await select(renamed)).toEqual({ json: { id, m: userData } });
        const ofRow = (sql) =>
          posts
            .createQueryBuilder('p')
            .select(sql, 'json')
            .where('p.id IN (SELECT id FROM post)')
            .getRawOne();
        const joined = `SELECT p.weight AS kg, c.all FROM post p JOIN (SELECT id, ${list}(weight > 0) AS "all" FROM post GROUP BY id) c ON c.id = p.id`;
        expect(await posts.query(joined)).toMatchObject([{ kg: 2 ** 60 }]);
        expect(await ofRow(`${list}(p.userData)`)).toEqual({ json: [userData] });
        expect(await ofRow(`${object}('kg', MAX(p.weight), 'n', COUNT(p.id))`)).toEqual({
          json: { kg: 2 ** 60, n: 1 },
        });
      });
    }

    it('leaves no new ID on the objects of an insert that failed', async () => {
      const taken = () => ({ name: 'a' });
      for (const call of ['save', 'insert']) {
        const rows = [{ name: 'new' }, taken(), { id: '7', name: 'given' }];
        await refuses(() => users[call](rows), /duplicate/i);
        expect(rows.map(({ id }) => id)).toEqual([undefined, undefined, '7']);
      }
      const post = { author: taken() };
      await refuses(() => posts.save(post), /duplicate/i);
      expect([post.id, post.author.id]).toEqual([undefined, undefined]);
      const row = taken();
      await refuses(() => users.save(row), /duplicate/i);
      expect(await users.save({ ...a, ...row })).toEqual(a);
    });

    it('keeps the ID of a parent that was stored before its child failed', async () => {
      const post = { author: { name: 'new' }, weight: null };
      await refuses(() => posts.save(post, { transaction: false }), /null/);
      expect(post.id).toBeUndefined();
      expect(await users.findOneBy({ name: 'new' })).toMatchObject({ id: post.author.id });
    });

    it('keeps the ID of a row that was stored before a listener failed', async () => {
      const row = { name: 'new' };
      dataSource.subscribers.unshift({
        afterInsert() {
          throw new Error('No mail');
        },
      });
      await refuses(() => users.insert(row), /No mail/).finally(() =>
        dataSource.subscribers.shift(),
      );
      expect(await users.findOneBy({ name: 'new' })).toMatchObject({ id: row.id });
    });

    it('keeps the IDs that other calls store, when an insert fails', async () => {
      const [stored, quiet, beside] = [{ name: 'x' }, { name: 'y' }, { name: 'z' }];
      await users.save(stored);
      await insert(users, quiet).callListeners(false).execute();
      const failing = { name: 'a', friends: [stored, quiet, beside] };
      // The transaction holds the name, so the save of `beside` is still running at the failure.
      const runner = dataSource.createQueryRunner();
      await runner.startTransaction();
      await runner.manager.insert('User', { name: 'z' });
      const saving = users.save(beside);
      while (!beside.id) await new Promise(setImmediate);
      await refuses(() => users.save(failing), /duplicate/i);
      await runner.rollbackTransaction().finally(() => runner.release());
      await saving;
      expect(await all(users)).toMatchObject([
        a,
        b,
        c,
        ...failing.friends.map(({ id }) => ({ id })),
      ]);
    });

    it('refuses to reuse an object with reload: false, which would overwrite its row', async () => {
      const row = { name: 'x' };
      await users.save(row, { reload: false });
      row.name = 'y';
      await refuses(() => users.save([row], { reload: false }), /User\.id .* reload: false/);
      row.id = undefined;
      await users.save(row, { reload: false });
      await users.save(Object.assign(row, { note: 'changed' }));
      for (const each of [a, a]) await users.save(each, { reload: false });
      expect((await all(users)).slice(3)).toMatchObject([{ name: 'x' }, row]);
    });

    it('saves an object again with reload: false, after a rollback', async () => {
      const row = { name: 'x' };
      const attempt = (end) =>
        users.manager.transaction((it) => it.save('User', row, { reload: false }).then(end));
      await refuses(() => attempt(() => Promise.reject(new Error('Deadlock'))), /Deadlock/);
      await attempt();
      expect(await all(users)).toMatchObject([a, b, c, row]);
    });

    it('reports a new key in each part of the result that has a serial one', async () => {
      for (const [repository, call] of [
        [users, (rows) => users.insert(rows)],
        [codes, (rows) => insert(codes, rows).execute()],
        [codes, (rows) => codes.upsert(rows, ['name'])],
      ]) {
        await repository.createQueryBuilder().delete().execute();
        const { generatedMaps, raw } = await call([{ name: 'x' }, { name: 'y' }]);
        const ids = (await all(repository)).map(({ id }) => id);
        expect(generatedMaps.map(({ id }) => id)).toEqual(ids);
        if (Array.isArray(raw)) expect(raw.map(({ id }) => id)).toEqual(ids);
        else expect(raw.insertId).toBe(ids[0]);
      }
      const { generatedMaps, raw } = await insert(codes, { name: 'x' }).orIgnore().execute();
      expect([generatedMaps[0].id, raw[0], raw.insertId || undefined]).toEqual(Array(3).fill());
    });

    it('refuses the number 0 for a new row, which a serial key takes for no ID', async () => {
      await refuses(() => users.save({ id: 0, name: 'new' }), /Leave User\.id out/);
      await refuses(() => users.upsert({ id: 0, name: 'new' }, ['id']), /Leave User\.id out/);
      expect(await all(users)).toEqual([a, b, c]);
      await users.save({ id: '0', name: 'system' });
      await posts.save({ editorId: 0 });
      expect(await users.findOneBy({ id: 0 })).toMatchObject({ id: '0', name: 'system' });
    });

    it.each(['save', 'insert'])('%s leaves each row its own ID, in any order', async (call) => {
      const rows = [{ name: 'new' }, { id: '7', name: 'old', note: 'given' }];
      await users[call](rows);
      for (const row of rows) expect(await users.findOneBy({ name: row.name })).toEqual(row);
    });

    it.each(['-5', -5, '007', ' 7', '7.0', '7x', '', 1.5, true])(
      'refuses the ID %p',
      async (id) => {
        for (const call of [
          () => users.insert({ id, name: 'new' }),
          () => codes.save({ id, name: 'new' }, { listeners: false }),
          () => posts.insert({ editorId: id }),
          () => users.delete({ id }),
        ]) {
          await refuses(call, /not a valid ID/);
        }
        expect([await users.count(), await codes.count(), await posts.count()]).toEqual([3, 0, 0]);
      },
    );

    it('refuses an ID that the column would cut short', async () => {
      const row = { id: String(2n ** 63n), name: 'new' };
      await refuses(() => insert(users, row).orIgnore().execute(), /too large/);
      expect(await all(users)).toEqual([a, b, c]);
      await users.insert({ ...row, id: String(2n ** 63n - 1n) });
    });

    it('keeps an old serial key, and returns it as a string', async () => {
      const rows = await users.save([1, 2n, '3'].map((id) => ({ id, name: `old ${id}` })));
      expect(rows.map(({ id }) => id)).toEqual(['1', '2', '3']);
      expect(await users.findOneBy({ id: 2 })).toEqual(rows[1]);
    });
  });
}
