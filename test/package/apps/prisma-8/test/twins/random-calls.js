// Makes one random call. Prisma 8 takes callbacks, so a call cannot be kept as data. Instead, each
// twin makes it from the same seed.
import { and, not, or } from '@prisma/orm-postgres/orm-client';

const one = (to, back, key, isRequired) => ({ to, back, key, isRequired });
const many = (to, back) => ({ to, back, isList: true });

/** For each model: the model that each ID belongs to, with the key first, and its relations. */
const MODELS = {
  User: {
    ids: { id: 'User', bossId: 'User' },
    relations: {
      boss: one('User', 'staff', 'bossId'),
      staff: many('User', 'boss'),
      profile: one('Profile', 'user'),
      posts: many('Post', 'author'),
      liked: many('Post', 'likedBy'),
    },
  },
  Profile: { ids: { userId: 'User' }, relations: { user: one('User', 'profile', 'userId', true) } },
  Post: {
    ids: { id: 'Post', authorId: 'User' },
    relations: { author: one('User', 'posts', 'authorId'), likedBy: many('User', 'liked') },
  },
};

const idsOf = (model) => Object.keys(MODELS[model].ids);
const keyOf = (model) => idsOf(model)[0];
const relationsOf = (model) => Object.entries(MODELS[model].relations);

export function seeded(state) {
  /** A whole number from 0 to `limit - 1`. */
  function below(limit) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  }
  return { below, pick: (choices) => choices[below(choices.length)] };
}

/**
 * `rows` are the stored rows by model, with serial keys. `give` turns such a key into the twin's
 * argument. `trace` gets the name of each of Prisma's calls that is made.
 */
export function randomCalls({ random: { below, pick }, twin, step, rows, unused, give, trace }) {
  const some = (make) => Array.from({ length: 1 + below(2) }, make);
  const anyOf = (makers) => pick(Object.values(makers))();
  const nameIn = (names) => pick(names.split(' '));
  let names = 0;

  function call(target, name, ...args) {
    trace.push(name);
    return target[name](...args);
  }

  const storedRow = (model) => (below(10) ? pick(rows[model]) : undefined);
  const idOf = (model, isOftenRounded) =>
    give(storedRow(model)?.[keyOf(model)] ?? unused(), isOftenRounded);
  const key = (model) => ({ [keyOf(model)]: idOf(model) });
  const anyId = (model) => pick(Object.entries(MODELS[model].ids));

  function condition(model, row, depth) {
    const [field, owner] = anyId(model);
    const [name, { to, isList }] = pick(relationsOf(model));
    const inner = () => condition(model, row, depth - 1);
    return anyOf({
      compare: () => call(row[field], nameIn('eq neq gt lt gte lte'), idOf(owner)),
      list: () =>
        call(
          row[field],
          nameIn('in notIn'),
          some(() => idOf(owner)),
        ),
      empty: () => call(row[field], nameIn('isNull isNotNull')),
      ...(depth > 0 && {
        logic: () => (below(3) ? pick([and, or])(inner(), inner()) : not(inner())),
        related: () => call(row[name], nameIn(isList ? 'some every none' : 'some none'), test(to)),
      }),
    });
  }

  const test = (model) => (below(3) ? (row) => condition(model, row, 1) : key(model));
  const filtered = (model, from) => call(from, 'where', test(model));
  const unique = (model, from) => call(from, nameIn('where whereUnique'), key(model));

  const ordered = (model, from) =>
    call(from, 'orderBy', (row) => call(row[keyOf(model)], nameIn('asc desc')));

  function page(model, from) {
    const sorted = ordered(model, below(2) ? filtered(model, from) : from);
    return anyOf({
      whole: () => sorted,
      cursor: () => call(sorted, 'cursor', key(model)),
      part: () => call(call(sorted, 'limit', 3), 'offset', below(2)),
      distinct: () => call(sorted, nameIn('distinct distinctOn'), keyOf(model)),
    });
  }

  const totals = (model) => (of) => ({
    count: of.count(),
    min: of.min(anyId(model)[0]),
    max: of.max(anyId(model)[0]),
  });

  function shape(model, from, depth = 2) {
    const [name, { to, isList }] = pick(relationsOf(model));
    const related = (rows) => shape(to, isList ? page(to, rows) : rows, depth - 1);
    const largest = (rows) => rows.max(keyOf(to));
    const both = (rows) => call(rows, 'combine', { rows: related(rows), max: largest(rows) });
    return anyOf({
      all: () => from,
      select: () => call(from, 'select', anyId(model)[0], 'name'),
      ...(depth > 0 && {
        include: () => call(from, 'include', name, related),
        summary: () => call(from, 'include', name, isList ? pick([largest, both]) : related),
      }),
    });
  }

  /** A new row, beneath the relation `parent` if it has one. At depth 0 it has no nested writes. */
  function newRow(model, parent, depth) {
    const row = { name: `n${step}.${names++}`, score: below(3) };
    if (model === 'User') row.blocked = some(() => idOf('User'));
    if (model !== 'Profile' && !below(4)) row.id = give(unused());
    for (const [name, relation] of relationsOf(model)) {
      if (name === parent || (!relation.isRequired && below(3))) continue;
      // A row gets our ID before its new parent does, but a serial key after it. Twins would differ.
      const mayCreate = !relation.key || relation.isRequired || 'id' in row;
      const link = (to) =>
        linking(relation, to, depth - 1)[mayCreate ? nameIn('create connect') : 'connect']();
      if (depth > 0 && below(3)) row[name] = link;
      else if (relation.key) row[relation.key] = idOf(relation.to);
    }
    return row;
  }

  function linking({ to, back, isList }, mutator, depth) {
    const isMany = isList && !below(2);
    const link = (name, make) => call(mutator, name, isMany ? some(make) : make());
    return {
      // The rows of a list get our IDs before their children do, but serial keys in between.
      create: () => link('create', () => newRow(to, back, isMany ? 0 : depth)),
      connect: () => link('connect', () => key(to)),
    };
  }

  function columnChange(model) {
    if (model === 'User' && !below(3)) return { blocked: some(() => idOf('User')) };
    const [field, owner] = anyId(model);
    return { score: below(3), [field]: field === 'id' ? give(unused()) : idOf(owner) };
  }

  function change(model) {
    if (!below(4)) return columnChange(model);
    const [name, relation] = pick(relationsOf(model));
    const { to, isList } = relation;
    const data = () => (to === 'User' ? { blocked: [idOf('User')] } : { score: below(3) });
    const write = (mutator) =>
      anyOf({
        ...linking(relation, mutator, 1),
        disconnect: () => call(mutator, 'disconnect', ...(isList ? [some(() => key(to))] : [])),
        update: () => call(filtered(to, mutator), isList ? 'updateAll' : 'updateFirst', data()),
        delete: () => call(filtered(to, mutator), isList ? 'deleteAll' : 'deleteFirst'),
      });
    return { [name]: write };
  }

  function grouped(model, from) {
    const [field, owner] = anyId(model);
    // The types of having() ask for a number.
    const compare = (of) => of[nameIn('min max')](field)[nameIn('eq gt lte')](idOf(owner, true));
    const combined = (of) => (below(2) ? compare(of) : not(or(of.count().gt(5), compare(of))));
    const groups = call(call(from, 'groupBy', field), 'having', combined);
    return groups.orderBy((row) => row[field].asc()).aggregate(totals(model));
  }

  const byName = async (rows) => (await rows).toSorted((a, b) => (a.name < b.name ? -1 : 1));

  /** The calls of the SQL builder, which stands beside the ORM. */
  function builderCalls(db, model) {
    const table = db.sql[twin][model];
    const isKey = (f, fns) => fns.eq(f[keyOf(model)], idOf(model));
    const run = (query) => db.query(query.returning(...idsOf(model)).build());
    return {
      select: () =>
        db.query(
          table
            .select(...idsOf(model))
            .where(isKey)
            .build(),
        ),
      insert: () => run(table.insert([newRow(model, undefined, 0)])),
      update: () => run(table.update(columnChange(model)).where(isKey)),
      delete: () => run(table.delete().where(isKey)),
    };
  }

  async function prepared(db, model, from) {
    const codecId = twin === 'ours' ? 'snowflake/id@1' : 'pg/int8@1';
    const ids = { codecId, many: { elementNullable: false } };
    const statement = await db.prepare({ id: codecId, ids }, (given) => {
      const isGiven = (row) => or(row[keyOf(model)].eq(given.id), row[keyOf(model)].in(given.ids));
      trace.push('prepared');
      return ordered(model, from.where(isGiven)).prepared.all();
    });
    return statement.query(db.runtime?.() ?? db, { id: idOf(model), ids: some(() => idOf(model)) });
  }

  function anyCall(db, model = nameIn('User User Post Post Profile')) {
    const from = db.orm[twin][model];
    const shaped = (rows) => shape(model, rows);
    const newRows = () => [
      some(() => newRow(model, undefined, 0)),
      below(2) ? { onConflict: 'skip' } : undefined,
    ];
    const losers = () => filtered(model, from).where({ score: 0 });
    const update = () => call(shaped(unique(model, from)), 'updateFirst', change(model));
    const create = () => call(shaped(from), 'create', newRow(model, undefined, 2));
    const reviews = () => call(db.orm[twin].Task, 'variant', 'review');
    const review = () => ({ name: `n${step}.${names++}`, postId: idOf('Post') });
    return anyOf({
      all: () => call(shaped(page(model, from)), 'all'),
      first: () => call(shaped(ordered(model, from)), nameIn('first firstOrThrow'), test(model)),
      locked: () =>
        call(unique(model, from), nameIn('forUpdate forNoKeyUpdate forShare forKeyShare')).first(),
      fragment: () => call(page(model, from), 'with', call(from, 'fragment', shaped)).all(),
      aggregate: () => call(filtered(model, from), 'aggregate', totals(model)),
      grouped: () => grouped(model, from),
      prepared: () => prepared(db, model, from),
      builder: () => anyOf(builderCalls(db, model)),
      // These two have many more forms than the other calls.
      ...Object.fromEntries(
        [create, create, create, update, update, update, update, update].entries(),
      ),
      createAll: () => byName(call(from, 'createAll', ...newRows())),
      createAndCount: () => call(from, 'createAndCount', ...newRows()),
      upsert: () =>
        call(shaped(from), 'upsert', {
          create: { ...newRow(model, undefined, 0), name: storedRow(model)?.name ?? `n${step}` },
          update: below(2) ? columnChange(model) : { score: below(3) },
          conflictOn: [pick(['name', keyOf(model)])],
        }),
      updateAll: () => byName(call(filtered(model, from), 'updateAll', columnChange(model))),
      updateAndCount: () => call(filtered(model, from), 'updateAndCount', columnChange(model)),
      deleteFirst: () => call(shaped(unique(model, from)), 'deleteFirst'),
      deleteMany: () =>
        below(2) ? byName(call(losers(), 'deleteAll')) : call(losers(), 'deleteAndCount'),
      variant: () => (below(2) ? reviews().create(review()) : reviews().createAll(some(review))),
    });
  }

  const inTransaction = (db, isKept) =>
    db.transaction(async (tx) => {
      const results = [await anyCall(tx), await anyCall(tx)];
      if (!isKept) throw new RangeError('Rolled back');
      return results;
    });

  return {
    create: (db, model) => db.orm[twin][model].create(newRow(model, undefined, 1)),
    any: (db) => (below(6) ? anyCall(db) : inTransaction(db, below(4))),
  };
}
