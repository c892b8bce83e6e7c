// The fast path for a table that generates no values must give what TypeORM's own merge gives.
import { afterAll, afterEach, beforeAll, describe, expect, it, jest } from '@jest/globals';
import fc from 'fast-check';

const CALLS = {
  insert: (table, rows) => table.insert(rows),
  insertOne: (table, rows) => table.insert(rows[0] ?? []),
  inTransaction: (table, rows) => table.manager.transaction((it) => it.insert(table.target, rows)),
};

/** The twins get different IDs, so each ID is replaced by the order in which it first appears. */
function numbered(outcome) {
  const seen = [];
  const text = JSON.stringify(outcome, (_, value) =>
    value === undefined || typeof value === 'bigint' ? `${typeof value} ${value}` : value,
  );
  return text.replace(/\d{15,}/g, (id) => {
    if (!seen.includes(id)) seen.push(id);
    return `#${seen.indexOf(id)}`;
  });
}

export function describeFastPath(orm, open, type) {
  describe('an insert into a table that generates no values', () => {
    let dataSource, Listening;

    beforeAll(async () => {
      const { entity, Column, PrimaryGeneratedColumn, SnowflakePrimaryColumn } = orm;
      const note = () => Column('varchar', { unique: true });
      const twins = ['string', 'bigint'].flatMap((as) =>
        ['fast', 'slow'].map((path) =>
          entity(`${path}_${as}`, {
            key: SnowflakePrimaryColumn({ as, name: 'id' }),
            note: note(),
          }),
        ),
      );
      Listening = entity('Listening', { id: SnowflakePrimaryColumn(), hide: orm.AfterInsert() });
      Listening.prototype.hide = function () {
        this.id = 'hidden';
      };
      const serial = entity('Serial', { id: PrimaryGeneratedColumn(), note: note() });
      // While the adapter is attached, the slow twins seem to generate their columns.
      const generated = jest
        .spyOn(orm.EntityMetadata.prototype, 'getInsertionReturningColumns')
        .mockImplementation(function () {
          return this.name.startsWith('slow') ? this.columns : [];
        });
      dataSource = await open([...twins, Listening, serial]).finally(() => generated.mockRestore());
    });
    afterAll(() => dataSource?.destroy());
    afterEach(() => jest.restoreAllMocks());

    it('skips the merge', async () => {
      const merge = jest.spyOn(orm.EntityManager.prototype, 'merge');
      await dataSource.manager.insert('fast_string', { note: 'merge' });
      expect(merge).not.toHaveBeenCalled();
      await dataSource.manager.insert('slow_string', { note: 'merge' });
      expect(merge).toHaveBeenCalled();
    });

    it('gives the same results and rows as with the merge', async () => {
      const row = fc.record(
        {
          key: fc.constantFrom(undefined, null, '7', 8, 9n, '007', '-5'),
          note: fc.constantFrom('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'),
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
        fc.constantFrom('string', 'bigint'),
        fc.array(step, { minLength: 1, maxLength: 3 }),
        async (as, steps) =>
          expect(await outcomeOf(`fast_${as}`, steps)).toBe(await outcomeOf(`slow_${as}`, steps)),
      );
      await fc.assert(property, { seed: type.length, numRuns: 40 });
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
