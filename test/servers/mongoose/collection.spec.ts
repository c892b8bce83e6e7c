// With ObjectIds, `doc._id` works in the calls of `Model.collection`. So it must with ours.
import { describe, expect, it } from '@jest/globals';
import mongoose from 'mongoose';
import { stored } from './app.js';
import { shop } from './shop.js';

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
      expect(filter).toEqual(given);
    }
    const found = await collection.aggregate([{ $match: { gift: B } }]).toArray();
    expect(found).toMatchObject([{ name: 'a' }]);
    await expect(collection.deleteOne({ _id: +A })).rejects.toMatchObject({ name: 'CastError' });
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

  it('leaves text alone where another model of the collection means text', async () => {
    const [orders] = await shop();
    const schema = new mongoose.Schema({ gift: String }, { versionKey: false });
    const legacy = orders.db.model('Legacy', schema, 'orders');
    await legacy.updateOne({ gift: A }, { gift: A }, { upsert: true });
    expect(await stored(orders)).toEqual([{ _id: expect.any(mongoose.Types.ObjectId), gift: A }]);
    expect(await legacy.countDocuments({ gift: A })).toBe(1);
  });
});
