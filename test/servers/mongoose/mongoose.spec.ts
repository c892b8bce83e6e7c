import { describe, expect, it } from '@jest/globals';
import { getModelToken, MongooseModule, Prop, Schema, Virtual } from '@nestjs/mongoose';
import mongoose from 'mongoose';
import {
  ClockRegressionError,
  InvalidSnowflakeError,
  layouts,
  SnowflakeId,
  SnowflakeModule,
} from 'nestjs-snowflake-id';
import { SnowflakeMongooseModule, SnowflakeProp } from 'nestjs-snowflake-id/mongoose';
import { layout as sharded } from '../../support/shards/layout.js';
import { database, definitionOf, start, startModule, stored } from './app.js';
import { Keyed, Product, shop } from './shop.js';

const ID = expect.stringMatching(/^[1-9]\d{14,}$/);
const INT64 = expect.any(BigInt);
const nodeOf = (id) => layouts.twitter.decode(id).node;
const json = (value) => JSON.parse(JSON.stringify(value));

describe('a new document', () => {
  const upsert = { upsert: true };
  const writes = {
    save: (orders, data) => new orders(data).save(),
    create: (orders, data) => orders.create(data),
    'create of a list': (orders, data) => orders.create([data], {}),
    insertOne: (orders, data) => orders.insertOne(data),
    insertMany: (orders, data) => orders.insertMany([data]),
    'lean insertMany': (orders, data) => orders.insertMany([data], { lean: true }),
    bulkSave: (orders, data) => orders.bulkSave([new orders(data)]),
    'bulkWrite insert': (orders, document) => orders.bulkWrite([{ insertOne: { document } }]),
    'bulkWrite upsert': (orders, $set) =>
      orders.bulkWrite([{ updateOne: { filter: { name: 'a' }, update: { $set }, upsert: true } }]),
    updateOne: (orders, data) => orders.updateOne({ name: 'a' }, data, upsert),
    updateMany: (orders, data) => orders.updateMany({ name: 'a' }, data, upsert),
    findOneAndUpdate: (orders, data) => orders.findOneAndUpdate({ name: 'a' }, data, upsert),
  };

  it.each(Object.keys(writes))('gets its IDs from %s, in each application', async (write) => {
    const applications = [await shop({ node: 1 }), await shop({ node: 2 })];
    const line = { product: '5' };
    const data = { name: 'a', gift: '5', extras: ['6'], lines: [line, line], first: line };
    const given = structuredClone(data);
    for (const [i, [orders]] of applications.entries()) {
      await writes[write](orders, data);
      const [order] = await stored(orders);
      const filled = { _id: INT64, product: 5n };
      expect(order).toEqual({
        ...{ _id: INT64, receipt: INT64, trace: ID, name: 'a', gift: 5n, extras: [6n] },
        ...{ lines: [filled, filled], first: filled },
      });
      const keys = [order, order.first, ...order.lines].map(({ _id }) => _id);
      const ids = new Set([...keys, order.receipt, BigInt(order.trace)]);
      expect([...ids].map(nodeOf)).toEqual(Array(6).fill(i + 1));
    }
    expect(data).toEqual(given);
  });

  it('keeps the IDs that it is given, on every path', async () => {
    const [orders] = await shop();
    for (const write of Object.values(writes)) {
      await write(orders, { _id: '1', receipt: '2', trace: '3' });
      expect(await stored(orders)).toMatchObject([{ _id: 1n, receipt: 2n, trace: '3' }]);
      await orders.deleteMany();
    }
  });

  it('has its IDs as strings before it is saved', async () => {
    const [orders] = await shop();
    const order = new orders({ lines: [{}] });
    expect([order._id, order.receipt, order.lines[0]._id]).toEqual([ID, ID, ID]);
    expect(order.id).toBe(order._id);
  });

  it('must bring its own IDs if the layout has a per-ID field', async () => {
    const [orders] = await shop({ layout: sharded });
    for (const write of Object.values(writes)) {
      await expect((async () => write(orders, {}))()).rejects.toThrow(/Order\..*snowflake\.with\(/);
      expect(await stored(orders)).toEqual([]);
      await write(orders, { _id: '1', receipt: '2', trace: '3' });
      expect(await stored(orders)).toMatchObject([{ _id: 1n }]);
      await orders.deleteMany();
    }
  });

  it('is never stored with a null key', async () => {
    const [orders] = await shop();
    await new orders({ _id: null }).save();
    await orders.insertMany([{ _id: null }], { lean: true });
    expect(await stored(orders)).toMatchObject([{ _id: INT64 }, { _id: INT64 }]);
  });

  it('is refused by an upsert that would give it an ObjectId', async () => {
    const [orders] = await shop();
    const upserts = [
      (filter) => orders.replaceOne(filter, {}, upsert),
      (filter) => orders.findOneAndReplace(filter, {}, upsert),
      (filter) =>
        orders.updateOne(filter, { name: 'a' }, { ...upsert, setDefaultsOnInsert: false }),
      (filter) =>
        orders.updateOne(filter, [{ $set: { name: 'a' } }], { ...upsert, updatePipeline: true }),
      (filter) => orders.bulkWrite([{ replaceOne: { filter, replacement: {}, ...upsert } }]),
    ];
    for (const [i, write] of upserts.entries()) {
      await expect(write({ name: 'b' })).rejects.toThrow(/ObjectId.* Put _id in the filter/);
      await expect(write({ _id: { $gt: '9' } })).rejects.toThrow(/ObjectId/);
      await write({ _id: `${i}` });
    }
    expect((await stored(orders)).map(({ _id }) => _id)).toEqual([0n, 1n, 2n, 3n, 4n]);
  });

  it('waits for its IDs in an insert of more than a tick holds, and keeps its place', async () => {
    const [, products] = await shop({ layout: 'safe53' });
    const rows = Array.from({ length: 9000 }, (_, i) => ({ secret: `${i}` }));
    await products.insertMany(rows, { lean: true });
    expect((await stored(products)).map(({ secret }) => secret).join()).toBe(
      rows.map(({ secret }) => secret).join(),
    );
  });

  it('is not stored while no ID can be issued', async () => {
    let now = Date.now();
    const [orders] = await shop({ maxDriftMs: 0, clock: () => now });
    await orders.create({});
    const before = await stored(orders);
    now -= 60_000;
    const unavailable = { status: 503, cause: expect.any(ClockRegressionError) };
    await expect(orders.create({})).rejects.toMatchObject(unavailable);
    await expect(orders.insertMany([{}], { ordered: false })).rejects.toMatchObject(unavailable);
    for (const write of Object.values(writes)) await expect(write(orders, {})).rejects.toThrow();
    for (const update of [{ $push: { lines: {} } }, { first: { product: '1' } }]) {
      await expect(orders.updateOne({}, update)).rejects.toThrow();
      await expect(orders.bulkWrite([{ updateOne: { filter: {}, update } }])).rejects.toThrow();
    }
    expect(await stored(orders)).toEqual(before);
  });
});

describe('a stored document', () => {
  it('stores every change of an ID as an integer', async () => {
    const [orders, products] = await shop();
    const product = await products.create({ _id: '9' });
    const { _id } = await orders.create({ extras: ['1', '2'], lines: [{ _id: '3' }, {}] });
    const change = async (edit) => {
      const order = await orders.findById(_id);
      edit(order);
      await order.save();
    };
    await change((order) => order.extras.pull('1'));
    await change((order) => order.extras.addToSet('2', '4'));
    await change((order) => order.extras.unshift('5'));
    await change((order) => order.extras.push(product));
    await change((order) => order.lines.id('3').deleteOne());
    await change((order) => order.lines.push({ product: '6' }));
    await change((order) => order.lines.reverse() && order.markModified('lines'));
    await change((order) => order.set({ gift: product, first: {}, byName: { a: {} } }));
    await orders.updateOne({ _id }, { $push: { lines: { product }, extras: { $each: ['8'] } } });
    await orders.bulkWrite([{ updateOne: { filter: { _id }, update: { $push: { lines: {} } } } }]);
    await orders.updateOne({ _id }, { $addToSet: { extras: '8' } });
    await orders.updateOne({ _id }, { $push: { lines: { product: '7' } } });
    await orders.updateOne({ _id }, { $pull: { lines: { product: '7' } } });

    const line = { _id: INT64 };
    expect(await stored(orders)).toMatchObject([
      {
        ...{ gift: 9n, extras: [5n, 2n, 4n, 9n, 8n], first: line, byName: { a: line } },
        lines: [{ ...line, product: 6n }, line, { ...line, product: 9n }, line],
      },
    ]);
  });

  it('is given no ID by being loaded, or by an upsert that meets it', async () => {
    const [orders] = await shop();
    const old = {
      _id: 1n,
      name: 'a',
      extras: [],
      lines: [{ product: 2n }],
      first: { product: 2n },
    };
    await orders.collection.insertOne(old);
    await orders.updateOne({ name: 'a' }, { name: 'a' }, { upsert: true });
    const order = await orders.findById('1');
    expect([order.receipt, order.trace, order.first._id, order.lines[0]._id]).toEqual(
      Array(4).fill(undefined),
    );
    expect(await stored(orders)).toEqual([old]);
  });

  it('opens if a BigInt path of a plain schema wrote it', async () => {
    const [, products] = await shop();
    const plain = new mongoose.Schema({ _id: { type: BigInt, transform: String }, secret: String });
    const writer = products.db.model('Plain', plain, products.collection.name);
    await writer.create({ _id: 653247040368672769n, secret: 'a' });
    const product = await products.findById('653247040368672769');
    await product.set({ secret: 'b' }).save();
    expect(await stored(products)).toEqual([{ _id: 653247040368672769n, secret: 'b' }]);
  });
});

describe.each(['7', '9007199254740991', '9007199254740993', '9223372036854775807'])(
  'the ID %s',
  (id) => {
    const line = (product) => ({ _id: id, product });
    const orderOf = (product) => ({
      ...{ _id: id, receipt: id, trace: id, gift: product, extras: [product] },
      ...{ lines: [line(product)], first: line(product), byName: { a: line(product) } },
    });
    const references = 'gift extras lines.product first.product byName.$*.product';

    async function open() {
      const [orders, products] = await shop();
      await products.create({ _id: id, secret: 's' });
      await orders.create(orderOf(id));
      return orders;
    }

    it('is a string in a document, in JSON and in lean results', async () => {
      const orders = await open();
      const order = await orders.findById(id);
      expect([order._id, order.gift, ...order.extras, order.lines[0].product]).toEqual(
        Array(4).fill(id),
      );
      expect([order.extras.includes(id), json(order.extras)]).toEqual([true, [id]]);
      const update = [{ _id: id }, { trace: id }, { lean: true, includeResultMetadata: true }];
      for (const result of [
        json(order),
        order.toObject({ flattenMaps: true }),
        await orders.findById(id).lean(),
        ...(await orders.find({}, null, { lean: true })),
        await orders.find().lean().cursor().next(),
        (await orders.findOneAndUpdate(...update)).value,
      ]) {
        expect(result).toEqual(orderOf(id));
      }
      expect(await orders.distinct('lines.product')).toEqual([id]);
      expect(await orders.exists({ gift: id })).toEqual({ _id: id });
    });

    it('is a string in what it populates, which keeps its own toJSON', async () => {
      const orders = await open();
      const whole = orderOf({ _id: id, secret: 's' });
      expect(await orders.findById(id).populate(references).lean()).toEqual(whole);
      for (const order of [
        await orders.findById(id).populate(references),
        await (await orders.findById(id)).populate(references),
      ]) {
        expect(json(order)).toEqual(orderOf({ _id: id }));
        expect(order.toObject({ flattenMaps: true })).toEqual(whole);
        expect(order.toObject({ flattenMaps: true, depopulate: true })).toEqual(orderOf(id));
        order.markModified('extras');
        await order.save();
        expect(json(order.depopulate('gift extras'))).toMatchObject({ gift: id, extras: [id] });
      }
      expect(await stored(orders)).toMatchObject([{ extras: [BigInt(id)] }]);
    });
  },
);

describe('a query', () => {
  it('populates a virtual and a refPath, under the usual toJSON options', async () => {
    const toJSON = { virtuals: true, getters: true, versionKey: false };
    @Schema({ toJSON })
    class Post extends Keyed {
      @Virtual({ options: { ref: 'Reply', localField: '_id', foreignField: 'to' } }) replies;
    }
    @Schema({ toJSON })
    class Reply extends Keyed {
      @Prop() kind: string;
      @SnowflakeProp({ refPath: 'kind', required: true }) to: string;
    }
    const [posts, replies] = await start([Post, Reply]);
    const [{ _id: to }] = await posts.create([{}, {}]);
    const { _id } = await replies.create({ kind: 'Post', to });
    const reply = { _id, kind: 'Post', to };

    const withReplies = () => posts.findById(to).populate('replies');
    expect(json(await withReplies())).toEqual({
      _id: to,
      id: to,
      replies: [{ ...reply, id: _id }],
    });
    expect(await withReplies().lean()).toMatchObject({ _id: to, replies: [reply] });
    expect(json(await replies.findById(_id).populate('to')).to).toEqual({ _id: to, id: to });
    await (await replies.findById(_id)).deleteOne();
    expect(await stored(replies)).toEqual([]);
  });

  it('reads 2^53, which the driver gives as a number, but takes no such number', async () => {
    const [, products] = await shop();
    await products.create({ _id: `${2 ** 53}` });
    expect(json(await products.find())).toEqual([{ _id: `${2 ** 53}` }]);
    await expect(products.findById(2 ** 53)).rejects.toMatchObject({ name: 'CastError' });
  });

  it('tells neighbours apart, and compares and sorts by value', async () => {
    const [orders] = await shop();
    const ids = ['9', '10', '653247040368672768', '653247040368672769'];
    await orders.create(ids.map((id) => ({ _id: id, extras: [id], lines: [{ product: id }] })));
    const find = async (filter) => (await orders.find(filter).sort('_id')).map(({ _id }) => _id);
    expect(await find({})).toEqual(ids);
    expect(await find({ _id: { $in: [ids[0], ids[3]] } })).toEqual([ids[0], ids[3]]);
    expect(await find({ _id: { $gt: ids[0], $lte: ids[2] } })).toEqual([ids[1], ids[2]]);
    expect(await find({ extras: ids[3] })).toEqual([ids[3]]);
    expect(await find({ extras: { $in: [ids[2]] } })).toEqual([ids[2]]);
    expect(await find({ extras: { $all: [ids[2]] } })).toEqual([ids[2]]);
    expect(await find({ extras: { $gte: ids[3] } })).toEqual([ids[3]]);
    expect(await find({ 'lines.product': { $ne: ids[3] } })).toEqual(ids.slice(0, 3));
    for (const layout of [layouts.twitter, layouts.discord]) {
      const { gte, lt } = layout.range('2000-01-01', '2300-01-01');
      expect(await find({ _id: { $gte: gte, $lt: lt } })).toEqual(ids);
    }
  });

  it.each(['', 'abc', '0x10', ' 7', '-1', '9223372036854775808', 2 ** 60])(
    'refuses %j, as does a write',
    async (id) => {
      const [orders] = await shop();
      const refusal = { name: 'CastError', reason: expect.any(InvalidSnowflakeError) };
      await expect(orders.findById(id)).rejects.toMatchObject(refusal);
      await expect(orders.deleteMany({ extras: { $in: [id] } })).rejects.toMatchObject(refusal);
      await expect(orders.insertMany({ gift: id }, { lean: true })).rejects.toMatchObject(refusal);
      await expect(orders.create({ gift: id })).rejects.toMatchObject({
        errors: { gift: refusal },
      });
    },
  );
});

describe('SnowflakeMongooseModule', () => {
  const generator = SnowflakeModule.forRoot({ node: 1 });

  it('fills each property from its own generator, on each connection and database', async () => {
    @Schema()
    class Event {
      @SnowflakeProp({ generator: 'events' }) _id: string;
      @SnowflakeId({ as: 'bigint' }) @Prop() cause: bigint;
    }
    const app = await startModule([
      SnowflakeMongooseModule.register(),
      SnowflakeMongooseModule.register({ connectionName: 'log' }),
      database(),
      database({ connectionName: 'log' }),
      MongooseModule.forFeature([definitionOf(Product)]),
      MongooseModule.forFeatureAsync(
        [{ name: 'Event', useFactory: async () => definitionOf(Event).schema }],
        'log',
      ),
      generator,
      SnowflakeModule.forRoot({ name: 'events', node: 2, isGlobal: false }),
    ]);
    const products = app.get(getModelToken('Product'));
    const event = await app.get(getModelToken('Event', 'log')).create({});
    const tenants = products.db.useDb('tenant').model('Product', products.schema);
    const ids = [event._id, event.cause, new products()._id, (await tenants.create({}))._id];
    expect(ids.map(nodeOf)).toEqual([2, 1, 1, 1]);
  });

  it("fills a discriminator's properties in its documents alone", async () => {
    @Schema({ discriminatorKey: 'kind' })
    class Message extends Keyed {
      @SnowflakeId() @Prop() trace: string;
    }
    @Schema()
    class Email {
      @SnowflakeId() @SnowflakeProp() thread: string;
    }
    const app = await startModule([
      database(),
      MongooseModule.forFeature([
        { ...definitionOf(Message), discriminators: [definitionOf(Email)] },
      ]),
      generator,
      SnowflakeMongooseModule.register(),
    ]);
    const [messages, emails] = ['Message', 'Email'].map((name) => app.get(getModelToken(name)));
    await messages.create({});
    await messages.create({ kind: 'Email' });
    await new emails().save();
    await emails.insertMany([{ kind: 'Email' }], { lean: true });
    const email = { _id: ID, trace: ID, kind: 'Email', thread: ID };
    expect(await messages.find().sort('_id').select('-__v').lean()).toEqual([
      { _id: ID, trace: ID },
      ...Array(3).fill(email),
    ]);
  });

  it('fills a copy of a schema', async () => {
    const [orders] = await shop();
    const copies = orders.db.model('Copy', orders.schema.clone());
    expect(json(await new copies().save())).toMatchObject({ _id: ID, receipt: ID, trace: ID });
  });

  it('is named by a write in an application that lacks it', async () => {
    const app = await startModule([database(), MongooseModule.forFeature([definitionOf(Product)])]);
    const products = app.get(getModelToken('Product'));
    const message = /needs a new ID.* Import SnowflakeMongooseModule\.register\(\)/;
    await expect(products.create({})).rejects.toThrow(message);
    await expect(products.updateOne({}, { secret: 'a' }, { upsert: true })).rejects.toThrow(
      message,
    );
  });

  it('stores IDs of 128 bits as text, and refuses an integer for them', async () => {
    @Schema()
    class Wide {
      @SnowflakeId() @Prop() _id: string;
    }
    const [wide] = await start([Wide], { layout: 'boundary' });
    const { _id } = await wide.create({});
    expect(await stored(wide)).toEqual([{ _id: expect.stringMatching(/^\d{25,}$/) }]);
    expect(await wide.exists({ _id })).toEqual({ _id });
    await expect(start([Product], { layout: 'boundary' })).rejects.toThrow(
      /Product\._id is a 64-bit integer.* "boundary" have 128 bits/,
    );
  });

  it('refuses to start if a marked property cannot be filled', async () => {
    @Schema()
    class Loose {
      @SnowflakeId() absent: string;
      @SnowflakeId() @Prop({ type: Number }) rounded: string;
    }
    @Schema()
    class Lost {
      @SnowflakeProp({ generator: 'events' }) _id: string;
    }
    await expect(start([Lost])).rejects.toThrow(/Lost\._id needs the generator "events"/);
    await expect(start([Loose])).rejects.toThrow(
      /Loose\.absent .* is not in the schema.*\n.*Loose\.rounded .* has the type Number/,
    );
  });

  it('refuses a declaration or an option that cannot work', () => {
    const declare = (options, type = String) => {
      const target = new (class Note {})();
      Reflect.defineMetadata('design:type', type, target, 'other');
      return () => SnowflakeProp(options)(target, 'other');
    };
    expect(declare({}, Number)).toThrow(/Note\.other is declared as number/);
    expect(declare({ generator: 'events' })).toThrow(/add @SnowflakeId/);
    expect(declare({ type: String })).toThrow(/Remove that option/);
    expect(declare('Order')).toThrow(/ref: 'Order'/);
    expect(() => SnowflakeMongooseModule.register('log')).toThrow('{ connectionName }');
    expect(() => SnowflakeMongooseModule.register({ name: 'log' })).toThrow(/Unknown .* "name"/);
  });
});
