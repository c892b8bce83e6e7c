// The same random calls on entities with serial keys and on entities with ours. Results and stored rows
// must agree, unless ours refuses a rounded number before it changes anything.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { calls, inserts, withoutIds } from './calls.js';

const SEED = Number(process.env.TWIN_SEED ?? 1);
const FORMS = [String, Number, BigInt];
const KEYS = [
  { type: 'bigint' },
  { type: 'varchar', length: 19 },
  { type: 'decimal', precision: 19 },
  { type: 'varchar', as: 'bigint' },
];
const TYPES = [
  'repository/Repository',
  'repository/TreeRepository',
  'entity-manager/EntityManager',
  'query-builder/WhereExpressionBuilder',
  'query-builder/InsertQueryBuilder',
  'query-builder/RelationQueryBuilder',
];

export function itKnowsEveryCall(orm) {
  it('has no call in its types that the twins do not know', () => {
    const methods = TYPES.flatMap((file) =>
      readFileSync(join(orm.folder, `${file}.d.ts`), 'utf8').match(/(?<=^ {4})\w+(?=[(<])/gm),
    );
    const operators = readdirSync(join(orm.folder, 'find-options/operator'));
    const known = [...Object.keys({ ...calls, ...inserts }), ...withoutIds];
    const listed = [...methods, ...operators.map((file) => file.split('.')[0])];
    expect(listed.filter((name) => !known.includes(name))).toEqual([]);
  });
}

export function describeTwins(orm, open, place, withEveryKey) {
  // On MySQL and MariaDB, this release makes a closure table of decimal(10), and so fails to save.
  const keys = KEYS.filter(({ type }) => type !== 'decimal' || !/^0\.3\.20 m/.test(place));
  it.each(withEveryKey ? keys : [KEYS[0]])(
    'a twin with the key %j agrees with a serial one',
    async (key) => {
      expect.hasAssertions();
      const serial = () => orm.PrimaryGeneratedColumn({ type: 'bigint' });
      const models = [
        model(orm, 'Serial', serial, orm.Column('bigint', { nullable: true })),
        model(
          orm,
          'Our',
          () => orm.SnowflakePrimaryColumn(key),
          orm.SnowflakeColumn({ ...key, nullable: true }),
        ),
      ];
      const dataSource = await open(models.flat());
      try {
        const twins = models.map((entities) => new Twin(orm, dataSource, entities));
        const seed = Buffer.from(place + JSON.stringify(key)).reduce(
          (sum, byte) => (sum * 31 + byte) | 0,
          SEED,
        );
        for (const [i, step] of steps(seed, key === KEYS[0]).entries()) {
          await take({ ...step, name: `row ${i}`, key }, twins);
        }
      } finally {
        await dataSource.destroy();
      }
    },
  );
}

/** Every call, in a random order: with each form of an ID, or else with one. */
function steps(seed, inEachForm) {
  const names = Object.keys({ ...calls, ...inserts });
  const all = names.flatMap((call) =>
    inEachForm ? FORMS.map((form) => ({ call, form })) : { call },
  );
  const [order] = fc.sample(fc.shuffledSubarray(all, { minLength: all.length }), {
    seed,
    numRuns: 1,
  });
  const picks = fc.sample(fc.noBias(fc.array(fc.nat(), { minLength: 6, maxLength: 6 })), {
    seed,
    numRuns: all.length,
  });
  return order.map((step, i) => ({ form: FORMS[picks[i][5] % 3], ...step, picks: picks[i] }));
}

async function take(step, [serial, ours]) {
  for (const twin of [serial, ours]) await twin.restock(step.name);
  const where = `${step.name}: ${step.call}, with a ${step.form.name}`;
  const before = ours.rows;
  const outcome = await ours.run(step);
  const isRounded = step.form === Number && /rounded/.test(outcome.error);
  // TypeORM passes some keys through JSON.stringify.
  if (isRounded || (step.key.as === 'bigint' && /serialize a BigInt/.test(outcome.error))) {
    expect({ where, rows: ours.rows }).toEqual({ where, rows: before });
    return;
  }
  // TypeORM mistakes some numbers and bigints for a serial key too, so strings show what a call means.
  const expected = await serial.run({ ...step, form: String });
  const seen = ({ error, result }, { rows }) => ({ where, result, rows, failed: Boolean(error) });
  expect({ ...seen(outcome, ours), error: expected.error ? '' : outcome.error }).toEqual({
    ...seen(expected, serial),
    error: outcome.error ? '' : expected.error,
  });
  if (step.call in inserts)
    expect({ where, wrong: outcome.wrongKeys }).toEqual({ where, wrong: [] });
}

function model(orm, prefix, key, editorId) {
  const { entity, Column } = orm;
  const name = () => Column('varchar', { unique: true });
  const User = entity(`${prefix}User`, {
    id: key(),
    name: name(),
    note: Column('varchar', { default: '' }),
    score: Column('int', { default: 0 }),
    deletedAt: orm.DeleteDateColumn(),
    posts: orm.OneToMany(() => Post, 'author', { cascade: ['insert'] }),
  });
  const Tag = entity(
    `${prefix}Tag`,
    { id: key(), name: name(), parent: orm.TreeParent(), children: orm.TreeChildren() },
    orm.Tree('closure-table'),
  );
  const Post = entity(`${prefix}Post`, {
    id: key(),
    name: name(),
    editorId,
    author: orm.ManyToOne(() => User, 'posts', { onDelete: 'SET NULL' }),
    tags: [
      orm.ManyToMany(() => Tag),
      orm.JoinTable({
        name: `${prefix.toLowerCase()}link`,
        joinColumn: { name: 'post' },
        inverseJoinColumn: { name: 'tag' },
      }),
    ],
  });
  return [User, Post, Tag];
}

/** One side. Its keys differ from the other's, so it shows each key as the name of its row. */
class Twin {
  rows = { user: [], post: [], tag: [], link: [] };
  /** For each table, the key of every row that it has held, by name. */
  keys = { user: new Map(), post: new Map(), tag: new Map() };

  constructor(orm, dataSource, [User, Post, Tag]) {
    const users = dataSource.getRepository(User);
    const table = users.metadata.tableName;
    const placeholder = dataSource.options.type === 'postgres' ? '$1' : '?';
    const [posts, tags] = [dataSource.getRepository(Post), dataSource.getTreeRepository(Tag)];
    this.tools = { ...orm, users, posts, tags, table, placeholder };
    this.prefix = table.replace('user', '');
    this.dataSource = dataSource;
    dataSource.subscribers.push({
      beforeQuery: ({ query }) => void (this.isStale ||= !query.startsWith('SELECT')),
    });
  }

  /** Keeps four rows in each table. Our first user has an old serial key, which is a safe number. */
  async restock(step) {
    const short = ['user', 'post', 'tag'].filter((table) => this.rows[table].length < 4);
    for (const table of short) {
      const rows = [0, 1, 2, 3].map((i) => ({ name: `${table} ${i} before ${step}` }));
      if (table === 'user' && this.keys.user.size === 0 && this.prefix === 'our') rows[0].id = 1;
      await this.tools[`${table}s`].save(rows);
    }
    if (short.length > 0) await this.read();
  }

  async run({ call, form, name, picks }) {
    const pick = (list, i) => list[picks[i] % list.length];
    const key = (table, i) => form(this.keys[table].get(pick(this.rows[table], i).name));
    const context = {
      __proto__: this.tools,
      name,
      user: key('user', 0),
      other: key('user', 1),
      any: form(pick([...this.keys.user.values()], 2)),
      post: key('post', 3),
      tag: key('tag', 4),
    };
    const taken = pick(this.rows.user, 0);
    const rows = [
      { name: taken.name, note: picks[1] % 2 ? name : taken.note },
      { name, note: name },
    ];
    if (picks[2] % 2) rows.reverse();
    this.isStale = false;
    try {
      const result = await (calls[call] ?? inserts[call])(context, rows);
      await this.read();
      if (call in inserts) return { wrongKeys: this.wrongKeys(rows, result, name) };
      return { result: this.show(result?.raw ? { affected: result.affected } : result) };
    } catch (error) {
      await this.read();
      return { error: String(error) };
    }
  }

  /** A serial key is no model here: after a conflict, TypeORM gives it to the wrong row of a list. */
  wrongKeys(rows, { identifiers }, newName) {
    return rows.filter((row, i) =>
      [row.id, identifiers[i]?.id].some(
        (id) =>
          String(id) !== this.keys.user.get(row.name) && (id !== undefined || row.name === newName),
      ),
    );
  }

  async read() {
    if (!this.isStale) return;
    this.isStale = false;
    const tables = Object.keys(this.rows);
    const stored = await Promise.all(
      tables.map((table) =>
        this.dataSource.query(
          `SELECT * FROM ${this.prefix}${table} ORDER BY ${table === 'link' ? 'post, tag' : 'name'}`,
        ),
      ),
    );
    for (const [i, keys] of Object.values(this.keys).entries()) {
      for (const { name, id } of stored[i]) if (!keys.has(name)) keys.set(name, id);
    }
    this.rows = Object.fromEntries(tables.map((table, i) => [table, this.show(stored[i], table)]));
  }

  /** `value` with names in place of keys. `table` is a hint, for an object that has no name. */
  show(value, table) {
    if (value instanceof Date) return 'a date';
    if (Array.isArray(value)) return value.map((item) => this.show(item, table));
    if (typeof value !== 'object' || value === null) return value;
    const entries = Object.entries(value).map(([property, item]) => {
      const target = REFERENCES[property];
      if (item === null || typeof item === 'object') return [property, this.show(item, target)];
      if (property === 'id') return [property, this.nameOf(item, table, value.name)];
      return [property, target ? this.nameOf(item, target) : item];
    });
    return Object.fromEntries(entries);
  }

  nameOf(key, table, name) {
    if (name)
      return Object.values(this.keys).some((keys) => keys.get(name) === String(key)) ? name : key;
    // The result is an object that the call was given, so its key is as the call wrote it.
    if (!table) return 'a key';
    return [...this.keys[table]].find(([, each]) => each === String(key))?.[0] ?? key;
  }
}

const REFERENCES = {
  author: 'user',
  authorId: 'user',
  editorId: 'user',
  post: 'post',
  posts: 'post',
  tag: 'tag',
  tags: 'tag',
  parent: 'tag',
  parentId: 'tag',
};
