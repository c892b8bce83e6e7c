import { describe, expect, it } from '@jest/globals';
import { Prop, Schema } from '@nestjs/mongoose';
import fc from 'fast-check';
import mongoose from 'mongoose';
import { SnowflakeId } from 'nestjs-snowflake-id';
import { SnowflakeProp } from 'nestjs-snowflake-id/mongoose';
import { asText } from '../../../lib/integrations/mongoose/stored-ids.js';
import { start, stored } from './app.js';
import { Keyed, shop } from './shop.js';

// As a number, B is rounded to A.
const [A, B, C] = ['653247040368672768', '653247040368672769', '7'];
const REFUSED = { name: 'CastError' };

async function loaded(data: object = { extras: [A, B, C] }) {
  const [orders, products] = await shop();
  await orders.create(data);
  return { orders, products, order: await orders.findOne() };
}

describe('a list of IDs', () => {
  it('keeps the members that filter() picks by their strings', async () => {
    const { orders, order } = await loaded();
    order.extras = order.extras.filter((id) => [B, C].includes(id));
    await order.save();
    expect(await stored(orders)).toMatchObject([{ extras: [BigInt(B), 7n] }]);
  });

  it('gives and stores what a list of strings would', async () => {
    const calls = [
      (list) => list.map((id) => id),
      (list) => list.flatMap((id) => [id, id]),
      (list) => list.flat(),
      (list) => list.slice(1),
      (list) => list.shift(),
      (list) => list.pop(),
      (list) => list.splice(1, 1, '9'),
      (list) => [...list.sort((a, b) => b.localeCompare(a))],
      (list) => list.reverse().map((id) => id),
      (list) => [list.indexOf(B), list.includes(B), list.lastIndexOf(B), list.at(-1)],
    ];
    const { orders, order } = await loaded();
    for (const call of calls) {
      const strings = [A, B, C];
      await order.set({ extras: strings }).save();
      expect(call(order.extras)).toEqual(call(strings));
      await order.save();
      expect((await stored(orders))[0].extras).toEqual(strings.map(BigInt));
    }
  });

  it("gives strings from Mongoose's own methods", async () => {
    const { order } = await loaded();
    expect(order.extras.toObject()).toEqual([A, B, C]);
    expect(order.extras.$shift()).toBe(A);
    expect(order.extras.pull(B).map((id) => id)).toEqual([C]);
    expect(order.extras).toBe(order.get('extras'));
  });

  it('is not searched for a rounded number', async () => {
    const { order } = await loaded({ extras: [A], lines: [{ _id: A }] });
    expect(() => order.extras.includes(+B)).toThrow(/Cast to Snowflake/);
    expect(() => order.extras.indexOf(+B)).toThrow(/Cast to Snowflake/);
    expect(() => order.lines.id(+B)).toThrow(/Cast to Snowflake/);
  });
});

describe('a document', () => {
  it('gives strings from the methods that pass by its getters', async () => {
    const line = { _id: A, product: B };
    const data = { gift: B, extras: [B], lines: [line], first: line, byName: { a: line } };
    const { order, products } = await loaded(data);
    expect(order.get('lines.product')).toEqual([B]);
    expect(order.lines[0].get('_id')).toBe(A);
    expect(order.lines[0].parentArray().id(A)).toBe(order.lines[0]);
    expect(order.toJSON({ transform: false })).toMatchObject(data);
    expect(order.first.toObject({ transform: false })).toEqual(line);

    await products.create({ _id: B });
    await order.populate('gift extras lines.product');
    expect([order.populated('gift'), order.populated('extras')]).toEqual([B, [B]]);
    expect(order.lines[0].populated('product')).toBe(B);

    order.depopulate().set({ receipt: C }).extras.push(A);
    const changes = order.$getChanges?.() ?? order.getChanges();
    expect(changes).toMatchObject({ $set: { receipt: C }, $push: { extras: { $each: [A] } } });
  });

  it('equals its own ID', async () => {
    const { order } = await loaded({ _id: A });
    expect([order.equals(A), order.equals(B)]).toEqual([true, false]);
  });

  it('is not deleted by the _id of a reference that is only a string', async () => {
    const { orders, order } = await loaded({ gift: A });
    await orders.create({});
    const filter = { gift: order.gift._id };
    await expect(orders.deleteMany(filter)).rejects.toMatchObject(REFUSED);
    await expect(orders.bulkWrite([{ deleteMany: { filter } }])).rejects.toMatchObject(REFUSED);
    expect(await orders.countDocuments()).toBe(2);
  });

  it('has errors that name their cause, and can be written as JSON', async () => {
    const { orders } = await loaded({ _id: A });
    await expect(orders.findById(+B)).rejects.toThrow(/keep the ID a string/);
    const error = await orders.insertMany([{ _id: A }], { ordered: false }).catch((it) => it);
    expect(JSON.stringify(error)).toContain(`"_id":"${A}"`);
  });

  it("has the same digits in a lean result as the driver's own toString() gives", () => {
    const property = fc.property(
      fc.integer(),
      fc.integer(),
      fc.boolean(),
      (low, high, unsigned) => {
        const long = new mongoose.mongo.Long(low, high, unsigned);
        return asText(long) === long.toString();
      },
    );
    expect(fc.check(property, { seed: 1, numRuns: 5000 }).counterexample).toBeNull();
  });

  it('pulls a subdocument that has no key', async () => {
    @Schema({ _id: false })
    class Vote {
      @SnowflakeProp() by: string;
    }
    @Schema()
    class Poll extends Keyed {
      @Prop([Vote]) votes: Vote[];
    }
    const [polls] = await start([Poll]);
    const poll = await polls.create({ votes: [{ by: A }, { by: B }] });
    poll.votes.pull({ by: B });
    await poll.save();
    expect((await stored(polls))[0].votes).toEqual([{ by: BigInt(A) }]);
  });
});

describe('a stored value that is not an ID', () => {
  const old = new mongoose.Types.ObjectId();

  it.each([old, 'c-1', 1.5, 2 ** 60])('is read as %s, and survives a save', async (value) => {
    const [orders] = await shop();
    const row = { _id: 1n, receipt: value, extras: [value, 2n], lines: [] };
    await orders.db.getClient().db(orders.db.name).collection('orders').insertOne(row);
    const order = await orders.findOne();
    for (const read of [order, order.toObject(), await orders.findOne().lean()]) {
      expect([read.receipt, ...read.extras]).toEqual([value, value, '2']);
    }
    order.extras.push(A);
    await order.save();
    order.extras.unshift(B);
    await order.save();
    const extras = [BigInt(B), value, 2n, BigInt(A)];
    expect(await stored(orders)).toMatchObject([{ receipt: value, extras }]);

    order.extras = [...order.extras, C];
    // A number may have been rounded, so it is never stored again.
    if (typeof value === 'number') await expect(order.save()).rejects.toThrow(/Cast to/);
    else await order.save().then(() => extras.push(7n));
    expect(await stored(orders)).toMatchObject([{ extras }]);
  });

  it('never becomes a filter that matches other documents', async () => {
    const [orders, products] = await shop();
    await products.collection.insertOne({ _id: old });
    await orders.create([{}, {}, {}]);
    const product = await products.findOne();
    await expect(orders.deleteMany({ gift: product._id })).rejects.toMatchObject(REFUSED);
    expect(await orders.countDocuments()).toBe(3);
    await product.set({ secret: 'a' }).save();
    expect(await stored(products)).toEqual([{ _id: old, secret: 'a' }]);
  });

  it('is kept in a marked bigint too', async () => {
    @Schema()
    class Tick extends Keyed {
      @SnowflakeId({ as: 'bigint' }) @Prop() cause: bigint;
    }
    const [ticks] = await start([Tick]);
    await ticks.collection.insertOne({ _id: 1n, cause: old });
    expect((await ticks.findOne()).cause).toEqual(old);
  });

  it('cannot be saved as a rounded key', async () => {
    const [, products] = await shop();
    await products.create({ _id: A });
    const cached = products.hydrate({ _id: +B }).set({ secret: 'b' });
    await expect(cached.save()).rejects.toThrow(/Cast to Snowflake/);
    expect(await stored(products)).toEqual([{ _id: BigInt(A) }]);
  });
});
