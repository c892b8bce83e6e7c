// An upsert of one row reports the stored key, or none, whatever else its table holds.
import { expect, it } from '@jest/globals';

export function itReportsUpsertedKeys(orm, open, type) {
  it('reports the key from an upsert whose values TypeORM must convert', async () => {
    const source = await open([
      orm.entity('Feed', {
        id: orm.SnowflakePrimaryColumn(),
        url: orm.Column('varchar', { unique: true }),
        changed: orm.Column(type === 'postgres' ? 'timestamp' : 'datetime'),
        seen: orm.Column('int', { transformer: { to: (it) => it.getTime(), from: Number } }),
      }),
    ]);
    const rows = [1, 2].map(() => ({
      url: 'a',
      changed: 'Tue, 05 Mar 2024 10:00:00 GMT',
      seen: () => '1',
    }));
    try {
      for (const row of rows) await source.manager.upsert('Feed', row, ['url']);
      expect(await source.manager.find('Feed')).toMatchObject([{ id: rows[1].id }]);
    } finally {
      await source.destroy();
    }
  });

  if (type === 'mysql') {
    it('reports no key from an upsert whose conflict target has several rows', async () => {
      const day = orm.Column('date', { unique: true });
      const columns = { page: orm.Column('int'), day, n: orm.Column('int') };
      const source = await open([
        orm.entity('Hit', { id: orm.SnowflakePrimaryColumn(), ...columns }),
      ]);
      const hits = source.getRepository('Hit');
      await hits.insert([
        { page: 1, day: '2030-01-01', n: 1 },
        { page: 1, day: '2030-01-02', n: 2 },
      ]);
      const row = { page: 1, day: '2030-01-01', n: 2 };
      const upsert = hits.createQueryBuilder().insert().values(row).orUpdate(['day'], ['page']);
      await upsert.execute().finally(() => source.destroy());
      expect(row.id).toBeUndefined();
    });

    it('reports no key that only the snapshot of its transaction still has', async () => {
      const name = orm.Column('varchar', { unique: true });
      const source = await open([orm.entity('Tag', { id: orm.SnowflakePrimaryColumn(), name })]);
      await source.query("INSERT INTO tag VALUES (6, 'kept'), (7, 'remade')");
      const rows = [{ name: 'kept' }, { name: 'remade' }];
      const upserts = source.transaction(async (manager) => {
        await manager.find('Tag');
        await source.query("REPLACE INTO tag VALUES (8, 'remade')");
        // MariaDB 11.6 would otherwise refuse the write.
        await manager.query('SET innodb_snapshot_isolation = OFF').catch(() => {});
        for (const row of rows) await manager.upsert('Tag', row, ['name']);
      });
      await upserts.finally(() => source.destroy());
      expect(rows[0].id).toBe('6');
      expect([undefined, '8']).toContain(rows[1].id);
    });

    it('locks no other row while it confirms an upserted ID that is not the key', async () => {
      const Tag = orm.entity('Tag', {
        id: orm.PrimaryColumn('int'),
        receipt: [orm.SnowflakeColumn(), orm.SnowflakeId()],
        name: orm.Column('varchar'),
      });
      const source = await open([Tag]);
      await source.query("INSERT INTO tag VALUES (1, 11, 'a'), (2, 12, 'b')");
      const row = { id: 1, name: 'a' };
      const upsert = source.transaction(async (manager) => {
        const insert = manager.createQueryBuilder().insert().into(Tag).values(row);
        await insert.orUpdate(['name'], ['name']).execute();
        await source.query('SELECT 1 FROM tag WHERE id = 2 FOR UPDATE NOWAIT');
      });
      await upsert.finally(() => source.destroy());
      expect(row).toMatchObject({ receipt: '11' });
    });

    it('takes the key of an upsert from the table, and not from the cache', async () => {
      const name = orm.Column('varchar', { unique: true });
      const Tag = orm.entity('Tag', { id: orm.SnowflakePrimaryColumn(), name });
      const source = await open([Tag], { cache: { alwaysEnabled: true, duration: 60_000 } });
      const keys = [];
      for (const id of ['7', '8']) {
        await source.query("REPLACE INTO tag VALUES (?, 'a')", [id]);
        keys.push((await source.manager.upsert('Tag', { name: 'a' }, ['name'])).identifiers[0].id);
      }
      await source.destroy();
      expect(keys).toEqual(['7', '8']);
    });
  }
}
