// On MySQL and MariaDB, the adapter reads the types of columns from the database.
import { describe, expect, it } from '@jest/globals';

/** Changes the schema so that the adapter of `source` does not see it. */
export async function inAnotherProcess(orm, source, sql) {
  const options = { ...source.options, entities: [], dropSchema: false, synchronize: false };
  const other = await new orm.DataSource(options).initialize();
  await other.query(sql).finally(() => other.destroy());
}

export function describeColumnTypes(orm, open) {
  /** `work` gets a data source with one connection, and the middle one of three neighbouring IDs. */
  async function withUsers(work) {
    const first = await open([
      orm.entity('User', { id: orm.SnowflakePrimaryColumn(), name: orm.Column('varchar') }),
    ]);
    const ids = [1n, 2n, 3n].map((n) => String(2136467043036172288n + n));
    await first.manager.insert(
      'User',
      ids.map((id) => ({ id, name: 'a' })),
    );
    await first.destroy();
    const options = { ...first.options, poolSize: 1, dropSchema: false, synchronize: false };
    const source = await new orm.DataSource(options).initialize();
    await work(source, ids[1]).finally(() => source.destroy());
  }

  describe('column types', () => {
    it('matches one row with a bigint, while a key that awaits its migration is still text', async () => {
      const source = await open([orm.entity('User', { id: orm.SnowflakePrimaryColumn() })]);
      const [, { id }] = await source.manager.save('User', [{}, {}, {}]);
      await inAnotherProcess(orm, source, 'ALTER TABLE user MODIFY id varchar(19)');
      const rows = await source.query(
        'SELECT id FROM user WHERE id = ? OR id IN (?, ?)',
        Array(3).fill(BigInt(id)),
      );
      await source.destroy();
      expect(rows).toEqual([{ id }]);
    });

    it.each([String, BigInt])(
      'deletes no neighbour in a migration that changes the type of a key, as %p',
      async (form) => {
        const entities = [orm.entity('User', { id: orm.SnowflakePrimaryColumn() })];
        const old = await open(entities);
        const ids = [1n, 2n, 3n, 4n].map((n) => String(2136467043036172288n + n));
        await old.query('ALTER TABLE user MODIFY id varchar(19)');
        await old.query('INSERT INTO user VALUES (?), (?), (?), (?)', ids);
        class Widen1700000000000 {
          async up(runner) {
            const remove = (sql, id) => runner.query(`DELETE FROM user WHERE ${sql}`, [form(id)]);
            await remove('id IN (?, NULL)', ids[0]);
            await runner.query('ALTER TABLE user MODIFY id bigint');
            await remove('id IN (?, NULL)', ids[1]);
          }
        }
        const migrations = [Widen1700000000000];
        const options = { ...old.options, migrations, dropSchema: false, synchronize: false };
        // As on TypeORM's command line, it has no generator.
        const source = await new orm.DataSource(options).initialize();
        try {
          // Outside a migration, another process may change the column at any moment.
          const early = source.query('DELETE FROM user WHERE id IN (?, NULL)', [form(ids[3])]);
          await expect(early).rejects.toThrow('CONCAT(?)');
          await source.runMigrations();
          await source.query('DELETE FROM user WHERE id IN (?, NULL)', [form(ids[2])]);
          expect(await old.query('SELECT id FROM user')).toEqual([{ id: ids[3] }]);
        } finally {
          await Promise.all([old.destroy(), source.destroy()]);
        }
      },
    );

    it('takes no connection for a stream that it refuses', () =>
      withUsers(async (source, id) => {
        const search = source
          .createQueryBuilder('User', 'u')
          .where(':id IN (u.id, u.name)', { id });
        await expect(search.stream()).rejects.toThrow('was not sent');
        expect(await source.manager.count('User')).toBe(3);
      }));

    it('keeps the order of statements, and sends none of its own, after a refusal', () =>
      withUsers(async (source, id) => {
        await inAnotherProcess(orm, source, 'CREATE TABLE late SELECT * FROM user');
        const runner = source.createQueryRunner();
        const [update, select] = await Promise.allSettled([
          runner.query("UPDATE late SET name = 'b' WHERE id = COALESCE(?, id)", [id]),
          runner.query("SELECT id FROM late WHERE name = 'b'"),
        ]);
        await runner.release();
        expect([update, select]).toMatchObject([
          { reason: { name: 'SnowflakeConfigError' } },
          { value: [] },
        ]);
      }));

    it('knows a new view, also by its full name, after a query in another database', () =>
      withUsers(async (source, id) => {
        const [{ home }] = await source.query('SELECT DATABASE() AS home');
        await source.query('CREATE OR REPLACE VIEW refs AS SELECT id + 0 AS ref FROM user');
        await source.query(`CREATE DATABASE ${home}_tenant`);
        await source.query(`CREATE TABLE ${home}_tenant.refs (ref varchar(19))`);
        await source.query(`USE ${home}_tenant`);
        await source.query('SELECT 1 FROM refs WHERE ref = ?', [id]);
        await source.query(`USE ${home}`);
        await source.query(`DROP DATABASE ${home}_tenant`);
        for (const view of ['refs', `${home}.refs`]) {
          const rows = await source.query(`SELECT ref FROM ${view} WHERE ref = ?`, [id]);
          expect(rows).toEqual([{ ref: id }]);
        }
      }));

    it.each(['quoted', 'a parameter'])(
      'follows old migrations that had a text key, when the ID is %s',
      async (form) => {
        const empty = await open([]);
        await empty.destroy();
        const ids = [1n, 2n, 3n].map((n) => String(2136467043036172288n + n));
        class Seed1700000000000 {
          async up(runner) {
            const mark = (id, n) => {
              const sql = `UPDATE user SET n = CASE id WHEN ? THEN ${n} ELSE n END`;
              return form === 'quoted'
                ? runner.query(sql.replace('?', `'${id}'`))
                : runner.query(sql, [id]);
            };
            await runner.query('CREATE TABLE user (id varchar(19) PRIMARY KEY, n int DEFAULT 0)');
            await runner.query('INSERT INTO user (id) VALUES (?), (?), (?)', ids);
            await mark(ids[0], 1);
            await runner.query('-- Now a number\nALTER TABLE user MODIFY id bigint');
            // The second must not overtake the first, which waits for the new types.
            await Promise.all([mark(ids[1], 2), runner.query('UPDATE user SET n = n * 10')]);
          }
        }
        const source = await new orm.DataSource({
          ...empty.options,
          entities: [
            orm.entity('User', { id: orm.SnowflakePrimaryColumn(), n: orm.Column('int') }),
          ],
          migrations: [Seed1700000000000],
          migrationsRun: true,
          synchronize: false,
        }).initialize();
        const rows = await source
          .query('SELECT n FROM user ORDER BY id')
          .finally(() => source.destroy());
        expect(rows.map(({ n }) => n)).toEqual([10, 20, 0]);
      },
    );

    it('lets a subscriber run a statement of its own before a read of the types', () =>
      withUsers(async (source, id) => {
        source.subscribers.push({
          beforeQuery: ({ query, queryRunner }) =>
            query.startsWith('SET') ? undefined : queryRunner.query('SET @actor = ?', [id]),
        });
        await source.query('CREATE TABLE audited SELECT id FROM user');
        expect(await source.query('SELECT id FROM audited WHERE id + 0 = ?', [id])).toEqual([
          { id },
        ]);
      }));

    it('does not trust the types from start-up in a later migration', async () => {
      const entities = [orm.entity('User', { id: orm.SnowflakePrimaryColumn() })];
      const old = await open(entities);
      const [, { id }] = await old.manager.save('User', [{}, {}, {}]);
      await old.query('ALTER TABLE user MODIFY id varchar(19)');
      await old.runMigrations();
      let rows;
      class Find1700000000000 {
        async up(runner) {
          rows = await runner.query('SELECT id FROM user WHERE id = COALESCE(?, id)', [id]);
        }
      }
      const options = { migrations: [Find1700000000000], dropSchema: false, synchronize: false };
      const source = await new orm.DataSource({ ...old.options, ...options }).initialize();
      await old.query('ALTER TABLE user MODIFY id bigint').finally(() => old.destroy());
      await source.runMigrations().finally(() => source.destroy());
      expect(rows).toEqual([{ id }]);
    });

    it('fixes no snapshot in a transaction that was started in SQL', async () => {
      const source = await open([orm.entity('User', { id: orm.SnowflakePrimaryColumn() })]);
      const { id } = await source.manager.save('User', {});
      await source.query('CREATE TABLE unread (n int)');
      const runner = source.createQueryRunner();
      await runner.query('START TRANSACTION');
      await runner.query('SELECT id FROM user WHERE id = ? FOR UPDATE', [id]);
      await source.query('INSERT INTO unread VALUES (1)');
      const rows = await runner.query('SELECT n FROM unread');
      await runner.query('COMMIT');
      await runner.release();
      await source.destroy();
      expect(rows).toEqual([{ n: 1 }]);
    });

    it('sends no statement of its own after one that changes a table', () =>
      withUsers(async (source) => {
        await source.query('CREATE TABLE IF NOT EXISTS user (n int)');
        expect(await source.query('SHOW WARNINGS')).toHaveLength(1);
      }));

    it('reads the types once for any number of migrations', () =>
      withUsers(async (source) => {
        class Grow1700000000000 {
          async up(runner) {
            for (const name of 'abc') await runner.query(`CREATE TABLE grown_${name} (n int)`);
          }
        }
        const sent = [];
        const logger = { logQuery: (sql) => sent.push(sql), logSchemaBuild() {} };
        const options = { ...source.options, migrations: [Grow1700000000000], logger };
        const migrating = await new orm.DataSource(options).initialize();
        sent.length = 0;
        await migrating.runMigrations().finally(() => migrating.destroy());
        expect(sent.filter((sql) => sql.includes('DATA_TYPE AS type'))).toHaveLength(1);
      }));

    it('knows that an unmarked binary key is no number', async () => {
      const source = await open([
        orm.entity('User', { id: orm.SnowflakePrimaryColumn() }),
        orm.entity('Token', { id: orm.PrimaryColumn('varbinary', { length: 19 }) }),
      ]);
      await source.query(
        "INSERT INTO token VALUES ('2136467043036172289'), ('2136467043036172290')",
      );
      const rows = await source
        .query('SELECT 1 FROM token WHERE id = COALESCE(?, id)', ['2136467043036172289'])
        .finally(() => source.destroy());
      expect(rows).toHaveLength(1);
    });
  });
}
