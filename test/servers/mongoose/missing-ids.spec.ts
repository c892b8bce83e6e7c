// An ObjectId has an `_id`, which is itself. A string has none, so code that reads it passes `undefined` on.
import { describe, expect, it } from '@jest/globals';
import { Prop, Schema } from '@nestjs/mongoose';
import { Types } from 'mongoose';
import { SnowflakeProp } from 'nestjs-snowflake-id/mongoose';
import { start, stored } from './app.js';
import { Product, shop } from './shop.js';

const ID = '653247040368672769';
const lost = ID._id;

async function open() {
  const [orders] = await shop();
  await orders.create([{ _id: ID, gift: ID, extras: [ID] }, {}]);
  return { orders, order: await orders.findById(ID), before: await stored(orders) };
}

describe('the _id of an ID', () => {
  it.each([
    { gift: lost },
    { gift: { $eq: lost } },
    { gift: { $ne: lost } },
    { gift: { $in: [lost] } },
    { gift: { $nin: [ID, lost] } },
    { gift: { $not: { $in: [lost] } } },
    { extras: [lost] },
    { extras: { $all: [lost] } },
    { extras: { $elemMatch: { $ne: lost } } },
    { lines: { $elemMatch: { product: lost } } },
    { _id: { $in: [lost] } },
    { _id: { $nin: [lost] } },
  ])('is refused in the filter %p', async (filter) => {
    const { orders } = await open();
    for (const read of [orders.find(filter), orders.aggregate([{ $match: filter }])])
      await expect(read).rejects.toThrow('has no _id');
  });

  it.each(['find', 'findOne'])('in a projection rejects the promise of %s()', async (read) => {
    const { orders } = await open();
    const query = orders[read]({}, { lines: { $elemMatch: { product: lost } } });
    await expect(query.exec()).rejects.toThrow('has no _id');
  });

  it.each([
    (orders) => orders.deleteMany({ _id: { $ne: lost } }),
    (orders) => orders.deleteMany({ _id: { $nin: ['7', lost] } }),
    (orders) => orders.deleteMany({ $nor: [{ _id: lost }] }),
    (orders) => orders.bulkWrite([{ deleteMany: { filter: { _id: { $ne: lost } } } }]),
    (orders) => orders.findByIdAndUpdate(lost, { gift: '7' }),
    (orders) => orders.findByIdAndDelete(lost),
    (orders) => orders.replaceOne({ _id: lost }, {}),
    (orders) => orders.create({ extras: [lost] }),
    (orders) => orders.insertMany([{ extras: [lost] }]),
    (orders) => orders.insertMany([{ extras: [lost] }], { lean: true }),
    (orders) => orders.replaceOne({}, { extras: [lost] }),
    (orders) => orders.updateOne({}, { extras: [lost] }),
    (orders) => orders.updateOne({}, { $push: { extras: lost } }),
    (orders) => orders.updateOne({}, { $addToSet: { extras: { $each: [lost] } } }),
    (orders) => orders.updateOne({}, { $pull: { extras: lost } }),
    (orders) => orders.updateOne({}, { $pull: { extras: { $in: [lost] } } }),
    (orders) => orders.updateOne({}, { $pull: { lines: { product: lost } } }),
    (orders) => orders.updateOne({}, { $pullAll: { extras: [lost] } }),
    (_, order) => order.set({ extras: order.extras.map((extra) => extra._id) }).save(),
    (orders) => orders.updateOne({ extras: ID }, { 'extras.$': lost }),
    (orders) =>
      orders.updateOne({}, { 'lines.$[it].product': ID }, { arrayFilters: [{ 'it._id': lost }] }),
    (_, order) => order.lines.pull(lost),
    (_, order) => order.extras.push(lost),
    (_, order) => order.extras.addToSet(lost),
    (_, order) => order.extras.pull(lost),
  ])('is refused by write %#, which changes nothing', async (write) => {
    const { orders, order, before } = await open();
    await expect(async () => write(orders, order)).rejects.toThrow(/has no _id|extras/);
    expect(await stored(orders)).toEqual(before);
  });
});

describe('a declared type that would let the compiler accept the _id of an ID', () => {
  it('is refused at start-up', () => {
    expect(() => {
      class Review {
        @SnowflakeProp({ ref: 'Product' }) product: Product;
      }
      return Review;
    }).toThrow(/Review.product is declared as Product.*string \| Product/);
    expect(() => {
      class Review {
        @SnowflakeProp() _id: Types.ObjectId;
      }
      return Review;
    }).toThrow(/Review._id is declared as ObjectId. Declare it as string\./);
  });

  it('may be in a union with string', async () => {
    @Schema()
    class Review {
      @SnowflakeProp({ ref: 'Product' }) product: string | Product;
      @SnowflakeProp({ array: true }) readers: Types.Array<string>;
    }
    const [reviews, products] = await start([Review, Product]);
    await products.create({ _id: ID });
    const review = await reviews.create({ product: ID, readers: [ID] });
    expect([review.product, ...review.readers]).toEqual([ID, ID]);
    expect((await review.populate('product')).product._id).toBe(ID);
  });
});

describe('an optional ID', () => {
  it('may be undefined where a read looks for a key, or leaves one out', async () => {
    const { orders } = await open();
    expect(await orders.findById(undefined)).toBeNull();
    expect(await orders.countDocuments({ _id: { $ne: undefined } })).toBe(2);
    // populate() adds such an $in to its option `match`.
    expect(await orders.countDocuments({ _id: { $ne: undefined, $in: [ID] } })).toBe(1);
    expect(await orders.countDocuments({ _id: { $nin: [ID, undefined] } })).toBe(1);
  });

  it('may be undefined as the value of a property', async () => {
    const { orders, order } = await open();
    await orders.create({ gift: undefined, extras: undefined });
    await orders.updateOne({ _id: ID }, { gift: undefined, extras: undefined });
    await order.set({ gift: undefined }).save();
    expect(await orders.countDocuments({ gift: null })).toBe(3);
  });

  it('may be null anywhere', async () => {
    const { orders } = await open();
    await orders.updateMany({ _id: { $ne: null }, gift: { $ne: null } }, { extras: [null] });
    expect((await orders.findById(ID)).toObject().extras).toEqual([null]);
  });

  it('may be undefined beside null', async () => {
    const { orders } = await open();
    for (const operator of ['$in', '$nin'])
      expect(await orders.countDocuments({ gift: { [operator]: [null, undefined] } })).toBe(1);
  });
});

it('leaves the other values of arrayFilters to the setter of their path', async () => {
  @Schema()
  class Seat {
    @SnowflakeProp({ set: (id) => id.replace('user-', '') } as object) user: string;
  }
  @Schema()
  class Team {
    @Prop([Seat]) seats: Seat[];
  }
  const [teams] = await start([Team]);
  await teams.create({ seats: [{ user: ID }] });
  const arrayFilters = [{ 'it.user': `user-${ID}` }];
  await teams.updateOne({}, { 'seats.$[it].user': '7' }, { arrayFilters });
  expect(await stored(teams)).toMatchObject([{ seats: [{ user: 7n }] }]);
});
