import { describe, expect, it } from '@jest/globals';
import { compareIds, InvalidSnowflakeError, SnowflakeId } from 'nestjs-snowflake-id';
import { SnowflakePrimaryColumn } from 'nestjs-snowflake-id/typeorm';
import {
  ChildEntity,
  Column,
  Entity,
  JoinColumn,
  JoinTable,
  ManyToMany,
  ManyToOne,
  OneToMany,
  OneToOne,
  TableInheritance,
} from 'typeorm';
import { recordQueries, start } from './app.js';

const ID = expect.stringMatching(/^[1-9]\d+$/);

/**
 * What must hold on every database. `type` is the ID columns' type. `checksEachRow` is for one that
 * checks foreign keys after each row, not after the statement.
 */
export function describeInsertPaths(
  name,
  connection,
  { type = 'bigint', generator = {}, checksEachRow = false } = {},
) {
  abstract class Base {
    @SnowflakePrimaryColumn({ type }) id: string;
  }

  @Entity()
  class Item extends Base {
    @Column({ unique: true }) name: string;
  }

  @Entity()
  class Tag extends Base {}

  @Entity()
  class Cart extends Base {
    @OneToMany(() => Line, (line) => line.cart, { cascade: ['insert'] }) lines;
    @ManyToMany(() => Tag, { cascade: ['insert'] }) @JoinTable() tags;
    @OneToOne(() => Item, { cascade: ['insert'] }) @JoinColumn() gift;
  }

  @Entity()
  class Line extends Base {
    @ManyToOne(() => Cart, (cart) => cart.lines, { cascade: ['insert'] }) cart;
  }

  @Entity()
  class Folder extends Base {
    @ManyToOne(() => Folder, (folder) => folder.children, { cascade: ['insert'] }) parent;
    @OneToMany(() => Folder, (folder) => folder.parent, { cascade: ['insert'] }) children;
  }

  class Trace {
    @SnowflakeId() @Column({ type }) id: string;
  }

  class Audit {
    @Column({ nullable: true }) author: string;
    @Column(() => Trace) trace: Trace;
  }

  @Entity()
  class Payment extends Base {
    @Column(() => Audit) audit: Audit;
  }

  @Entity()
  @TableInheritance({ column: { type: 'varchar', name: 'kind' } })
  class Message extends Base {}

  @ChildEntity()
  class Email extends Message {
    @SnowflakeId() @Column({ type, nullable: true }) threadId: string;
  }

  @Entity()
  class Ledger {
    @SnowflakePrimaryColumn({ type, as: 'bigint', name: 'ledger_id' }) id: bigint;
    @Column() name: string;
  }

  const open = (...entities) => start(connection(), entities, generator);
  const openItems = async () => (await open(Item)).getRepository(Item);
  const openCarts = () => open(Cart, Line, Tag, Item);

  describe(name, () => {
    const paths = {
      save: (items, rows) => items.save(rows),
      insert: (items, rows) => items.insert(rows),
      upsert: (items, rows) => items.upsert(rows, ['name']),
      QueryBuilder: (items, rows) => items.createQueryBuilder().insert().values(rows).execute(),
      'save without listeners': (items, rows) => items.save(rows, { listeners: false }),
      'QueryBuilder without listeners': (items, rows) =>
        items.createQueryBuilder().insert().values(rows).callListeners(false).execute(),
      'insert by table name': (items, rows) => items.manager.insert('item', rows),
      'save in a transaction': (items, rows) =>
        items.manager.transaction((manager) => manager.save(Item, rows)),
    };

    it.each(Object.keys(paths))(
      '%s fills instances and plain objects, with no needless SELECT',
      async (path) => {
        const items = await openItems();
        const queries = recordQueries(items.manager.connection);
        const rows = [items.create({ name: 'a' }), { name: 'b' }, { name: 'c' }];
        await paths[path](items, rows.slice(0, 2));
        await paths[path](items, rows[2]);

        expect(queries.filter((sql) => /INSERT/.test(sql))).toHaveLength(2);
        // On SQLite, only a SELECT can tell whether an upsert has stored our ID.
        const looksUp = path === 'upsert' && connection().type === 'sqljs';
        expect(queries.filter((sql) => /SELECT/.test(sql))).toHaveLength(looksUp ? 2 : 0);
        expect(rows.map(({ id }) => id)).toEqual([ID, ID, ID]);
        expect(await items.find({ order: { id: 'ASC' } })).toEqual(rows);
      },
    );

    it('keeps an ID that is set, on every path', async () => {
      const items = await openItems();
      const rows = Object.keys(paths).map((name, i) => ({ id: `${i}`, name }));
      for (const row of rows) await paths[row.name](items, { ...row });
      expect(await items.find({ order: { id: 'ASC' } })).toEqual(rows);
    });

    it('takes null for no ID', async () => {
      const items = await openItems();
      expect(await items.save({ id: null, name: 'a' })).toEqual({ id: ID, name: 'a' });
    });

    it('refuses an ID that was set as a rounded number', async () => {
      const items = await openItems();
      const insert = items.insert({ id: JSON.parse('653247040368672769'), name: 'a' });
      await expect(insert).rejects.toThrow(InvalidSnowflakeError);
      expect(await items.count()).toBe(0);
    });

    it.each(['save', 'insert'])('%s gives 10,000 rows their IDs in order', async (path) => {
      const items = await openItems();
      const rows = Array.from({ length: 10_000 }, (_, i) => ({ name: `${i}` }));
      await paths[path](items, rows);
      const stored = await items.find({ order: { id: 'ASC' } });
      expect(stored.map(({ id, name }) => id + name).join()).toBe(
        rows.map(({ id }, i) => id + i).join(),
      );
    });

    it('updates the one row whose ID is given, among neighbours', async () => {
      const items = await openItems();
      const rows = await items.save([{ name: 'a' }, { name: 'b' }, { name: 'c' }]);
      rows[1].name = 'changed';
      await items.save(rows);
      expect(await items.find({ order: { id: 'ASC' } })).toEqual(rows);
      expect(await items.findBy({ id: rows[1].id })).toEqual([rows[1]]);
    });

    it('keeps the key of a row that an upsert meets', async () => {
      const items = await openItems();
      const { id } = await items.save({ name: 'a' });
      await items.upsert({ name: 'a' }, ['name']);
      await items.upsert({ id: '7', name: 'a' }, ['name']);
      expect(await items.find()).toEqual([{ id, name: 'a' }]);
    });

    it.each([true, false])(
      'fills every side of a cascade, with listeners %p',
      async (listeners) => {
        const { manager } = await openCarts();
        const queries = recordQueries(manager.connection);
        const cart = await manager.save(
          Cart,
          {
            lines: [{}, {}],
            tags: [{}, {}],
            gift: { name: 'a' },
          },
          { listeners },
        );
        expect(queries.filter((sql) => /SELECT/.test(sql))).toEqual([]);
        const [lines, tags] = [cart.lines, cart.tags].map((rows) => rows.map(({ id }) => ({ id })));
        expect([...lines, ...tags, cart.gift]).toMatchObject(Array(5).fill({ id: ID }));

        await manager.save(Cart, cart);
        const stored = await manager.find(Cart, {
          relations: { lines: true, tags: true, gift: true },
          order: { lines: { id: 'ASC' }, tags: { id: 'ASC' } },
        });
        expect(stored).toEqual([{ id: cart.id, lines, tags, gift: cart.gift }]);
      },
    );

    it('fills a parent that is saved through its child', async () => {
      const { manager } = await openCarts();
      const line = await manager.save(Line, { cart: {} });
      expect(line).toEqual({ id: ID, cart: { id: ID } });
      expect(await manager.find(Line, { relations: { cart: true } })).toEqual([line]);
    });

    it.each([true, false])('fills a tree from its root, with listeners %p', async (listeners) => {
      const { manager } = await open(Folder);
      const root = await manager.save(Folder, { children: [{ children: [{}] }] }, { listeners });
      const [child] = root.children;
      const leaf = await manager.findOne(Folder, {
        where: { id: child.children[0].id },
        relations: { parent: { parent: true } },
      });
      expect(leaf).toMatchObject({ parent: { id: child.id, parent: { id: root.id } } });
    });

    it(`${checksEachRow ? 'stores nothing of' : 'fills'} such a tree that is saved from a leaf`, async () => {
      const { manager } = await open(Folder);
      const save = manager.save(Folder, { parent: {} });
      if (checksEachRow) await expect(save).rejects.toThrow(/foreign key/);
      else expect(await save).toEqual({ id: ID, parent: { id: ID } });
      expect(await manager.count(Folder)).toBe(checksEachRow ? 0 : 2);
    });

    it.each(['save', 'insert'])(
      '%s fills embedded columns: absent, shared or set',
      async (path) => {
        const payments = (await open(Payment)).getRepository(Payment);
        const audit = { author: 'shared', trace: {} };
        const rows = [{}, { audit }, { audit }, { audit: { trace: { id: '7' } } }];
        await paths[path](payments, rows);

        const stored = await payments.find({ order: { id: 'ASC' } });
        expect(stored.map(({ audit }) => audit.trace)).toEqual(
          rows.map(({ audit }) => audit.trace),
        );
        const ids = stored.map(({ audit }) => audit.trace.id);
        expect(ids).toEqual([ID, ID, ID, '7']);
        expect(ids.slice(1).map((id, i) => compareIds(ids[i], id))).toEqual([-1, -1, 1]);
      },
    );

    it('fills an embedded column without listeners, but not in rows that may share it', async () => {
      const payments = (await open(Payment)).getRepository(Payment);
      const audit = { author: 'shared', trace: {} };
      const save = (rows) => payments.save(rows, { listeners: false });
      await expect(save([{ audit }, { audit }])).rejects.toThrow(/audit\.trace\.id .* one row at/);
      const rows = await save([{ audit }]);
      expect(await payments.find()).toEqual(rows);
    });

    it("fills a subclass's column in that subclass's rows alone", async () => {
      const { manager } = await open(Message, Email);
      await manager.save(new Message());
      await manager.save(new Email());
      await manager.insert(Email, {});
      await manager.getRepository(Message).save(new Email());
      const rows = await manager.query('SELECT * FROM message ORDER BY id');
      expect(rows.map(({ threadId }) => threadId !== null)).toEqual([false, true, true, true]);
    });

    it('fills, loads and updates a bigint property', async () => {
      const ledgers = (await open(Ledger)).getRepository(Ledger);
      const ledger = await ledgers.save({ name: 'a' });
      expect(typeof ledger.id).toBe('bigint');
      await ledgers.save({ id: ledger.id, name: 'b' });
      expect(await ledgers.findBy({ id: ledger.id })).toEqual([{ id: ledger.id, name: 'b' }]);
    });
  });
}
