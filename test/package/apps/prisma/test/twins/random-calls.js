// Makes random calls for the twin models. A write never filters or sorts by the key of a row that it
// has just made, because the serial twin gets its stand-in only after the call.
import { Given } from './twin-ids.js';

const one = (to, back, more) => ({ to, back, ...more });
const many = (to, back, more) => ({ to, back, isList: true, ...more });

/** For each model: the model that each ID belongs to, and its relations. */
const MODELS = {
  User: {
    ids: { id: 'User', bossId: 'User' },
    relations: {
      boss: one('User', 'staff', { key: 'bossId' }),
      staff: many('User', 'boss'),
      profile: one('Profile', 'user'),
      posts: many('Post', 'author'),
      saved: many('Post', 'savedBy', { hasOwnTable: true }),
      likes: many('Like', 'user'),
    },
  },
  Profile: {
    ids: { userId: 'User' },
    relations: { user: one('User', 'profile', { key: 'userId', isRequired: true }) },
  },
  Post: {
    ids: { id: 'Post', authorId: 'User' },
    relations: {
      author: one('User', 'posts', { key: 'authorId' }),
      savedBy: many('User', 'saved', { hasOwnTable: true }),
      likes: many('Like', 'post'),
    },
  },
  Like: {
    ids: { userId: 'User', postId: 'Post' },
    relations: {
      user: one('User', 'likes', { key: 'userId', isRequired: true }),
      post: one('Post', 'likes', { key: 'postId', isRequired: true }),
    },
  },
};

const idsOf = (model) => Object.keys(MODELS[model].ids);
const relationsOf = (model) => Object.entries(MODELS[model].relations);
const allOf = (fields) => Object.fromEntries(fields.map((field) => [field, true]));

/** `rows()` gives the stored rows of our twin, by model. */
export function randomCalls(ids, provider, rows) {
  const { pick } = ids;
  const isPostgres = provider === 'postgresql';
  const maybe = (make, oneIn = 2) => (ids.below(oneIn) ? {} : make());
  const some = (make) => Array.from({ length: 1 + ids.below(2) }, make);
  const oneOrSome = (make) => (ids.below(2) ? make() : some(make));
  const anyOf = (makers) => pick(Object.values(makers))();
  const oneKey = (makers) => {
    const key = pick(Object.keys(makers));
    return { [key]: makers[key]() };
  };
  const each = (keys, make) => Object.fromEntries(keys.split(' ').map((key) => [key, make]));
  let names = 0;

  const storedRow = (model) => (ids.below(10) ? pick(rows()[model]) : undefined);
  const idOf = (model) => ids.give(storedRow(model)?.id ?? ids.unused());
  const userIds = () => some(() => idOf('User'));
  const amount = (exact) =>
    ids.below(4) ? pick([exact, BigInt(exact)]) : new Given(2 ** 60, 0, true);

  function unique(model) {
    const row = storedRow(model);
    if (row && !ids.below(5)) return { name: row.name };
    const value = (field) => ids.give(row?.[field] ?? ids.unused());
    if (model === 'Profile') return { userId: value('userId') };
    if (model !== 'Like') return { id: value('id') };
    return { userId_postId: { userId: value('userId'), postId: value('postId') } };
  }

  const comparison = (id) =>
    oneKey({
      ...each('equals lt lte gt gte', id),
      ...each('in notIn', () => some(id)),
      not: () => (ids.below(2) ? id() : comparison(id)),
    });

  function columnFilter(model) {
    if (model === 'User' && isPostgres && !ids.below(3)) {
      const lists = each('equals hasEvery hasSome', userIds);
      return {
        blocked: oneKey({ ...lists, has: () => idOf('User'), isEmpty: () => !ids.below(2) }),
      };
    }
    const [field, owner] = pick(Object.entries(MODELS[model].ids));
    return { [field]: ids.below(3) ? comparison(() => idOf(owner)) : idOf(owner) };
  }

  function filter(model, depth = 2) {
    if (depth === 0 || ids.below(2)) return columnFilter(model);
    if (!ids.below(3))
      return oneKey(each('AND OR NOT', () => some(() => filter(model, depth - 1))));
    const [name, { to, isList }] = pick(relationsOf(model));
    const inner = () => filter(to, depth - 1);
    if (!isList && !ids.below(3)) return { [name]: inner() };
    return { [name]: oneKey(each(isList ? 'some every none' : 'is isNot', inner)) };
  }

  const page = (model) => ({
    orderBy: [...idsOf(model).map((field) => ({ [field]: pick(['asc', 'desc']) }))],
    ...maybe(() => ({ where: filter(model) })),
    ...maybe(() => ({ cursor: unique(model), skip: ids.below(2) }), 4),
    ...maybe(() => ({ take: pick([2, 5, -2]) }), 4),
  });

  const list = (model) => ({
    ...page(model),
    ...maybe(() => ({ distinct: [pick(idsOf(model))] }), 5),
  });

  function shape(model, isRead, depth = 2) {
    if (depth === 0) return {};
    const [name, { to, isList }] = pick(relationsOf(model));
    const order = () => (isRead ? list(to) : { orderBy: { name: 'asc' } });
    const related = () => ({ [name]: { ...(isList && order()), ...shape(to, isRead, depth - 1) } });
    const count = () => ({ _count: { select: { [name]: { where: filter(to, 0) } } } });
    return anyOf({
      all: () => ({}),
      omit: () => ({ omit: allOf([pick(idsOf(model))]) }),
      select: () => ({ select: { ...allOf([pick(idsOf(model))]), ...related() } }),
      include: () => ({ include: { ...related(), ...(isList && isRead && maybe(count)) } }),
    });
  }

  // Bare Prisma fails to join a model that has a list of bigints.
  const strategy = () =>
    isPostgres && { relationLoadStrategy: new Given(pick(['join', 'query']), 'query') };
  const read = (model) => ({ ...shape(model, true), ...strategy() });
  const written = (model) => ({ ...shape(model, false), ...strategy() });

  /** A new row, beneath the relation `parent` if it has one. A flat row has no nested writes. */
  function newRow(model, parent, depth, isFlat = depth <= 0 || !ids.below(2)) {
    const row = { name: `n${names++}`, score: ids.below(3) };
    if (model === 'User') {
      Object.assign(
        row,
        maybe(() => ({ data: { id: '007', posts: [1] } }), 4),
      );
      if (isPostgres) row.blocked = ids.below(2) ? userIds() : { set: userIds() };
    }
    if (isFlat && 'id' in MODELS[model].ids && !ids.below(3)) row.id = ids.give(ids.unused());
    for (const [name, relation] of relationsOf(model)) {
      if (name === parent || (!relation.isRequired && ids.below(relation.key ? 2 : 5))) continue;
      if (!isFlat) row[name] = oneKey(creatingWrites(relation, depth - 1));
      else if (relation.key) row[relation.key] = idOf(relation.to);
    }
    return row;
  }

  function creatingWrites({ to, back, isList, hasOwnTable }, depth) {
    const times = isList ? oneOrSome : (make) => make();
    const create = () => newRow(to, back, depth);
    const createMany = () => ({ data: oneOrSome(() => newRow(to, back, 0)) });
    return {
      create: () => times(create),
      connect: () => times(() => unique(to)),
      connectOrCreate: () => times(() => ({ where: unique(to), create: create() })),
      ...(isList && !hasOwnTable && { createMany }),
    };
  }

  function columnChange(model, parent) {
    const [field, owner] = pick(Object.entries(MODELS[model].ids));
    const score = { score: ids.below(3) };
    if (field === MODELS[model].relations[parent]?.key) return score;
    if (model === 'User' && isPostgres && !ids.below(3)) {
      return { blocked: oneKey({ set: userIds, push: () => oneOrSome(() => idOf('User')) }) };
    }
    const id = () => (field === 'id' ? ids.give(ids.unused()) : idOf(owner));
    const arithmetic = each('increment decrement multiply divide', () => new Given(1, 1, true));
    const value = ids.below(6) ? pick([id, () => ({ set: id() })])() : oneKey(arithmetic);
    return { ...score, [field]: value };
  }

  function change(model) {
    if (!ids.below(4)) return columnChange(model);
    const [name, relation] = pick(relationsOf(model));
    const { to, back, isList, isRequired } = relation;
    const data = () => columnChange(to, back);
    const upsert = () => ({ create: newRow(to, back, 0), update: data() });
    const where = () => columnFilter(to);
    const toMany = {
      ...each('set disconnect delete', () => oneOrSome(() => unique(to))),
      update: () => oneOrSome(() => ({ where: unique(to), data: data() })),
      upsert: () => ({ where: unique(to), ...upsert() }),
      updateMany: () => ({ where: where(), data: data() }),
      deleteMany: () => oneOrSome(where),
    };
    const toOne = {
      update: () =>
        pick([data, () => ({ data: data() }), () => ({ where: where(), data: data() })])(),
      upsert,
      ...(!isRequired && each('disconnect delete', () => (ids.below(2) ? true : where()))),
    };
    return { [name]: oneKey({ ...creatingWrites(relation, 1), ...(isList ? toMany : toOne) }) };
  }

  const newRows = (model) => ({
    data: oneOrSome(() => newRow(model, undefined, 0)),
    ...(provider !== 'sqlite' && { skipDuplicates: !ids.below(2) }),
  });
  // A smaller limit would leave the choice of rows to the database.
  const matching = (model) => ({ where: filter(model), ...maybe(() => ({ limit: 1000 }), 4) });
  const changeMany = (model) => ({ ...matching(model), data: columnChange(model) });
  const totals = (model) => ({
    ...each('_min _max _count', allOf(idsOf(model))),
    ...each('_sum _avg', { score: true }),
  });

  function groupBy(model) {
    const [field, owner] = pick(Object.entries(MODELS[model].ids));
    const compare = () => comparison(() => idOf(owner));
    const having = anyOf({
      compare,
      extremes: () => oneKey(each('_min _max', compare)),
      sums: () => oneKey({ _sum: () => ({ gt: amount(0) }), _count: () => ({ gt: 0 }) }),
    });
    return {
      by: [field],
      orderBy: { [field]: 'asc' },
      having: { [field]: having },
      ...totals(model),
    };
  }

  const reads = {
    ...each('findUnique findUniqueOrThrow', (model) => ({ where: unique(model), ...read(model) })),
    ...each('findFirst findFirstOrThrow findMany', (model) => ({ ...list(model), ...read(model) })),
    count: (model) => ({ ...page(model), ...maybe(() => ({ select: allOf(idsOf(model)) })) }),
    aggregate: (model) => ({ ...page(model), ...totals(model) }),
    groupBy,
  };
  const writes = {
    create: (model) => ({ data: newRow(model, undefined, 2), ...written(model) }),
    createMany: newRows,
    update: (model) => ({ where: unique(model), data: change(model), ...written(model) }),
    updateMany: changeMany,
    upsert: (model) => ({
      where: unique(model),
      create: newRow(model, undefined, 1),
      update: change(model),
      ...written(model),
    }),
    delete: (model) => ({ where: unique(model), ...written(model) }),
    deleteMany: (model) => ({ ...matching(model), where: { AND: [filter(model), { score: 0 }] } }),
    ...(provider !== 'mysql' && { createManyAndReturn: newRows, updateManyAndReturn: changeMany }),
  };

  function call(operation, model = pick(['User', 'User', 'Post', 'Post', 'Profile', 'Like'])) {
    const args = { ...reads, ...writes }[operation](model);
    if (!operation.startsWith('findUnique') || ids.below(2)) return { model, operation, args };
    const [relation, { to, isList }] = pick(relationsOf(model));
    const fluent = { relation, args: isList ? list(to) : {} };
    return { model, operation, args: { where: args.where, ...strategy() }, fluent };
  }

  return {
    call,
    anyRead: () => call(pick([...Object.keys(reads), 'findMany', 'findMany'])),
    // An update has many more forms than the other writes.
    anyWrite: () => call(ids.below(3) ? pick(Object.keys(writes)) : 'update'),
    lookUps(model = pick(Object.keys(MODELS))) {
      const args = () => ({ where: unique(model) });
      return [1, 2, 3].map(() => ({ model, operation: 'findUnique', args: args() }));
    },
  };
}
