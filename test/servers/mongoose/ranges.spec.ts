// MongoDB compares an integer only with numbers, so a range of IDs would skip each old ObjectId.
import { describe, expect, it } from '@jest/globals';
import { Prop, Schema } from '@nestjs/mongoose';
import mongoose from 'mongoose';
import { SnowflakeProp } from 'nestjs-snowflake-id/mongoose';
import { definitionOf, start, stored } from './app.js';
import { Keyed, Product, shop } from './shop.js';

const old = new mongoose.Types.ObjectId();
const range = { $gt: '1' };
const SKIPS = /would skip/;

const calls = {
  find: (model, filter) => model.find(filter),
  findOne: (model, filter) => model.findOne(filter),
  countDocuments: (model, filter) => model.countDocuments(filter),
  distinct: (model, filter) => model.distinct('name', filter),
  cursor: (model, filter) => model.find(filter).cursor().next(),
  aggregate: (model, $match) => model.aggregate([{ $match }]),
  'aggregate cursor': (model, $match) => model.aggregate([{ $match }]).cursor().next(),
  updateMany: (model, filter) => model.updateMany(filter, { name: 'a' }),
  findOneAndReplace: (model, filter) => model.findOneAndReplace(filter, {}),
  deleteMany: (model, filter) => model.deleteMany(filter),
  bulkWrite: (model, filter) =>
    model.bulkWrite([{ insertOne: { document: {} } }, { deleteMany: { filter } }]),
  'bulkWrite of a connection': (model, filter) =>
    model.db.bulkWrite([{ model, name: 'deleteMany', filter }]),
};

describe('a range of IDs', () => {
  it.each([
    [{ _id: range }, { _id: old }],
    [{ $or: [{ _id: { $lte: '2' } }] }, { _id: old }],
    [{ $expr: { $lt: ['$_id', '9'] } }, { _id: old }],
    [{ gift: range }, { _id: 3n, gift: old }],
    [{ extras: { $not: range } }, { _id: 3n, extras: [2n, old] }],
    [{ lines: { $elemMatch: { product: range } } }, { _id: 3n, lines: [{ product: old }] }],
  ])('such as %j is refused by each call, until the ObjectIds are gone', async (filter, row) => {
    const [orders] = await shop();
    await orders.collection.insertMany([row, { _id: 2n, gift: 2n }]);
    const before = await stored(orders);
    for (const [name, call] of Object.entries(calls)) {
      const outcome = await call(orders, filter).then(String, ({ message }) => message);
      expect([name, outcome]).toEqual([name, expect.stringMatching(SKIPS)]);
    }
    expect(await stored(orders)).toEqual(before);
    await orders.collection.deleteOne({ _id: row._id });
    for (const call of Object.values(calls)) await call(orders, filter);
  });

  it("is refused in the clone of a driver's cursor", async () => {
    const [orders] = await shop();
    await orders.collection.insertOne({ _id: old });
    await expect(orders.collection.find({ _id: range }).clone().toArray()).rejects.toThrow(SKIPS);
  });

  it('runs if it names its type, or if only other properties have ObjectIds', async () => {
    const [orders] = await shop();
    await orders.collection.insertMany([{ _id: old }, { _id: 2n, gift: 2n }]);
    for (const filter of [{ _id: { ...range, $type: 'long' } }, { gift: range }]) {
      expect(await orders.find(filter)).toMatchObject([{ _id: '2' }]);
      expect(await orders.aggregate([{ $match: filter }])).toMatchObject([{ _id: '2' }]);
    }
    const from = (more) => orders.aggregate([{ $match: { _id: { $gte: old, ...more } } }]);
    await expect(from({})).rejects.toThrow(SKIPS);
    expect(await from({ $type: 'objectId' })).toEqual([{ _id: old }]);
  });

  it('looks for ObjectIds only once in a property that has none', async () => {
    const [orders] = await shop();
    await orders.init();
    const methods = [];
    orders.db.on('operation-start', ({ method }) => methods.push(method));
    await Promise.all([orders.find({ gift: range }), orders.find({ gift: range })]);
    await orders.find({ gift: range });
    expect(methods.filter((method) => method !== 'find')).toEqual(['findOne']);
  });

  it('is refused in an update', async () => {
    const [orders] = await shop();
    await orders.collection.insertOne({ _id: 1n, extras: [old], lines: [{ product: old }] });
    const arrayFilters = [{ 'line.product': range }];
    const update = { 'lines.$[line].product': '5' };
    for (const write of [
      () => orders.updateMany({}, { $pull: { extras: range } }),
      () => orders.updateMany({}, update, { arrayFilters }),
      () => orders.bulkWrite([{ updateMany: { filter: {}, update, arrayFilters } }]),
    ]) {
      await expect(write()).rejects.toThrow(SKIPS);
    }
  });

  it('is refused after a stage has moved the IDs, or has joined them', async () => {
    @Schema()
    class Shelf {
      @Prop() name: string;
    }
    const [shelves, products] = await start([Shelf, Product]);
    await products.collection.insertOne({ _id: old });
    const $match = { _id: range };
    for (const aggregation of [
      products.aggregate([{ $project: { key: '$_id' } }, { $match: { key: range } }]),
      products.aggregate([{ $facet: { page: [{ $match }] } }]),
      shelves.aggregate([{ $unionWith: { coll: 'products', pipeline: [{ $match }] } }]),
      shelves.aggregate([
        { $lookup: { from: 'products', pipeline: [], as: 'found' } },
        { $match: { 'found._id': range } },
      ]),
    ]) {
      await expect(aggregation).rejects.toThrow(SKIPS);
    }
  });

  it('is refused if middleware adds it', async () => {
    @Schema()
    class Note extends Keyed {
      @SnowflakeProp() tenant: string;
    }
    const { schema } = definitionOf(Note);
    schema.pre(['find', 'deleteMany'], function () {
      this.where({ tenant: range });
    });
    schema.pre('aggregate', function () {
      this.match({ tenant: range });
    });
    const [notes] = await start([Note]);
    await notes.collection.insertOne({ _id: 1n, tenant: old });
    for (const name of ['find', 'cursor', 'deleteMany', 'aggregate']) {
      await expect(calls[name](notes, {})).rejects.toThrow(SKIPS);
    }
  });
});
