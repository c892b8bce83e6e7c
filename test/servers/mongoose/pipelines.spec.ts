import { once } from 'node:events';
import { describe, expect, it } from '@jest/globals';
import { Prop, Schema } from '@nestjs/mongoose';
import mongoose from 'mongoose';
import { SnowflakeProp } from 'nestjs-snowflake-id/mongoose';
import { definitionOf, start, stored } from './app.js';
import { Keyed, Product, shop } from './shop.js';

const PIPELINE = { updatePipeline: true };
const REFUSED = { name: 'CastError' };

// The driver reads the first as a number, and the second as a Long.
describe.each(['7', '653247040368672769'])('the ID %s', (id) => {
  const line = { _id: id, product: id };
  const order = { _id: id, receipt: id, trace: id, gift: id, extras: [id], lines: [line] };

  async function open() {
    const [orders, products] = await shop();
    await products.create({ _id: id });
    await orders.create([order, { _id: '1', gift: '2' }]);
    return orders;
  }

  it('is matched by aggregate(), and comes back as a string', async () => {
    const orders = await open();
    for (const $match of [
      { gift: id },
      { gift: BigInt(id) },
      { extras: { $in: [id] } },
      { $or: [{ lines: { $elemMatch: { product: id } } }] },
      { $expr: { $in: [id, '$lines.product'] } },
    ]) {
      const given = structuredClone($match);
      expect(await orders.aggregate([{ $match }])).toEqual([order]);
      expect(await orders.aggregate().match($match).cursor().next()).toEqual(order);
      expect(await orders.aggregate([{ $match }], { useBigInt64: true })).toEqual([order]);
      expect($match).toEqual(given);
    }
    const byVariable = [{ $match: { $expr: { $eq: ['$gift', '$$id'] } } }];
    expect(await orders.aggregate(byVariable, { let: { id } })).toEqual([order]);
  });

  it('is followed through stages that move it, where counts stay numbers', async () => {
    const orders = await open();
    const lookup = { from: 'products', localField: 'product', foreignField: '_id', as: 'found' };
    const results = await orders.aggregate([
      { $unwind: '$lines' },
      { $replaceWith: { $mergeObjects: ['$lines', { order: '$_id' }] } },
      { $lookup: lookup },
      { $match: { 'found._id': id, order: id } },
      { $group: { _id: '$product', gift: { $sum: 1 }, all: { $push: { $first: '$found' } } } },
      { $facet: { rows: [{ $match: { _id: id } }], total: [{ $count: '_id2' }] } },
    ]);
    expect(results).toEqual([
      { rows: [{ _id: id, gift: 1, all: [{ _id: id }] }], total: [{ _id2: 1 }] },
    ]);
  });

  it('is left alone once a stage has made something else of its path', async () => {
    const orders = await open();
    const $project = { _id: { $toString: '$_id' }, gift: { $size: '$extras' } };
    const results = await orders.aggregate([{ $project }, { $match: { _id: id, gift: 1 } }]);
    expect(results).toEqual([{ _id: id, gift: 1 }]);
  });

  it('is stored as an integer by a pipeline update', async () => {
    const orders = await open();
    const update = [
      { $set: { name: id } },
      { $set: { gift: id, receipt: '$name', extras: { $concatArrays: ['$extras', [id]] } } },
      { $set: { lines: [line], first: { product: { $literal: id } } } },
    ];
    const [filter, integer] = [{ _id: '1' }, BigInt(id)];
    for (const write of [
      () => orders.updateOne(filter, update, PIPELINE),
      () => orders.findOneAndUpdate(filter, update, PIPELINE),
      () => orders.bulkWrite([{ updateMany: { filter, update } }]),
    ]) {
      await orders.replaceOne(filter, {});
      await write();
      expect((await stored(orders))[0]).toMatchObject({
        ...{ name: id, gift: integer, receipt: integer, extras: [integer] },
        ...{ lines: [{ _id: integer, product: integer }], first: { product: integer } },
      });
    }
  });

  it('is matched by watch(), and is a string in its events', async () => {
    const [orders] = await shop();
    await orders.init();
    const { operationTime } = await orders.db.db.command({ ping: 1 });
    await orders.create([{ _id: '1' }, order]);
    await orders.updateOne({ _id: id }, { 'lines.0.product': '3', gift: '3' });
    const watch = () =>
      orders.watch([{ $match: { 'documentKey._id': id } }], {
        startAtOperationTime: operationTime,
      });

    const [pulled, pushed] = [watch(), watch()];
    const inserted = { documentKey: { _id: id }, fullDocument: order };
    expect(await once(pushed, 'change')).toMatchObject([inserted]);
    expect(await pulled.next()).toMatchObject(inserted);
    const { updatedFields } = (await pulled.next()).updateDescription;
    expect(updatedFields).toEqual({ 'lines.0.product': '3', gift: '3' });
    await Promise.all([pulled.close(), pushed.close()]);
  });
});

it.each(['where', 'setQuery'])('casts what middleware gives to %s() in a cursor', async (add) => {
  @Schema()
  class Page extends Keyed {
    @SnowflakeProp() tenant: string;
  }
  definitionOf(Page).schema.pre('find', function () {
    this[add]({ tenant: '5' });
  });
  const [pages] = await start([Page]);
  await pages.create([{ tenant: '6' }, { tenant: '5' }]);
  expect(await pages.find().cursor().next()).toMatchObject({ tenant: '5' });
});

describe('a pipeline', () => {
  it.each(['abc', '', 2 ** 60])('refuses %j as an ID, and changes nothing', async (id) => {
    const [orders] = await shop();
    await orders.create({ gift: '1' });
    await expect(orders.aggregate([{ $match: { gift: id } }])).rejects.toMatchObject(REFUSED);
    const cursor = orders.aggregate([{ $match: { gift: id } }]).cursor();
    await expect(cursor.next()).rejects.toMatchObject(REFUSED);
    const update = orders.updateMany({}, [{ $set: { gift: id } }], PIPELINE);
    await expect(update).rejects.toMatchObject(REFUSED);
    expect(await stored(orders)).toMatchObject([{ gift: 1n }]);
  });

  it('finds an old ObjectId', async () => {
    const [, products] = await shop();
    const _id = new mongoose.Types.ObjectId();
    await products.collection.insertOne({ _id });
    expect(await products.aggregate([{ $match: { _id } }])).toEqual([{ _id }]);
  });

  it('is cast after middleware has added to it, and middleware reads strings', async () => {
    @Schema({ versionKey: false })
    class Note extends Keyed {
      @SnowflakeProp() tenant: string;
    }
    const seen = [];
    const { schema } = definitionOf(Note);
    schema.pre('aggregate', function () {
      seen.push(this.model());
      this.pipeline().unshift({ $match: { tenant: '5' } });
    });
    schema.post('aggregate', (results) => void seen.push(results[0].tenant));
    schema.pre('updateMany', function () {
      this.getUpdate().push({ $set: { tenant: '8' } });
    });
    const [notes] = await start([Note]);
    await notes.create([{ tenant: '5' }, { tenant: '6' }]);
    expect(await notes.aggregate().project('-_id')).toEqual([{ tenant: '5' }]);
    expect(seen).toEqual([notes, '5']);
    await notes.updateMany({}, [{ $set: { seen: true } }], PIPELINE);
    expect(await stored(notes)).toMatchObject([{ tenant: 8n }, { tenant: 8n }]);
  });

  it('of a model with no IDs gives strings for those that it looks up', async () => {
    @Schema()
    class Shelf {
      @Prop() _id: number;
    }
    const [shelves, products] = await start([Shelf, Product]);
    await Promise.all([shelves.create({ _id: 1 }), products.create([{ _id: '7' }, { _id: '8' }])]);
    const $lookup = { from: 'products', pipeline: [{ $match: { _id: '7' } }], as: 'found' };
    expect(await shelves.aggregate([{ $lookup }])).toMatchObject([
      { _id: 1, found: [{ _id: '7' }] },
    ]);
  });
});
