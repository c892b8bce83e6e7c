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
        const errors = [];
        class Widen1700000000000 {
          async up(runner) {
            const remove = (sql, id) => runner.query(`DELETE FROM user WHERE ${sql}`, [form(id)]);
            await remove('id IN (?, NULL)', ids[0]).catch((error) => errors.push(error.message));
            await remove('id IN (CONCAT(?), NULL)', ids[0]);
            await runner.query('ALTER TABLE user MODIFY id bigint');
            await remove('id IN (?, NULL)', ids[1]);
          }
        }
        const migrations = [Widen1700000000000];
        const options = { ...old.options, migrations, dropSchema: false, synchronize: false };
        // As on TypeORM's command line, it has no generator.
        const source = await new orm.DataSource(options).initialize();
        try {
          await source.runMigrations();
          await source.query('DELETE FROM user WHERE id IN (?, NULL)', [form(ids[2])]);
          expect(await old.query('SELECT id FROM user')).toEqual([{ id: ids[3] }]);
          expect(errors).toEqual([expect.stringContaining('CONCAT(?)')]);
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

    it('knows a new view, also by its full name, after a change in another database', () =>
      withUsers(async (source, id) => {
        const runner = source.createQueryRunner();
        const home = await runner.getCurrentDatabase();
        await runner.query('CREATE OR REPLACE VIEW refs AS SELECT id + 0 AS ref FROM user');
        await runner.query(`CREATE DATABASE ${home}_tenant`);
        await runner.query(`USE ${home}_tenant`);
        await runner.query('CREATE TABLE refs (ref varchar(19))');
        await runner.query(`USE ${home}`);
        await runner.query(`DROP DATABASE ${home}_tenant`);
        await runner.release();
        for (const view of ['refs', `${home}.refs`]) {
          const rows = await source.query(`SELECT ref FROM ${view} WHERE ref = ?`, [id]);
          expect(rows).toEqual([{ ref: id }]);
        }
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
