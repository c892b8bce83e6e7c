// Code that was written for ObjectIds gives the same result with our IDs, or is refused.
import { describe, expect, it } from '@jest/globals';
import { Prop, Schema } from '@nestjs/mongoose';
import { Types } from 'mongoose';
import { SnowflakeProp } from 'nestjs-snowflake-id/mongoose';
import { definitionOf, start, stored } from './app.js';
import { Order, Product, shop } from './shop.js';

const ID = '653247040368672769';

describe('an _id that is set to undefined', () => {
  it('is replaced by a new ID, so that the document is saved as a copy', async () => {
    const [, products] = await shop();
    await products.create({ _id: '1', secret: 'a' });
    const copy = Object.assign(await products.findOne(), { _id: undefined, isNew: true });
    await copy.save();
    expect(await stored(products)).toEqual([
      { _id: 1n, secret: 'a' },
      { _id: BigInt(copy._id), secret: 'a' },
    ]);
  });

  it('is replaced by a new ID in a stored subdocument', async () => {
    const [orders] = await shop();
    await orders.create({ lines: [{ _id: '1' }], first: { _id: '1' } });
    const order = await orders.findOne();
    order.lines[0]._id = order.first._id = undefined;
    await order.save();
    const [{ lines, first }] = await stored(orders);
    expect(lines[0]._id).toBeGreaterThan(1n);
    expect(first._id).toBeGreaterThan(1n);
  });
});

describe('a document in a Mixed property', () => {
  @Schema()
  class Audit {
    @Prop({ type: Object }) meta: object;
    @Prop({ type: [Object] }) history: object[];
  }

  async function open() {
    const [audits, orders] = await start([Audit, Order, Product]);
    const order = await orders.create({ _id: ID, extras: [ID], lines: [{ _id: ID }] });
    return { audits, order };
  }

  it('is found by an ID that a pipeline has copied there, and can be restored', async () => {
    @Schema({ versionKey: false })
    class Memo {
      @SnowflakeProp() _id: string;
      @SnowflakeProp() readers: string[];
      @Prop({ type: Object }) meta: object;
    }
    const [memos] = await start([Memo]);
    await memos.create({ _id: ID, readers: [ID] });
    const update = ($set) => memos.updateMany({}, [{ $set }], { updatePipeline: true });
    await update({ meta: { of: '$_id', all: '$readers', n: 7 }, readers: [] });
    for (const filter of [{ 'meta.of': ID }, { 'meta.all': { $in: [ID] } }]) {
      expect(await memos.countDocuments(filter)).toBe(1);
      expect(await memos.aggregate([{ $match: filter }])).toHaveLength(1);
    }
    expect(await memos.countDocuments({ 'meta.of': { $ne: ID } })).toBe(0);
    expect(await memos.countDocuments({ 'meta.n': '7' })).toBe(0);
    await update({ readers: '$meta.all' });
    expect(await stored(memos)).toMatchObject([{ readers: [BigInt(ID)] }]);
  });

  it('has strings for its IDs, which a query finds', async () => {
    const { audits, order } = await open();
    const meta = { order, extras: order.extras, lines: order.lines };
    await audits.create({ meta, history: [order] });
    await audits.insertMany([{ meta, history: [order] }]);
    const update = { meta, $push: { history: order } };
    await audits.updateOne({ meta: null }, update, { upsert: true });
    const loaded = await audits.findById(await audits.create({}));
    loaded.history.push(order);
    await loaded.set({ meta }).set('meta.order', order).save();

    const lists = { extras: [ID], lines: [{ _id: ID }] };
    const copy = { _id: ID, ...lists };
    const expected = { meta: { order: copy, ...lists }, history: [copy] };
    const found = await audits.find({ 'meta.order._id': ID }).lean();
    expect(found).toMatchObject([expected, expected, expected, expected]);
  });

  it('is joined by an expression, and is refused as the field of a $lookup', async () => {
    const { audits, order } = await open();
    await audits.create({ meta: { order: ID } });
    const $lookup = { from: 'orders', localField: 'meta.order', foreignField: '_id', as: 'found' };
    await expect(audits.aggregate([{ $lookup }])).rejects.toThrow(/"meta.order".*\$toLong/);
    const back = { from: 'audits', localField: '_id', foreignField: 'meta.order', as: 'found' };
    await expect(order.constructor.aggregate([{ $lookup: back }])).rejects.toThrow(/\$toString/);

    const pipeline = [{ $match: { $expr: { $eq: ['$_id', '$$id'] } } }];
    for (const stages of [
      [{ $set: { 'meta.order': { $toLong: '$meta.order' } } }, { $lookup }],
      [{ $lookup: { from: 'orders', let: { id: '$meta.order' }, pipeline, as: 'found' } }],
    ]) {
      expect(await audits.aggregate(stages)).toMatchObject([{ found: [{ _id: ID }] }]);
    }
  });

  it('is refused if it was put inside the present value', async () => {
    const { audits, order } = await open();
    await audits.create({ meta: { n: 1 } });
    for (const put of [
      (audit) => Object.assign(audit.meta, { order }) && audit.markModified('meta'),
      (audit) => Object.assign(audit.meta, { order }) && audit.markModified('meta.order'),
    ]) {
      const audit = await audits.findOne();
      put(audit);
      await expect(audit.save()).rejects.toThrow(/meta.*toObject\(\)/);
    }
    const added = new audits({ meta: { n: 2 } });
    added.meta.order = order;
    await expect(added.save()).rejects.toThrow(/meta.*toObject\(\)/);
    expect((await stored(audits)).map(({ meta }) => meta)).toEqual([{ n: 1 }]);
  });

  it('stays a reference if populate() put it there', async () => {
    const { audits, order } = await open();
    await audits.create({ meta: ID, history: [ID] });
    const audit = await audits.findOne().populate({ path: 'meta history', model: 'Order' });
    expect([audit.meta, audit.history[0]].map((each) => each.equals(order))).toEqual([true, true]);
    await audit.save();
    expect(await stored(audits)).toMatchObject([{ meta: ID, history: [ID] }]);
    await audit.set('meta', '7').save();
    expect(await stored(audits)).toMatchObject([{ meta: '7' }]);
  });
});

describe('an ID that a stage adds as a constant', () => {
  it.each([ID, { $literal: ID }, { $ifNull: ['$none', ID] }])('equals an ID: %j', async (me) => {
    const [orders] = await shop();
    await orders.create([{ _id: '1', gift: ID }, { gift: '2' }]);
    const results = await orders.aggregate([
      { $addFields: { me, all: [ID], zip: '007' } },
      {
        $match: {
          me: ID,
          $expr: { $and: [{ $eq: ['$me', '$gift'] }, { $in: ['$gift', '$all'] }] },
        },
      },
      { $project: { me: 1, zip: { $concat: ['$zip', '!'] } } },
    ]);
    expect(results).toEqual([{ _id: '1', me: ID, zip: '007!' }]);
  });

  it('is refused as the localField of a $lookup, until it is an integer', async () => {
    const [orders, products] = await shop();
    await Promise.all([orders.create({}), products.create({ _id: ID })]);
    const $lookup = { from: 'products', localField: 'me', foreignField: '_id', as: 'found' };
    const join = (me) => orders.aggregate([{ $addFields: { me } }, { $lookup }]);
    await expect(join(ID)).rejects.toThrow(/"me".*\$toLong/);
    for (const me of [BigInt(ID), { $toLong: ID }]) {
      expect(await join(me)).toMatchObject([{ found: [{ _id: ID }] }]);
    }
  });

  it('becomes an ID where it is merged over one', async () => {
    const [orders] = await shop();
    await orders.create({});
    const $replaceWith = { $mergeObjects: ['$$ROOT', { gift: ID, first: { product: ID } }] };
    const $match = { gift: BigInt(ID), 'first.product': BigInt(ID) };
    expect(await orders.aggregate([{ $replaceWith }, { $match }])).toMatchObject([{ gift: ID }]);
  });
});

describe('a pipeline that writes to a collection', () => {
  it('is refused if it could insert a document with no ID', async () => {
    const [, products] = await shop();
    await products.create({ _id: '1', secret: 'a' });
    for (const drop of [
      { $unset: '_id' },
      { $unset: ['_id'] },
      { $project: { _id: 0 } },
      { $set: { _id: '$$REMOVE' } },
      { $replaceWith: { secret: '$secret' } },
    ]) {
      for (const write of [{ $merge: 'products' }, { $out: 'products' }]) {
        await expect(products.aggregate([drop, write])).rejects.toThrow(/ObjectId as its _id/);
      }
    }
    expect(await stored(products)).toEqual([{ _id: 1n, secret: 'a' }]);
  });

  it('runs if it sets _id, or inserts nothing', async () => {
    const [, products] = await shop();
    await products.create({ _id: '1', secret: 'a' });
    await products.collection.createIndex({ secret: 1 }, { unique: true });
    const $merge = { into: 'products', on: 'secret', whenNotMatched: 'discard' };
    await products.aggregate([{ $unset: '_id' }, { $set: { seen: true } }, { $merge }]);
    await products.aggregate([{ $project: { _id: '2' } }, { $merge: 'products' }]);
    expect(await stored(products)).toEqual([{ _id: 1n, secret: 'a', seen: true }, { _id: 2n }]);
  });
});

// Nest makes a Mixed path of `Types.ObjectId`, so the ID is stored as text.
describe('a reference that still has the type Types.ObjectId', () => {
  @Schema()
  class Review {
    @Prop({ type: Types.ObjectId, ref: 'Product' }) product: string;
    @Prop({ type: [Types.ObjectId], ref: 'Product' }) others: string[];
  }

  async function open() {
    const [reviews, products] = await start([Review, Product]);
    await products.create({ _id: ID });
    await reviews.create({ product: ID, others: [ID] });
    return { reviews, products };
  }

  it.each(['product', 'others'])('is refused as the field %s of a $lookup', async (field) => {
    const { reviews, products } = await open();
    const forth = { from: 'products', localField: field, foreignField: '_id', as: 'found' };
    const back = { from: 'reviews', localField: '_id', foreignField: field, as: 'found' };
    await expect(reviews.aggregate([{ $lookup: forth }])).rejects.toThrow('holds text');
    await expect(products.aggregate([{ $lookup: back }])).rejects.toThrow('holds text');
  });

  it('is joined by an expression', async () => {
    const { reviews, products } = await open();
    const old = new Types.ObjectId();
    await products.collection.insertOne({ _id: old });
    await reviews.create({ product: old });
    const pipeline = [{ $match: { $expr: { $eq: ['$_id', '$$id'] } } }];
    const $lookup = { from: 'products', let: { id: '$product' }, pipeline, as: 'found' };
    const rows = await reviews.aggregate([{ $lookup }]);
    expect(rows).toMatchObject([{ found: [{ _id: ID }] }, { found: [{ _id: old }] }]);
  });

  it('is found and populated', async () => {
    const { reviews } = await open();
    const find = () => reviews.findOne({ product: ID }).populate(['product', 'others']);
    for (const review of [(await find()).toObject(), await find().lean()])
      expect(review).toMatchObject({ product: { _id: ID }, others: [{ _id: ID }] });
  });
});

describe('a habit that needs an ObjectId', () => {
  it('is refused if it reads the time with $toDate', async () => {
    const [, products] = await shop();
    await products.create({ _id: '7' });
    for (const at of [{ $toDate: '$_id' }, { $convert: { input: '$_id', to: 'date' } }]) {
      await expect(products.aggregate([{ $set: { at } }])).rejects.toThrow(/decode/);
    }
    const at = { $toDate: { $add: ['$_id', 1] } };
    expect(await products.aggregate([{ $set: { at } }])).toMatchObject([{ at: new Date(8) }]);
  });
});

describe("the application's own code in a schema", () => {
  it('is given strings in a validator', async () => {
    @Schema()
    class Team {
      @SnowflakeProp({ required: true }) owner: string;
      @SnowflakeProp() members: string[];
    }
    const seen = [];
    const { schema } = definitionOf(Team);
    schema.path('owner').validate((id) => seen.push(id) > 0);
    schema.path('members').validate((ids) => seen.push(ids.filter(Boolean)) > 0);
    const [teams] = await start([Team]);
    await teams.create({ owner: ID, members: [ID] });
    await teams.updateOne({}, { owner: '7' }, { runValidators: true });
    expect(seen).toEqual([ID, [ID], '7']);
    await expect(teams.create({})).rejects.toThrow(/owner.*required/);
  });
});
