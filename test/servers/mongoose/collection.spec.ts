// With ObjectIds, `doc._id` works in the calls of `Model.collection`. So it must with ours.
import { describe, expect, it, jest } from '@jest/globals';
import { Prop, Schema } from '@nestjs/mongoose';
import mongoose from 'mongoose';
import { compareIds } from 'nestjs-snowflake-id';
import { SnowflakeProp } from 'nestjs-snowflake-id/mongoose';
import { definitionOf, start, stored } from './app.js';
import { Keyed, Product, shop } from './shop.js';

const [A, B] = ['653247040368672769', '653247040368672770'];

describe('Model.collection', () => {
  it('finds a document by an ID as text', async () => {
    const [orders] = await shop();
    await orders.create([{ _id: A, name: 'a', gift: B, lines: [{ product: B }] }, { _id: B }]);
    const { collection } = orders;
    for (const filter of [
      { _id: A },
      { $or: [{ gift: { $in: [B, 'c-1'] } }, { gift: '007' }] },
      { lines: { $elemMatch: { product: B } } },
      { $expr: { $eq: ['$gift', B] } },
    ]) {
      const given = structuredClone(filter);
      expect(await collection.find(filter).toArray()).toMatchObject([{ name: 'a' }]);
      expect(await collection.findOne(filter)).toMatchObject({ name: 'a' });
      expect(await collection.distinct('name', filter)).toEqual(['a']);
      expect(await orders.db.collection('orders').countDocuments(filter)).toBe(1);
      expect(await orders.db.db.collection('orders').countDocuments(filter)).toBe(1);
      expect(filter).toEqual(given);
    }
    const found = await collection.aggregate([{ $match: { gift: B } }]).toArray();
    expect(found).toMatchObject([{ name: 'a' }]);
    await expect(collection.deleteOne({ _id: +A })).rejects.toMatchObject({ name: 'CastError' });
  });

  it('matches an ID that is added to the clone of a cursor', async () => {
    const [orders] = await shop();
    await orders.create([{ _id: A, name: 'a', gift: B }, { _id: B }]);
    const { collection } = orders;
    for (const cursor of [
      collection.find().clone().filter({ gift: B }),
      collection.find().clone().clone().filter({ gift: B }),
      collection.aggregate().project({ name: 1, to: '$gift' }).clone().match({ to: B }),
    ]) {
      expect(await cursor.toArray()).toMatchObject([{ name: 'a' }]);
    }
  });

  it('stores IDs as integers, and leaves other digits as text', async () => {
    const [orders] = await shop();
    const { collection } = orders;
    const { insertedId } = await collection.insertOne({ _id: A, name: B, extras: [A] });
    expect(insertedId).toBe(A);
    await collection.updateOne({ _id: A }, { $push: { lines: { product: A } } }, { upsert: true });
    const arrayFilters = [{ 'line.product': A }];
    await collection.updateMany({}, { $set: { 'lines.$[line].product': B } }, { arrayFilters });
    await collection.updateOne({ extras: A }, [{ $set: { gift: A } }]);
    await collection.bulkWrite([
      { insertOne: { document: { _id: B } } },
      { replaceOne: { filter: { _id: B }, replacement: { gift: A } } },
    ]);
    const [a, b] = [A, B].map(BigInt);
    expect(await stored(orders)).toEqual([
      { _id: a, name: B, extras: [a], lines: [{ product: b }], gift: a },
      { _id: b, gift: a },
    ]);
  });

  it('gives a new document an ID, or else refuses it', async () => {
    const [, products] = await shop();
    const { collection } = products;
    const documents = [{}, {}, {}];
    const { insertedIds } = await collection.insertMany(documents.slice(0, 2));
    await collection.bulkWrite([{ insertOne: { document: documents[2] } }]);
    expect(insertedIds).toEqual({ 0: documents[0]._id, 1: documents[1]._id });
    const upsert = { filter: { secret: 'a' }, update: { $set: { secret: 'b' } }, upsert: true };
    for (const call of [
      () => collection.findOneAndUpdate(upsert.filter, upsert.update, { upsert: true }),
      () => collection.bulkWrite([{ updateOne: upsert }]),
    ]) {
      await expect(call()).rejects.toThrow(/ObjectId .* \$setOnInsert/);
    }
    expect(await stored(products)).toEqual(documents.map(({ _id }) => ({ _id: BigInt(_id) })));
  });

  it.each(['initializeOrderedBulkOp', 'initializeUnorderedBulkOp'])('casts in %s', async (open) => {
    const [orders] = await shop();
    const { collection } = orders;
    await collection.insertMany([{ _id: A }, { _id: B }]);
    const bulk = collection[open]();
    const added = { name: 'new', gift: A };
    bulk.find({ _id: A }).updateOne({ $set: { gift: B } });
    bulk.find({ _id: { $ne: A }, name: null }).delete();
    expect(() => bulk.find({ name: 'a' }).upsert().updateOne({ $set: {} })).toThrow(/ObjectId/);
    await collection[open]().insert(added).execute();
    await bulk.execute();
    expect(await stored(orders)).toEqual([
      { _id: BigInt(A), gift: BigInt(B) },
      { _id: BigInt(added._id), name: 'new', gift: BigInt(A) },
    ]);
  });

  it('does not take a copy whose _id is text for the document with that ID', async () => {
    const [, products] = await shop();
    const { collection, db } = products;
    const plain = db.getClient().db(db.name).collection('products');
    await collection.deleteOne({ _id: B });
    await plain.insertMany([{ _id: BigInt(A) }, { _id: A }]);
    await expect(collection.deleteOne({ _id: A })).rejects.toThrow(/as text/);
    await expect(collection.deleteMany({ $or: [{ _id: A }] })).rejects.toThrow(/as text/);
    const bulk = collection.initializeOrderedBulkOp().find({ _id: A }).deleteOne();
    await expect(bulk.execute()).rejects.toThrow(/as text/);
    await collection.deleteOne({ _id: { $eq: A, $type: 'string' } });
    expect(await stored(products)).toEqual([{ _id: BigInt(A) }]);
  });

  it('reports and writes back each key as the driver does, also an ObjectId', async () => {
    @Schema()
    class Comment {
      @SnowflakeProp() author: string;
    }
    const [comments, products] = await start([Comment, Product]);
    const documents = [{ author: A }, { author: A }, { author: A }];
    const { insertedId } = await comments.collection.insertOne(documents[0]);
    await comments.collection.initializeOrderedBulkOp().insert(documents[1]).execute();
    [documents[2]] = await comments.insertMany([documents[2]], { lean: true });
    expect(insertedId).toBe(documents[0]._id);
    expect(await stored(comments)).toEqual(
      documents.map(({ _id }) => ({ _id, author: BigInt(A) })),
    );
    expect(await products.collection.insertOne({ _id: 7n, secret: '1' })).toMatchObject({
      insertedId: 7n,
    });
  });

  it('reads its arguments at once, so that the caller may reuse them', async () => {
    const [, products] = await shop();
    const batch = [{ insertOne: { document: {} } }, { deleteOne: { filter: { _id: B } } }];
    const writing = products.collection.bulkWrite(batch);
    batch.length = 0;
    await writing;
    expect(await products.countDocuments()).toBe(1);
  });

  it('lets a pipeline work on old ObjectIds', async () => {
    const [orders] = await shop();
    const _id = new mongoose.Types.ObjectId();
    await orders.collection.insertOne({ _id, receipt: A });
    const $set = { name: { $toDate: '$_id' }, gift: _id, receipt: { $toString: '$receipt' } };
    await orders.collection.updateMany({ _id: { $type: 'objectId' } }, [{ $set }]);
    expect(await stored(orders)).toEqual([
      { _id, name: _id.getTimestamp(), gift: _id, receipt: A },
    ]);
  });

  it('leaves text alone where another model of the collection means text', async () => {
    const [orders] = await shop();
    const schema = new mongoose.Schema({ gift: String }, { versionKey: false });
    const legacy = orders.db.model('Legacy', schema, 'orders');
    await legacy.updateOne({ gift: A }, { gift: A }, { upsert: true });
    expect(await stored(orders)).toEqual([{ _id: expect.any(mongoose.Types.ObjectId), gift: A }]);
    expect(await legacy.countDocuments({ gift: A })).toBe(1);
  });
});

describe('a model', () => {
  it('upserts by an _id that MongoDB can take from the filter or the pipeline', async () => {
    const [, products] = await shop();
    const options = { upsert: true, updatePipeline: true };
    await products.updateOne({ $and: [{ _id: '1' }, { secret: 'a' }] }, { secret: 'b' }, options);
    await products.updateOne({ _id: { $in: ['2'] } }, { secret: 'c' }, options);
    await products.updateOne(
      { secret: 'd' },
      [{ $set: { _id: { $ifNull: ['$_id', '3'] } } }],
      options,
    );
    expect((await stored(products)).map(({ _id }) => _id)).toEqual([1n, 2n, 3n]);
  });

  it('saves text where only another discriminator has an ID', async () => {
    @Schema({ discriminatorKey: 'kind' })
    class Signal extends Keyed {}
    @Schema()
    class Login {
      @SnowflakeProp() by: string;
    }
    const [all] = await start([Signal]);
    const by = definitionOf(Login).schema.obj.by;
    const hooks = all.discriminator('Hook', new mongoose.Schema({ payload: Object }));
    all.discriminator('Nested', new mongoose.Schema({ payload: { by } }));
    await (await hooks.create({})).set({ payload: { by: A } }).save();
    expect(await stored(all)).toMatchObject([{ payload: { by: A } }]);
  });

  it('shows middleware each filter as text, also if queries overlap', async () => {
    @Schema()
    class Note extends Keyed {
      @Prop({ validate: async () => true }) text: string;
    }
    const seen = [];
    definitionOf(Note).schema.post(['findOne', 'updateOne'], function () {
      seen.push(this.getFilter()._id);
    });
    const [notes] = await start([Note]);
    await notes.create([{ _id: A }, { _id: B }]);
    // An update waits for its validators between its cast and its call to the driver.
    const update = (_id) => notes.updateOne({ _id }, { text: 'a' }, { runValidators: true });
    const find = (_id) => notes.findById(_id).lean();
    const results = await Promise.all([update(A), update(B), find(A), find(B)]);
    const updated = { modifiedCount: 1 };
    expect(results).toMatchObject([updated, updated, { _id: A }, { _id: B }]);
    expect(seen.toSorted(compareIds)).toEqual([A, A, B, B]);
  });

  it('gives the driver the same for a key alone as for a key with another condition', async () => {
    const [orders] = await shop();
    await orders.create({ _id: A, name: 'a' });
    const findOne = jest.spyOn(Object.getPrototypeOf(orders.collection), 'findOne');
    try {
      const fast = await orders.findOne({ _id: A }, 'name').lean();
      expect(await orders.findOne({ _id: A, name: 'a' }, 'name').lean()).toEqual(fast);
      const [[filter, options], plain] = findOne.mock.calls;
      expect([{ ...filter, name: 'a' }, options]).toEqual(plain);
      const own = { _id: BigInt(A) };
      expect(await orders.collection.findOne(own)).toMatchObject({ name: 'a' });
      expect(own).toEqual({ _id: BigInt(A) });
    } finally {
      findOne.mockRestore();
    }
  });

  it('takes an option that refers to itself', async () => {
    const [, products] = await shop();
    const user = { name: 'Ada' };
    user.self = user;
    expect(await products.collection.countDocuments({ secret: 'a' }, { user })).toBe(0);
  });

  it('shows error middleware the duplicate key as a string', async () => {
    @Schema()
    class Badge extends Keyed {}
    const seen = [];
    definitionOf(Badge).schema.post('save', (error, _, next) => {
      seen.push(error.keyValue._id);
      next();
    });
    const [badges] = await start([Badge]);
    await badges.create({ _id: A });
    await expect(badges.create({ _id: A })).rejects.toThrow(/E11000/);
    expect(seen).toEqual([A]);
  });

  it('matches a path that is an ID in one discriminator and text in another', async () => {
    @Schema({ discriminatorKey: 'kind' })
    class Happening extends Keyed {}
    @Schema()
    class Click {
      @SnowflakeProp() target: string;
    }
    @Schema()
    class Sms {
      @Prop() target: string;
    }
    const [all] = await start([Happening]);
    const [clicks, texts] = [Click, Sms].map((type) =>
      all.discriminator(type.name, definitionOf(type).schema),
    );
    await clicks.collection.insertOne({ kind: 'Click', target: A });
    await texts.create({ target: B });
    await texts.updateOne({ target: '555' }, {}, { upsert: true });
    await all.deleteMany({ target: { $nin: [A, B, '555'] } });
    await clicks.collection.deleteMany({ kind: 'Click', target: { $ne: A } });
    expect((await stored(all)).map(({ target }) => target)).toEqual([BigInt(A), B, '555']);
    for (const target of [A, B]) expect(await all.countDocuments({ target })).toBe(1);
    const query = all.countDocuments({ target: { $ne: A } });
    expect(await query).toBe(2);
    expect(query.getFilter()).toEqual({ target: { $ne: A } });
    expect(await all.aggregate([{ $match: { kind: 'Click', target: A } }])).toHaveLength(1);
    await all.updateOne({ target: '556' }, {}, { upsert: true, strict: false });
    expect((await stored(all)).at(-1).target).toBe('556');
  });
});

it('treats a filter of null as Mongoose does for any model', async () => {
  const [orders] = await shop();
  const plain = orders.db.model('Plain', new mongoose.Schema({}));
  for (const method of ['findOne', 'find', 'deleteMany']) {
    const outcomeOf = (model) => model[method](null).then(JSON.stringify, ({ name }) => name);
    expect([method, await outcomeOf(orders)]).toEqual([method, await outcomeOf(plain)]);
  }
});
