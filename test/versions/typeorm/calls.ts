// What the twins do. A key starts with the name of a method or operator in TypeORM's types.
//
// A call gets one twin's repositories, and `user`, `other`, `post` and `tag`: the keys of stored rows.
// `any` may also be the key of a deleted user. No row has the name `name` yet.

const order = { id: 'ASC' };
const select = ({ users }) => users.createQueryBuilder('u').orderBy('u.id');
const insert = ({ users }, rows) => users.createQueryBuilder().insert().values(rows);
const relation = (repository, name) => repository.createQueryBuilder().relation(name);
const byName = (rows) => rows.toSorted((a, b) => a.name.localeCompare(b.name));

/** TypeORM hands an operator to a column in another way for a read than for a write. */
function operators(makers) {
  return Object.entries(makers).flatMap(([name, make]) => [
    [name, (t) => t.users.find({ where: { id: make(t) }, order })],
    [`${name} in a write`, (t) => t.users.update({ id: make(t) }, { note: t.name })],
  ]);
}

/** These get a new user and one whose name is taken, in either order, and must report their keys. */
export const inserts = {
  insert: (t, rows) => {
    for (const row of rows) if (row.name !== t.name) row.name = `${t.name} too`;
    return t.users.insert(rows);
  },
  upsert: (t, rows) => t.users.upsert(rows, ['name']),
  'upsert of one row': (t, rows) => {
    rows.pop();
    return t.users.upsert(rows[0], ['name']);
  },
  'upsert of changes': (t, rows) =>
    t.users.upsert(rows, { conflictPaths: ['name'], skipUpdateIfNoValuesChanged: true }),
  orIgnore: (t, rows) => insert(t, rows).orIgnore().execute(),
  orUpdate: (t, rows) => insert(t, rows).orUpdate(['note'], ['name']).execute(),
};

export const calls = {
  hasId: (t) => t.users.hasId({ id: t.user }),
  getId: (t) => t.users.findBy({ id: t.users.getId({ id: t.user }) }),
  create: (t) => t.posts.save(t.posts.create({ name: t.name, editorId: t.user })),
  merge: async (t) =>
    t.posts.save(t.posts.merge(await t.posts.findOneBy({ id: t.post }), { editorId: t.user })),
  preload: (t) => t.users.preload({ id: t.any, note: t.name }),
  save: (t) => t.users.save([{ id: t.user, note: t.name }, { name: t.name }]),
  'save of relations': (t) =>
    t.posts.save({ id: t.post, author: { id: t.user }, tags: [{ id: t.tag }] }),
  'save of a new row': (t) => t.posts.save({ name: t.name, author: t.user, tags: [{ id: t.tag }] }),
  'save of a cascade': (t) => t.users.save({ name: t.name, posts: [{ name: t.name }] }),
  'save without listeners': (t) =>
    t.users.save([{ name: t.name, posts: [{ name: t.name }] }, { name: `${t.name} too` }], {
      listeners: false,
    }),
  'save of a branch without listeners': (t) =>
    t.tags.save({ name: t.name, parent: { id: t.tag } }, { listeners: false }),
  'save of a list': (t) => t.users.save({ id: t.user, posts: [{ id: t.post }] }),
  remove: (t) => t.users.remove(t.users.create({ id: t.any })).then(() => {}),
  softRemove: (t) => t.users.softRemove({ id: t.user }).then(() => {}),
  recover: (t) => t.users.recover({ id: t.user }).then(() => {}),
  'insert of references': (t) =>
    t.posts.insert({ name: t.name, editorId: t.user, author: { id: t.other } }).then(() => {}),
  update: (t) => t.users.update(t.any, { note: t.name }),
  'update of a list': (t) => t.users.update([t.any, t.other], { note: t.name }),
  'update of references': (t) => t.posts.update(t.post, { editorId: t.any, author: t.user }),
  'update by a relation': (t) => t.posts.update({ author: { id: t.user } }, { editorId: null }),
  updateAll: (t) => t.posts.updateAll?.({ editorId: t.user }),
  delete: (t) => t.users.delete(t.any),
  'delete of a list': (t) => t.posts.delete([t.post]),
  'delete by a reference': (t) => t.posts.delete({ editorId: t.any, id: t.post }),
  softDelete: (t) => t.users.softDelete(t.any),
  restore: (t) => t.users.restore([t.any, t.other]),
  increment: (t) => t.users.increment({ id: t.any }, 'score', 2),
  decrement: (t) => t.users.decrement({ id: t.any }, 'score', 1),
  exist: (t) => t.users.exist?.({ where: { id: t.any } }),
  exists: (t) => t.users.exists({ where: { id: t.any } }),
  existsBy: (t) => t.posts.existsBy({ editorId: t.any }),
  count: (t) => t.posts.count({ where: { tags: { id: t.tag } } }),
  countBy: (t) => t.posts.countBy({ author: { id: t.any } }),
  sum: (t) => t.users.sum('score', { id: t.any }),
  average: (t) => t.users.average('score', { id: t.any }),
  minimum: (t) => t.users.minimum('score', { id: t.any }),
  maximum: (t) => t.users.maximum('score', { id: t.any }),
  find: (t) =>
    t.posts.find({
      where: { id: t.post },
      relations: { author: true, tags: true },
      order: { tags: order },
    }),
  'find in pages': (t) =>
    t.posts.find({ where: { id: t.Not(t.post) }, relations: { author: true }, order, take: 2 }),
  'find with a query for each relation': (t) =>
    t.posts.find({
      where: { id: t.post },
      relations: { author: true },
      relationLoadStrategy: 'query',
    }),
  'find with a query for each list': (t) =>
    t.users
      .find({ relations: { posts: true }, relationLoadStrategy: 'query', order })
      .then((users) => users.map(({ posts }) => byName(posts))),
  'find by an operator on a relation': (t) =>
    t.posts.find({ where: { author: t.In([t.user, t.other]) }, order }),
  findBy: (t) => t.users.findBy([{ id: t.any }, { id: t.other }]).then(byName),
  findByIds: (t) => t.users.findByIds?.([t.any, t.other]).then(byName),
  findAndCount: (t) => t.users.findAndCount({ where: { id: t.any } }),
  findAndCountBy: (t) => t.users.findAndCountBy({ id: t.any }),
  findOne: (t) =>
    t.posts.findOne({ where: { id: t.post }, loadRelationIds: { relations: ['author'] } }),
  findOneBy: (t) => t.users.findOneBy({ id: t.any }),
  findOneById: (t) => t.users.findOneById?.(t.any),
  findOneOrFail: (t) => t.users.findOneOrFail({ where: { id: t.any } }),
  findOneByOrFail: (t) => t.users.findOneByOrFail({ id: t.any }),
  query: (t) => t.users.query(`SELECT name FROM ${t.table} WHERE id = ${t.placeholder}`, [t.any]),
  sql: (t) => t.users.sql && t.users.sql`SELECT name FROM ${() => t.table} WHERE id = ${t.any}`,
  transaction: (t) => t.users.manager.transaction((it) => it.delete(t.posts.target, t.post)),

  where: (t) => select(t).where('u.id = :id', { id: t.any }).getMany(),
  andWhere: (t) =>
    select(t).andWhere('u.id BETWEEN :low AND :high', { low: t.user, high: t.other }).getMany(),
  orWhere: (t) =>
    select(t)
      .where({ id: t.any })
      .orWhere('u.id IN (:...ids)', { ids: [t.user, t.other] })
      .getMany(),
  whereInIds: (t) => select(t).whereInIds([t.any, t.other]).getMany(),
  andWhereInIds: (t) => select(t).where('u.score >= 0').andWhereInIds(t.any).getMany(),
  orWhereInIds: (t) => select(t).whereInIds([]).orWhereInIds({ id: t.any }).getMany(),

  of: (t) => relation(t.users, 'posts').of(t.user).add(t.post),
  set: (t) => relation(t.posts, 'author').of(t.post).set(t.user),
  add: (t) => relation(t.posts, 'tags').of(t.post).add(t.tag),
  'remove from a join table': (t) => relation(t.posts, 'tags').of(t.post).remove(t.tag),
  'remove from a list': (t) => relation(t.users, 'posts').of(t.user).remove(t.post),
  addAndRemove: (t) => relation(t.posts, 'tags').of(t.post).addAndRemove(t.tag, t.tag),
  loadOne: (t) => relation(t.posts, 'author').of(t.post).loadOne(),
  loadMany: (t) => relation(t.posts, 'tags').of(t.post).loadMany().then(byName),

  findTrees: (t) =>
    t.tags.findTrees().then((roots) => roots.map((it) => it.children.length).sort()),
  findDescendants: (t) => t.tags.findDescendants({ id: t.tag }).then(byName),
  findDescendantsTree: (t) =>
    t.tags.findDescendantsTree({ id: t.tag }, { depth: 1 }).then((it) => byName(it.children)),
  countDescendants: (t) => t.tags.countDescendants({ id: t.tag }),
  findAncestors: (t) => t.tags.findAncestors({ id: t.tag }).then(byName),
  findAncestorsTree: (t) => t.tags.findAncestorsTree({ id: t.tag }).then((it) => it.parent),
  countAncestors: (t) => t.tags.countAncestors({ id: t.tag }),
  'save of a branch': (t) => t.tags.save({ name: t.name, parent: { id: t.tag } }),

  ...Object.fromEntries(
    operators({
      Equal: (t) => t.Equal(t.any),
      Not: (t) => t.Not(t.In([t.any])),
      In: (t) => t.In([t.any, t.other]),
      Any: (t) => t.Any([t.any, t.other]),
      Between: (t) => t.Between(t.user, t.other),
      LessThan: (t) => t.LessThan(t.user),
      LessThanOrEqual: (t) => t.LessThanOrEqual(t.user),
      MoreThan: (t) => t.MoreThan(t.user),
      MoreThanOrEqual: (t) => t.MoreThanOrEqual(t.user),
      And: (t) => t.And(t.MoreThan(t.user), t.Not(t.other)),
      Or: (t) => t.Or(t.Equal(t.any), t.In([t.other])),
      IsNull: (t) => t.Not(t.IsNull()),
      Raw: (t) => t.Raw((column) => `${column} = :id`, { id: t.any }),
    }),
  ),
};

/** The rest of what the types list. These take no ID, or only lead to a call above. */
export const withoutIds = `
  constructor createQueryBuilder extend clear deleteAll release withRepository getQuery
  getRepository getTreeRepository getMongoRepository getCustomRepository
  findRoots createDescendantsQueryBuilder createAncestorsQueryBuilder
  execute into values valuesFromSelect output returning updateEntity onConflict
  Like ILike ArrayContainedBy ArrayContains ArrayOverlap JsonContains`
  .trim()
  .split(/\s+/);
