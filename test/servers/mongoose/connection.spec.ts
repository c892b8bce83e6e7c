// The calls that reach a model's documents without going through the model or its collection's filter.
import { once } from 'node:events';
import { describe, expect, it } from '@jest/globals';
import { start, stored } from './app.js';
import { Order } from './shop.js';

const [A, B] = ['653247040368672769', '653247040368672770'];

/** Two orders, and a document with the same digits as text in a collection that has no model. */
async function filled(options = {}) {
  const [orders] = await start([Order], {}, options);
  await orders.init();
  const connection = orders.db;
  const { operationTime } = await connection.db.command({ ping: 1 });
  await orders.create({ _id: B, name: 'b', gift: A });
  await orders.create({ _id: A, name: 'a', gift: B });
  await connection.db.collection('notes').insertOne({ _id: 7, gift: B });
  return { orders, connection, since: { startAtOperationTime: operationTime } };
}

async function take(stream, count) {
  const events = [];
  while (events.length < count) events.push(await stream.next());
  await stream.close();
  return events;
}

describe('a connection', () => {
  const ofOrders = (gift) => [
    { $documents: [] },
    { $unionWith: 'orders' },
    { $match: { gift } },
    { $project: { gift: 1 } },
  ];

  it('takes and gives strings in aggregate()', async () => {
    // Mongoose runs this in the database of the address, whatever `dbName` says.
    const { connection } = await filled({ dbName: undefined });
    expect(await connection.aggregate(ofOrders(B)).cursor().next()).toEqual({ _id: A, gift: B });
    expect(await connection.aggregate(ofOrders(B))).toEqual([{ _id: A, gift: B }]);
    await expect(connection.aggregate(ofOrders(+B))).rejects.toMatchObject({ name: 'CastError' });
    const options = { useBigInt64: true };
    expect(await connection.db.aggregate(ofOrders(B), options).toArray()).toEqual([
      { _id: BigInt(A), gift: BigInt(B) },
    ]);
  });

  it('takes and gives strings in watch(), and leaves other collections as they are', async () => {
    const { connection, since } = await filled();
    const byGift = [{ $match: { 'fullDocument.gift': B } }];
    const order = { documentKey: { _id: A }, fullDocument: { _id: A, gift: B } };
    expect(await take(connection.watch(byGift, since), 2)).toMatchObject([
      order,
      { fullDocument: { _id: 7, gift: B } },
    ]);
    const pushed = connection.watch(since);
    expect(await once(pushed, 'change')).toMatchObject([{ fullDocument: { _id: B, gift: A } }]);
    await pushed.close();
    const narrowed = [
      { $match: { 'ns.coll': 'orders', 'fullDocument.gift': { $gt: A } } },
      { $project: { fullDocument: 1 } },
    ];
    expect(await take(connection.watch(narrowed, since), 1)).toMatchObject([
      { fullDocument: order.fullDocument },
    ]);
    expect(() => connection.watch([{ $match: { 'fullDocument.gift': +B } }])).toThrow(/rounded/);
  });
});

describe('the driver', () => {
  it('matches an ID in a change stream', async () => {
    const { orders, connection, since } = await filled();
    for (const source of [orders.collection, connection.db]) {
      const stream = source.watch([{ $match: { 'fullDocument.gift': B } }], since);
      expect(await take(stream, 1)).toMatchObject([{ fullDocument: { name: 'a' } }]);
    }
  });

  it('matches an ID in each collection that the database hands out', async () => {
    const { db } = (await filled()).connection;
    const listed = (await db.collections()).find((each) => each.collectionName === 'orders');
    for (const collection of [listed, await db.createCollection('orders')]) {
      expect(await collection.find({ gift: B }).toArray()).toMatchObject([{ name: 'a' }]);
    }
  });

  it('matches an ID that is added to a cursor', async () => {
    const { collection } = (await filled()).orders;
    for (const cursor of [
      collection.find().filter({ gift: B }),
      collection.aggregate().project({ name: 1, to: '$gift' }).match({ to: B }),
    ]) {
      expect(await cursor.toArray()).toMatchObject([{ name: 'a' }]);
    }
  });

  it('merges documents that a pipeline spells out', async () => {
    const { orders, connection } = await filled();
    const merge = (...$documents) => [{ $documents }, { $merge: 'orders' }];
    await connection.db.aggregate(merge({ _id: A, name: 'new', gift: A })).toArray();
    await connection
      .aggregate(merge({ _id: BigInt(B), name: 'also' }))
      .cursor()
      .next();
    expect(await stored(orders)).toMatchObject([
      { _id: BigInt(A), name: 'new', gift: BigInt(A) },
      { _id: BigInt(B), name: 'also' },
    ]);
    await expect(connection.aggregate(merge({ gift: A }))).rejects.toThrow(/ObjectId/);
  });
});

it('keeps the order of the keys in a subdocument of a lean insert', async () => {
  const [orders] = await start([Order]);
  await orders.insertMany([{ first: { product: A, _id: B } }], { lean: true });
  expect(Object.keys((await stored(orders))[0].first)).toEqual(['product', '_id']);
});
