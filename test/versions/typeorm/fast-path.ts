// The fast path for a simple table must give what TypeORM's own merge gives.
import { afterAll, afterEach, beforeAll, describe, expect, it, jest } from '@jest/globals';
import fc from 'fast-check';

const CALLS = {
  insert: (table, rows) => table.insert(rows),
  insertOne: (table, rows) => table.insert(rows[0] ?? []),
  inTransaction: (table, rows) => table.manager.transaction((it) => it.insert(table.target, rows)),
};

/** The twins get different times and IDs. Each ID is replaced by the order in which it first appears. */
function numbered(outcome) {
  const seen = [];
  const text = JSON.stringify(outcome, (_, value) =>
    value === undefined || typeof value === 'bigint' ? `${typeof value} ${value}` : value,
  );
  return text.replace(/[\d-]{10}T[\d:.]+Z/g, 'a date').replace(/\d{15,}/g, (id) => {
    if (!seen.includes(id)) seen.push(id);
    return `#${seen.indexOf(id)}`;
  });
}

export function describeFastPath(orm, open, type) {
  describe('an insert into a simple table', () => {
    let dataSource, Listening;

    beforeAll(async () => {
      const { entity, Column, PrimaryGeneratedColumn, SnowflakePrimaryColumn } = orm;
      const note = () => Column('varchar', { unique: true });
      const transformer = { to: (text) => text?.toUpperCase(), from: (text) => `read ${text}` };
      const tables = {
        string: () => ({ key: SnowflakePrimaryColumn({ name: 'id' }) }),
        bigint: () => ({ key: SnowflakePrimaryColumn({ as: 'bigint', name: 'id' }) }),
        defaults: () => ({
          key: SnowflakePrimaryColumn(),
          createdAt: orm.CreateDateColumn({ name: 'created_at' }),
          deletedAt: orm.DeleteDateColumn(),
          version: orm.VersionColumn(),
          state: Column('varchar', { default: 'new', nullable: true, transformer }),
        }),
      };
      const twins = Object.entries(tables).flatMap(([name, columns]) =>
        ['fast', 'slow'].map((path) => entity(`${path}_${name}`, { ...columns(), note: note() })),
      );
      Listening = entity('Listening', { id: SnowflakePrimaryColumn(), hide: orm.AfterInsert() });
      Listening.prototype.hide = function () {
        this.id = 'hidden';
      };
      const aliased = class Aliased {};
      SnowflakePrimaryColumn()(aliased.prototype, 'id');
      Column('varchar', { name: 'state', insert: false })(aliased.prototype, 'alias');
      Column('varchar', { default: 'new' })(aliased.prototype, 'state');
      orm.Entity('aliased', { synchronize: false })(aliased);
      const serial = entity('Serial', { id: PrimaryGeneratedColumn(), note: note() });
      // While the adapter is attached, the slow twins seem to generate their columns.
      const { getInsertionReturningColumns } = orm.EntityMetadata.prototype;
      const generated = jest
        .spyOn(orm.EntityMetadata.prototype, 'getInsertionReturningColumns')
        .mockImplementation(function () {
          return this.name.startsWith('slow')
            ? this.columns
            : getInsertionReturningColumns.call(this);
        });
      dataSource = await open([...twins, Listening, aliased, serial]).finally(() =>
        generated.mockRestore(),
      );
    });
    afterAll(() => dataSource?.destroy());
    afterEach(() => jest.restoreAllMocks());

    it('skips the merge', async () => {
      const merge = jest.spyOn(orm.EntityManager.prototype, 'merge');
      await dataSource.manager.insert('fast_string', { note: 'merge' });
      // Only PostgreSQL returns a row's defaults from the insert itself.
      if (type === 'postgres') await dataSource.manager.insert('fast_defaults', { note: 'merge' });
      expect(merge).not.toHaveBeenCalled();
      await dataSource.manager.insert('slow_string', { note: 'merge' });
      expect(merge).toHaveBeenCalled();
    });

    it('gives the same results and rows as with the merge', async () => {
      const row = fc.record(
        {
          key: fc.constantFrom(undefined, null, '7', 8, 9n, '007', '-5'),
          note: fc.constantFrom('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'),
          state: fc.constantFrom(undefined, null, 'paid', () => "'sql'"),
        },
        { requiredKeys: ['note'] },
      );
      const step = fc.tuple(
        fc.constantFrom(...Object.keys(CALLS)),
        fc.array(row, { maxLength: 3 }),
      );
      async function outcomeOf(name, steps) {
        const table = dataSource.getRepository(name);
        await table.createQueryBuilder().delete().execute();
        const results = [];
        for (const [call, given] of steps) {
          const rows = given.map((each) => ({ ...each }));
          const running = Promise.resolve().then(() => CALLS[call](table, rows));
          results.push(await running.catch((error) => error.name), rows);
        }
        return numbered([results, await table.find({ order: { note: 'ASC' } })]);
      }
      const property = fc.asyncProperty(
        fc.constantFrom('string', 'bigint', 'defaults', 'defaults'),
        fc.array(step, { minLength: 1, maxLength: 3 }),
        async (name, steps) =>
          expect(await outcomeOf(`fast_${name}`, steps)).toBe(
            await outcomeOf(`slow_${name}`, steps),
          ),
      );
      await fc.assert(property, { seed: type.length, numRuns: 60 });
    });

    it('keeps the merge if two properties share a column', async () => {
      await dataSource.query('CREATE TABLE aliased (id bigint, state varchar(9))');
      const merge = jest.spyOn(orm.EntityManager.prototype, 'merge');
      await dataSource.manager.insert('Aliased', { state: 'paid' });
      expect(merge).toHaveBeenCalled();
    });

    it("does not change a builder of the application's own", async () => {
      await expect(async () => dataSource.manager.insert('Unknown', {})).rejects.toThrow();
      const builder = dataSource.createQueryBuilder().insert().into('Serial');
      await builder.values({ note: 'a' }).execute();
      const running = builder.into('fast_string').values({ note: 'reused' }).execute();
      const clone = builder.clone().into('Serial').values({ note: 'b' });
      await running;
      expect((await clone.execute()).identifiers).toEqual([{ id: 2 }]);
    });

    it('reports the stored key, although a listener changes it afterwards', async () => {
      const table = dataSource.getRepository(Listening);
      const byEntity = await table.insert(new Listening());
      dataSource.subscribers.unshift({ afterInsert: ({ entity }) => void (entity.id = 'hidden') });
      const bySubscriber = await table.insert({}).finally(() => dataSource.subscribers.shift());
      expect([...byEntity.identifiers, ...bySubscriber.identifiers]).toEqual(
        await table.find({ order: { id: 'ASC' } }),
      );
    });
  });
}
