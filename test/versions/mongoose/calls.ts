// What the twins do. A call is named after a method or a stage in Mongoose's types. Words after the
// name tell its variants apart.
const SORTED = { sort: { _id: 1 } };
const PIPELINE = { updatePipeline: true };

/** The stored documents that each sequence starts with. One ID is left free, for inserts. */
export function fixture(ids, pick) {
  const free = pick(ids);
  const line = (_id) => ({ _id, product: pick(ids) });
  return ids
    .filter((id) => id !== free)
    .map((_id, i) => ({
      ...{ _id, name: `user ${i}`, score: i, owner: pick(ids), __v: 0 },
      members: [pick(ids), pick(ids), pick(ids)],
      lines: ids.slice(i % 2, 4 + (i % 2)).map(line),
      first: line(pick(ids)),
      byName: { a: line(pick(ids)) },
      votes: ids.slice(i % 2).map((by) => ({ by })),
      ...(i % 2 === 0 && { kind: 'Admin', deputy: pick(ids) }),
    }));
}

/** The random arguments of one call. */
export function valuesOf(User, id, pick) {
  const make = (makers) => pick(makers)();
  const ids = () => [id(), id()];
  const line = () => make([() => ({ _id: id(), product: id() }), () => ({ product: id() })]);
  const data = () => ({
    ...pick([() => ({}), () => ({ _id: id() })])(),
    ...{ name: 'new', owner: id(), members: ids(), lines: [line()], first: line() },
    ...{ byName: { b: line() }, votes: [{ by: id() }] },
  });
  const replacement = () => ({ owner: id(), members: ids(), lines: [line()] });
  const path = () =>
    pick(['_id', 'owner', 'members', 'members.0', 'lines.product', 'lines._id', 'first.product']);
  const filter = () =>
    make([
      () => ({ [path()]: id() }),
      () => ({ [path()]: { [pick(['$eq', '$ne', '$gt', '$gte', '$lt', '$lte'])]: id() } }),
      () => ({ [path()]: { [pick(['$in', '$nin', '$all'])]: ids() } }),
      () => ({ [path()]: { $not: { $in: ids() } } }),
      () => ({ [pick(['$or', '$and', '$nor'])]: [{ owner: id() }, { members: id() }] }),
      () => ({ [pick(['deputy', 'byName.a.product', 'votes.by', 'lines.1.product'])]: id() }),
      () => ({ members: { $elemMatch: { $gte: id() } } }),
      () => ({ lines: { $elemMatch: { product: id(), _id: { $ne: id() } } } }),
      () => ({ votes: { by: id() } }),
      () => ({ $expr: { [pick(['$eq', '$gt'])]: ['$owner', id()] } }),
      () => ({ $expr: { $in: [id(), '$members'] } }),
    ]);
  const update = () =>
    make([
      () => ({ owner: id(), members: ids() }),
      () => ({ $set: { first: line(), 'byName.b': line(), 'members.0': id() } }),
      () => ({ $set: { 'lines.$[].product': id(), 'byName.a.product': id() } }),
      () => ({ $push: { members: { $each: ids(), $position: 1 }, lines: line() } }),
      () => ({ $addToSet: { members: id(), votes: { by: id() } } }),
      () => ({ $pull: { members: { $in: ids() }, lines: { product: id() } } }),
      () => ({ $pull: { members: id(), votes: { by: { $gt: id() } } } }),
      () => ({ $pullAll: { members: ids() } }),
      () => ({ [pick(['$min', '$max'])]: { owner: id() } }),
    ]);
  const pipeline = () => [
    make([
      () => ({ $set: { owner: id(), 'first.product': id(), members: ids() } }),
      () => ({ $addFields: { owner: { $cond: [{ $eq: ['$owner', id()] }, id(), '$_id'] } } }),
      () => ({ $set: { members: { $concatArrays: ['$members', ids()] } } }),
      () => ({ $set: { members: { $filter: { input: '$members', cond: isNot('$$this') } } } }),
      () => ({ $set: { lines: [{ _id: id(), product: { $literal: id() } }] } }),
      () => ({ $replaceWith: { $mergeObjects: ['$$ROOT', { owner: id() }] } }),
      () => ({ $project: { name: 1, owner: { $ifNull: ['$nothing', id()] } } }),
    ]),
  ];
  const isNot = (value) => ({ $ne: [value, id()] });
  const eachProduct = (body) => ({ $map: { input: '$lines', as: 'line', in: body } });
  const expression = () =>
    make([
      () => `$${pick(['_id', 'owner', 'members', 'lines', 'lines.product', 'byName', 'score'])}`,
      () => ({ [pick(['$first', '$last', '$min', '$max', '$reverseArray', '$size'])]: '$members' }),
      () => ({ $arrayElemAt: ['$members', 1] }),
      () => ({ $slice: ['$lines', 1] }),
      () => ({ $indexOfArray: ['$members', id(), 0] }),
      () => ({ $setIsSubset: [[id()], '$members'] }),
      () => ({ $sortArray: { input: { $setUnion: ['$members', ids()] }, sortBy: 1 } }),
      () => ({ $cond: { if: isNot('$owner'), then: '$first', else: null } }),
      () => ({ $switch: { branches: [{ case: isNot('$_id'), then: '$owner' }], default: id() } }),
      () => eachProduct({ item: '$$line.product', other: isNot('$$line._id') }),
      () => ({ $let: { vars: { me: id() }, in: { $eq: ['$owner', '$$me'] } } }),
      () => ({ $getField: { field: 'product', input: '$first' } }),
      () => {
        const all = { $concatArrays: ['$$value', ['$$this.product']] };
        return { $reduce: { input: '$lines', initialValue: [], in: all } };
      },
      () => ({ whole: '$$ROOT', pair: ['$_id', '$owner'] }),
    ]);
  /** A stored document. */
  const load = () => User.findOne({}, null, SORTED).skip(pick([0, 1]));
  const references = () =>
    pick(['owner', 'members', 'lines.product', 'first.product', 'byName.$*.product']);
  const find = () =>
    User.find()
      .sort('_id')
      .lean(pick([true, false]));
  const made = { line, data, replacement, path, filter, update, pipeline, expression };
  return { User, id, ids, pick, load, references, find, ...made };
}

const each = (owner, names, call) =>
  Object.fromEntries(
    names.split(' ').map((name) => [`${owner}.${name}`, (values) => call(values, name)]),
  );

const drain = async (iterable) => {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
};

/** Which of several matches a write picks is the server's choice, unless it reads the index. */
const first = (options = {}) => ({ hint: { _id: 1 }, ...options });
const report = ({ insertedIds, upsertedIds, modifiedCount, deletedCount }) => [
  ...[insertedIds, upsertedIds, modifiedCount, deletedCount],
];

const models = {
  ...each('Model', 'find findOne findAndCount', ({ User, filter, pick }, name) =>
    User[name](filter(), null, { ...SORTED, limit: 9, lean: pick([true, false]) }),
  ),
  ...each('Model', 'countDocuments deleteMany', ({ User, filter }, name) => User[name](filter())),
  ...each('Model', 'exists deleteOne findOneAndDelete', ({ User, filter }, name) =>
    User[name](filter(), first()),
  ),
  ...each('Model', 'findById findByIdAndDelete', ({ User, id }, name) => User[name](id())),
  ...each('Model', 'updateOne updateMany findOneAndUpdate', ({ User, filter, update }, name) =>
    User[name](filter(), update(), first()),
  ),
  ...each('Model', 'replaceOne findOneAndReplace', ({ User, id, replacement }, name) =>
    User[name]({ _id: id() }, replacement(), { upsert: true, returnDocument: 'after' }),
  ),
  ...each('Model', 'create insertOne', ({ User, data }, name) => User[name](data())),
  ...each('Model', 'castObject validate', async ({ User, data }, name) =>
    JSON.parse(JSON.stringify(await User[name](data()))),
  ),
  'Model.findByIdAndUpdate': ({ User, id, update }) =>
    User.findByIdAndUpdate(id(), update(), { lean: true, returnDocument: 'after' }),
  'Model.updateOne upsert': ({ User, id, line }) =>
    User.updateOne(
      { owner: id(), name: 'x' },
      { $setOnInsert: { first: line() } },
      { upsert: true },
    ),
  'Model.updateMany pipeline': ({ User, filter, pipeline }) =>
    User.updateMany(filter(), pipeline(), PIPELINE),
  'Model.updateMany let': ({ User, id }) =>
    User.updateMany({}, [{ $set: { owner: '$$id' } }], { ...PIPELINE, let: { id: id() } }),
  'Model.updateMany arrayFilters': ({ User, id }) => {
    const arrayFilters = [{ 'line.product': { $ne: id() } }, { member: id() }];
    const $set = { 'lines.$[line].product': id(), 'members.$[member]': id() };
    return User.updateMany({}, { $set }, { arrayFilters });
  },
  'Model.updateMany not strict': ({ User, id }) =>
    User.updateMany({ score: 0 }, { deputy: id() }, { strict: false }),
  'Model.findOneAndUpdate pipeline': ({ User, id, pipeline }) =>
    User.findOneAndUpdate({ _id: id() }, pipeline(), { ...PIPELINE, returnDocument: 'after' }),
  'Model.insertMany': ({ User, data }) => User.insertMany([data()]),
  'Model.insertMany lean': ({ User, id, ids }) =>
    User.insertMany([{ _id: id(), members: ids(), byName: new Map([['a', { _id: id() }]]) }], {
      lean: true,
    }),
  'Model.bulkWrite': async ({ User, data, filter, update, pipeline, id, replacement }) =>
    report(
      await User.bulkWrite([
        { updateMany: { filter: filter(), update: update() } },
        { updateMany: { filter: filter(), update: pipeline() } },
        { replaceOne: { filter: { _id: id() }, replacement: replacement(), upsert: true } },
        { deleteOne: { filter: { _id: id() } } },
        { insertOne: { document: data() } },
      ]),
    ),
  'Model.bulkWrite arrayFilters': async ({ User, id }) => {
    const update = { $set: { 'lines.$[line].product': id() } };
    const arrayFilters = [{ 'line._id': id() }];
    return report(await User.bulkWrite([{ updateMany: { filter: {}, update, arrayFilters } }]));
  },
  'Model.bulkWrite of a connection': async ({ User, id, filter, pipeline }) => {
    const { modifiedCount, upsertedCount } = await User.db.bulkWrite([
      { model: 'User', name: 'updateMany', filter: filter(), update: pipeline() },
      {
        model: User,
        name: 'updateOne',
        filter: { name: 'x' },
        update: { owner: id() },
        upsert: true,
      },
    ]);
    return [modifiedCount, upsertedCount];
  },
  'Model.bulkSave': async ({ User, load, id }) => {
    const user = (await load()).set({ owner: id() });
    user.members.push(id());
    user.lines.pull(id());
    return report(await User.bulkSave([user, new User({ owner: id() })]));
  },
  'Model.distinct': ({ User, path, filter }) => User.distinct(path(), filter()),
  'Model.where': ({ User, path, id }) => User.where(path(), id()).sort('_id'),
  'Model.hydrate': async ({ User, load }) =>
    User.hydrate(JSON.parse(JSON.stringify(await load().lean()))),
  'Model.populate': async ({ User, find, references }) => User.populate(await find(), references()),
  'Model.applyDefaults': ({ User }) => User.applyDefaults({ lines: [{}] }),
  'Model.applyVirtuals': async ({ User, load }) => User.applyVirtuals(await load().lean(), ['id']),
  'Model.translateAliases': ({ User, id }) =>
    User.find(User.translateAliases({ boss: id() })).sort('_id'),
  'Model.discriminator': async ({ User, id }) => {
    const { Admin } = User.discriminators;
    await Admin.updateMany({}, { deputy: id() });
    return Admin.aggregate().sort('_id');
  },
  'Model.aggregate': ({ User, filter }) => User.aggregate([{ $match: filter() }]).sort('_id'),
  'Model.watch': async ({ User, id, ids, pick }) => {
    const [_id, members, hydrate] = [id(), ids(), pick([true, false])];
    User.castObject({ _id, members });
    const { operationTime } = await User.db.db.command({ ping: 1 });
    await User.replaceOne({ _id }, { members, name: 'watched' }, { upsert: true });
    await User.updateOne({ _id }, { 'members.1': _id, owner: _id });
    const $match = { 'documentKey._id': _id, clusterTime: { $gt: operationTime } };
    const stream = User.watch([{ $match }], { startAtOperationTime: operationTime, hydrate });
    const changes = [await stream.next(), await stream.next()];
    await stream.close();
    return changes.map((it) => [it.documentKey, it.fullDocument, it.updateDescription]);
  },
};

const queries = {
  ...each('Query', 'equals gt gte lt lte ne', ({ find, path, id }, name) =>
    find().where(path())[name](id()),
  ),
  ...each('Query', 'in nin all', ({ find, path, ids }, name) => find()[name](path(), ids())),
  ...each('Query', 'and or nor', ({ find, filter }, name) => find()[name]([filter(), filter()])),
  ...each('Query', 'where merge find findOne', ({ find, filter }, name) => find()[name](filter())),
  ...each('Query', 'countDocuments deleteMany', ({ User, filter }, name) =>
    User.find()[name](filter()),
  ),
  ...each('Query', 'deleteOne findOneAndDelete', ({ User, id }, name) =>
    User.find()[name]({ _id: id() }),
  ),
  ...each('Query', 'findById findByIdAndDelete', ({ User, id }, name) => User.find()[name](id())),
  ...each('Query', 'updateOne updateMany findOneAndUpdate', ({ User, id, update }, name) =>
    User.find()[name]({ _id: id() }, update()),
  ),
  ...each('Query', 'clone lean orFail exec', ({ find, filter }, name) =>
    find().where(filter())[name](),
  ),
  ...each('Query', 'select', ({ find, id, expression }, name) =>
    find()
      .lean()
      [name]({ lines: { $elemMatch: { product: id() } }, made: { $ifNull: [expression(), null] } }),
  ),
  'Query.findByIdAndUpdate': ({ User, id, update }) =>
    User.find().findByIdAndUpdate(id(), update()),
  'Query.replaceOne': ({ User, id, replacement }) =>
    User.find().replaceOne({ _id: id() }, replacement()),
  'Query.findAndCount': ({ find, filter }) => find().limit(9).findAndCount(filter()),
  'Query.distinct': ({ User, pick }) => User.find().distinct(pick(['lines', 'deputy', 'score'])),
  'Query.elemMatch': ({ find, id }) => find().elemMatch('lines', { product: id() }),
  'Query.slice': ({ find }) => find().slice('members', 1),
  'Query.set': ({ User, id }) => User.updateMany({}, {}).set('owner', id()),
  'Query.setQuery': ({ find, filter }) => {
    const query = find();
    query.setQuery(filter());
    return query;
  },
  'Query.setUpdate': ({ User, pipeline }) => {
    const query = User.updateMany({}, {}, PIPELINE);
    query.setUpdate(pipeline());
    return query;
  },
  'Query.toConstructor': ({ find, filter }) => new (find().where(filter()).toConstructor())(),
  'Query.transform': ({ find }) => find().transform((users) => users.map(({ _id }) => [_id])),
  'Query.populate': ({ find, references }) => find().populate(references()),
  'Query.populate virtual': async ({ find }) =>
    (await find().populate({ path: 'staff', options: SORTED })).map(({ staff }) => staff),
  'Query.populate match': ({ find, id }) =>
    find().populate({ path: 'members', match: { owner: { $ne: id() } }, populate: 'owner' }),
  'Query.populate transform': async ({ find }) => {
    const seen = [];
    await find().populate({ path: 'owner', transform: (user, id) => seen.push(id) && user });
    return seen;
  },
  'Query.lean transform': async ({ find }) => {
    const seen = [];
    await find().lean({ transform: (user) => seen.push({ ...user }) && user });
    return seen;
  },
  'Query.[Symbol.asyncIterator]': ({ find, filter }) => drain(find().where(filter())),
  'Query.cursor': ({ find, references }) => drain(find().populate(references()).cursor()),
  'Query.cursor middleware': ({ find, id }) => {
    const owner = id();
    return drain(find().cursor({ alsoWhere: () => ({ owner }) }));
  },
  'Cursor.next': ({ find, filter }) => find().where(filter()).cursor().next(),
  'Cursor.map': ({ find }) =>
    drain(
      find()
        .cursor()
        .map((user) => user && { _id: user.score, key: user._id }),
    ),
  'Cursor.[Symbol.asyncIterator]': ({ User }) => drain(User.aggregate().sort('_id').cursor()),
  'Cursor.eachAsync': async ({ find }) => {
    const seen = [];
    await find()
      .cursor()
      .eachAsync(({ owner }) => seen.push(owner));
    return seen;
  },
};

/** Loads a document, runs `edit` and saves. The result is what `edit` gave, and the document. */
const editing = (edit) => async (values, name) => {
  const user = await values.load();
  const result = await edit(user, values, name);
  const changes = user.$getChanges?.() ?? user.getChanges();
  return [result, changes, await user.save()];
};
const populated = (edit) =>
  editing(async (user, values, name) => {
    const path = values.references();
    return edit(await user.populate(path), path, values, name);
  });
const text = (a, b) => a.toString().padStart(24, '0').localeCompare(b.toString().padStart(24, '0'));

const documents = {
  ...each(
    'Document',
    'set $set',
    editing((user, { replacement }, name) => user[name](replacement())),
  ),
  ...each(
    'Document',
    'toObject toJSON',
    populated((user, _, { pick }, name) =>
      user[name](
        pick([
          ...[
            {},
            { getters: true },
            { virtuals: true },
            { depopulate: true },
            { transform: false },
          ],
          ...[{ flattenMaps: true }, { transform: (_document, plain) => ({ ...plain }) }],
        ]),
      ),
    ),
  ),
  ...each(
    'Document',
    'validate',
    editing(async (user, { id }, name) => {
      await user.set('first.product', id())[name]();
    }),
  ),
  ...each(
    'Document',
    'getChanges $getChanges save',
    editing((user, { id, line }) => {
      user.set({ boss: id(), 'members.1': id(), 'lines.0.product': id(), 'byName.c': line() });
    }),
  ),
  ...each(
    'Document',
    '$clone $getAllSubdocs',
    editing((user, _, name) => user[name]()),
  ),
  ...each(
    'Document',
    'populated depopulate',
    populated((user, path, _, name) => user[name](path)),
  ),
  ...each('Document', 'init $init', ({ User, id, ids }, name) => {
    const plain = User.castObject({ _id: id(), members: ids() });
    return new User()[name](plain).members;
  }),
  'Document.$getPopulatedDocs': populated((user) => user.$getPopulatedDocs()),
  'Document.$assertPopulated': editing(async (user, { load }) =>
    user.$assertPopulated('owner', { owner: await load() }),
  ),
  'Document.populate': populated((user, path) => user.get(path)),
  'Document.get': editing((user, { path, pick }) => [
    ...[
      user.get(path()),
      user.get('byName.a.product'),
      user.get(pick(['lines.0._id', 'boss'])),
      user.id,
    ],
  ]),
  'Document.isModified': editing((user, { id }) => user.set('owner', id()).isModified('owner')),
  'Document.overwrite': editing((user, { replacement }) => user.overwrite(replacement())),
  'Document.equals': editing(async (user, { load }) => user.equals(await load())),
  'Document.deleteOne': async ({ load }) => (await load()).deleteOne(),
  'Document.updateOne': async ({ load, update }) => (await load()).updateOne(update()),
  'Document.replaceOne': async ({ load, replacement }) => (await load()).replaceOne(replacement()),
  'Document.save new': ({ User, data }) => new User(data()).save(),
  'Document.save copy': async ({ User, load }) => {
    const { members, lines, first: line, byName, owner } = await load();
    return new User({ members, lines, first: line, byName, owner }).save();
  },
  'Subdocument.ownerDocument': editing((user) => user.first?.ownerDocument()),
  ...each(
    'Subdocument',
    'parent $parent',
    editing((user, _, name) => user.lines[0]?.[name]()),
  ),
  'Subdocument.deleteOne': editing((user) => void user.lines[0]?.deleteOne()),
  'ArraySubdocument.parentArray': editing((user, { id }) => user.lines[0]?.parentArray().id(id())),
  'Map.get': editing((user) => user.byName?.get('a')?.product),
  'Map.set': editing((user, { line }) => user.byName?.set('d', line())),
  'Map.toObject': editing((user) => user.byName?.toObject()),
};

const lists = {
  ...each(
    'Array',
    'push nonAtomicPush unshift addToSet pull remove',
    editing((user, { ids }, name) => user.members[name](...ids())),
  ),
  ...each(
    'Array',
    'pop $pop shift $shift toObject flat slice reverse',
    editing((user, _, name) => user.members[name]()),
  ),
  ...each(
    'Array',
    'map flatMap filter find some forEach',
    editing((user, _, name) => {
      const seen = [];
      return [user.members[name]((id) => seen.push(id) && id), seen];
    }),
  ),
  ...each(
    'Array',
    'includes indexOf',
    editing((user, { id }, name) => user.members[name](id())),
  ),
  'Array.set': editing((user, { id }) => user.members.set(0, id())),
  'Array.splice': editing((user, { id }) => user.members.splice(1, 1, id())),
  'Array.sort': editing((user) => user.members.sort(text)),
  'Array.concat': editing((user) => (user.members = user.members.concat(user.members))),
  'Array.push populated': editing(async (user, { id, load, pick }) => {
    await user.populate('members');
    user.members.push(await pick([id, load])());
    return user.members.map((member) => member);
  }),
  'Array.pull populated': editing(async (user, { id }) =>
    (await user.populate('members')).members.pull(id()),
  ),
  'Array.addToSet populated': editing(async (user, { id, load, pick }) =>
    (await user.populate('members')).members.addToSet(await pick([id, load])()),
  ),
  'Array.unshift populated': editing(async (user, { id }) =>
    (await user.populate('members')).members.unshift(id()),
  ),
  'Array.pull by key': editing((user, { id }) => user.lines.pull(id())),
  'Array.pull by value': editing((user, { id }) => user.votes.pull({ by: id() })),
  'Array.addToSet subdocument': editing((user, { id }) => user.votes.addToSet({ by: id() })),
  'DocumentArray.id': editing((user, { id }) => user.lines.id(id())),
  'DocumentArray.create': editing((user, { line }) => user.lines.push(user.lines.create(line()))),
  'DocumentArray.push': editing((user, { line }) => user.lines.push(line())),
  'DocumentArray.splice': editing((user, { line }) => user.lines.splice(0, 1, line())),
};

const lookup = { from: 'users', localField: 'members', foreignField: '_id', as: 'found' };
const byKey = { $sort: { _id: 1 } };

/** The body of each stage. `after` is a filter on a path that the stage makes. */
const stages = {
  match: ({ filter }) => [filter()],
  addFields: ({ expression, id }) => [{ owner: expression(), 'a.b': '$_id' }, { 'a.b': id() }],
  set: ({ expression }) => [{ made: expression(), first: { other: '$owner' } }],
  project: ({ expression, id }) => [{ members: 1, made: expression() }, { members: id() }],
  unset: ({ id }) => [['owner', 'lines._id'], { 'lines.product': id() }],
  unwind: ({ id }) => [{ path: '$members', includeArrayIndex: 'place' }, { members: id() }],
  count: () => ['owner'],
  redact: ({ id }) => [{ $cond: [{ $eq: ['$owner', id()] }, '$$PRUNE', '$$KEEP'] }],
  replaceRoot: ({ expression }) => [{ newRoot: { _id: '$_id', made: expression() } }],
  replaceWith: ({ id }) => [{ $mergeObjects: ['$first', { _id: '$_id' }] }, { product: id() }],
  group: ({ expression, id, pick }) => [
    {
      _id: { who: '$owner' },
      owner: { $sum: 1 },
      made: { [pick(['$first', '$last', '$push'])]: { value: expression() } },
      top: { $topN: { n: 1, sortBy: { _id: 1 }, output: '$_id' } },
    },
    { '_id.who': { $ne: id() } },
  ],
  sortByCount: ({ id }) => ['$owner', { _id: { $ne: id() } }],
  bucket: ({ id }) => [
    { groupBy: '$score', boundaries: [0, 2], default: 9, output: { all: { $push: '$_id' } } },
    { all: id() },
  ],
  bucketAuto: () => [{ groupBy: '$_id', buckets: 2 }],
  facet: ({ filter }) => [{ rows: [{ $match: filter() }], total: [{ $count: 'owner' }] }],
  lookup: ({ id }) => [{ ...lookup, pipeline: [byKey] }, { 'found.owner': id() }],
  'lookup let': ({ id }) => {
    const $expr = { $or: [{ $eq: ['$owner', '$$me'] }, { $eq: ['$_id', '$$other'] }] };
    const pipeline = [{ $match: { $expr } }, byKey, { $project: { of: '$$me' } }];
    return [{ from: 'users', let: { me: '$_id', other: id() }, pipeline, as: 'owner' }];
  },
  graphLookup: ({ id }) => [
    {
      ...{ from: 'users', startWith: id(), connectFromField: 'owner', connectToField: '_id' },
      ...{ as: 'chain', maxDepth: 0, restrictSearchWithMatch: { owner: { $ne: id() } } },
    },
  ],
  unionWith: ({ filter }) => [
    { coll: 'users', pipeline: [{ $match: filter() }, { $project: { other: '$owner' } }] },
  ],
  setWindowFields: () => [
    { sortBy: { _id: 1 }, output: { next: { $shift: { output: '$_id', by: 1 } } } },
  ],
  fill: ({ id }) => [{ output: { deputy: { value: id() } } }],
};

const capital = (name) => name[0].toUpperCase() + name.slice(1);
const BUILDERS =
  'addFields count facet fill graphLookup group lookup match project redact sortByCount unionWith unwind';

const aggregations = {
  ...Object.fromEntries(
    Object.entries(stages).map(([name, stageOf]) => [
      `Stage.${capital(name)}`,
      (values) => {
        const [body, after = {}] = stageOf(values);
        const stage = { [`$${name.split(' ')[0]}`]: body };
        return values.User.aggregate([byKey, stage, { $match: after }]).sort('_id other place');
      },
    ]),
  ),
  ...each('Aggregate', BUILDERS, (values, name) =>
    values.User.aggregate([byKey])[name](stages[name](values)[0]).sort('_id other place'),
  ),
  ...each('Aggregate', 'exec [Symbol.asyncIterator] cursor', async ({ User, filter }, name) => {
    const aggregate = User.aggregate([{ $match: filter() }, byKey]);
    return drain(name[0] === '[' ? aggregate : await aggregate[name]());
  }),
  'Aggregate.append': ({ User, filter }) => User.aggregate().append({ $match: filter() }, byKey),
  'Aggregate.replaceRoot': ({ User }) => User.aggregate([byKey]).replaceRoot({ key: '$_id' }),
  'Aggregate.option': ({ User, id }) =>
    User.aggregate([{ $match: { $expr: { $eq: ['$_id', '$$id'] } } }]).option({
      let: { id: id() },
    }),
  'Aggregate.model': ({ User, filter }) =>
    User.aggregate()
      .model()
      .aggregate([{ $match: filter() }, byKey]),
  'Aggregate.pipeline': ({ User, filter }) =>
    User.aggregate(User.aggregate().match(filter()).pipeline()).sort('_id'),
  'Stage.Out': ({ User, id }) => User.aggregate([{ $set: { owner: id() } }, { $out: 'users' }]),
  'Stage.Merge': ({ User, id }) => {
    const whenMatched = [{ $set: { owner: '$$new.owner', members: [id()] } }];
    return User.aggregate([
      { $project: { owner: id() } },
      { $merge: { into: 'users', whenMatched } },
    ]);
  },
};

/** The driver gives its own types, so these compare counts and names, and what was stored. */
const collections = {
  ...each('Collection', 'countDocuments deleteMany', ({ User, filter }, name) =>
    User.collection[name](filter()),
  ),
  'Collection.distinct': ({ User, filter }) => User.collection.distinct('name', filter()),
  'Collection.updateMany': async ({ User, filter, update }) =>
    report(await User.collection.updateMany(filter(), withOperator(update()))),
  'Collection.updateMany with a pipeline': async ({ User, filter, pipeline }) =>
    report(await User.collection.updateMany(filter(), pipeline())),
  'Collection.insertOne': ({ User, data }) =>
    User.collection.insertOne(data()).then(({ acknowledged }) => acknowledged, duplicateOnly),
};

const duplicateOnly = (error) => (error.code === 11000 ? 'duplicate' : Promise.reject(error));
const withOperator = (update) => ('owner' in update ? { $set: update } : update);

export const calls = {
  ...collections,
  ...models,
  ...queries,
  ...documents,
  ...lists,
  ...aggregations,
};

const names = (owner, list) => list.split(/\s+/).map((name) => `${owner}.${name}`);

/** What takes and gives no ID, only shows a call's own arguments, or needs Atlas or a map index. */
export const withoutIds = [
  ...names(
    'Model',
    `applyTimestamps clientEncryption createCollection createSearchIndex
    createSearchIndexes dropSearchIndex estimatedDocumentCount init listSearchIndexes namespace
    recompileSchema updateSearchIndex useConnection $where`,
  ),
  ...names(
    'Query',
    `$where allowDiskUse batchSize box cast circle collation comment error
    estimatedDocumentCount exists explain geometry get getFilter getOptions getPopulatedPaths getQuery
    getUpdate hint intersects isPathSelectedInclusive j limit maxDistance maxTimeMS mod mongooseOptions
    near polygon post pre projection read readConcern regex sanitizeProjection schemaLevelProjections selected
    selectedExclusively selectedInclusively session setOptions size skip sort tailable w within wtimeout`,
  ),
  ...names(
    'Aggregate',
    `addCursorFlag allowDiskUse collation densify explain hint limit near out
    pipelineForUnionWith read readConcern sample search session skip sort`,
  ),
  ...names('Cursor', '[Symbol.asyncDispose] addCursorFlag close destroy rewind'),
  ...names(
    'Document',
    `$clearModifiedPaths $createModifiedPathsSnapshot $ignore $inc $isDefault
    $isDeleted $isEmpty $isModified $isValid $markValid $model $parent $restoreModifiedPathsSnapshot
    $session $timestamps $validate directModifiedPaths increment invalidate isDirectModified
    isDirectSelected isInit isSelected markModified model modifiedPaths unmarkModified validateSync`,
  ),
  // Mongoose itself reads the stored integers through these.
  ...names('Document', '$populated toBSON'),
  ...names('Map', 'delete has'),
  ...names(
    'Stage',
    `CollStats Densify Documents GeoNear IndexStats Limit ListSessions PlanCacheStats
    Sample Search SearchMeta Skip Sort VectorSearch`,
  ),
];
