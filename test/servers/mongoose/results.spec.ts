import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { DefinitionsFactory, getConnectionToken, Prop, Schema } from '@nestjs/mongoose';
import mongoose from 'mongoose';
import { SnowflakeMongooseModule, SnowflakeProp } from 'nestjs-snowflake-id/mongoose';
import { definitionOf, start, startModule, stored } from './app.js';
import { Keyed, Line, shop } from './shop.js';

const upsert = { upsert: true };
const failureOf = (call) => call.then(() => undefined).catch((error) => error);

afterEach(() => void jest.restoreAllMocks());

// The driver reads the first as a number, and the second as a Long.
describe.each(['7', '653247040368672769'])('the ID %s is a string', (_id) => {
  it('in what an upsert reports', async () => {
    const [orders] = await shop();
    const withMetadata = { ...upsert, includeResultMetadata: true };
    const upserts = [
      async () => (await orders.updateOne({ _id }, { name: 'a' }, upsert)).upsertedId,
      async () => (await orders.updateMany({ _id }, { name: 'a' }, upsert)).upsertedId,
      async () => (await orders.replaceOne({ _id }, {}, upsert)).upsertedId,
      async () => (await new orders({ _id }).updateOne({ name: 'a' }, upsert)).upsertedId,
      async () => (await orders.findByIdAndUpdate(_id, {}, withMetadata)).lastErrorObject.upserted,
      async () =>
        (await orders.findOneAndReplace({ _id }, {}, withMetadata).lean()).lastErrorObject.upserted,
    ];
    for (const write of upserts) {
      await orders.deleteMany();
      expect(await write()).toBe(_id);
    }
    expect((await orders.updateOne({ _id }, { name: 'b' }, upsert)).upsertedId).toBeNull();
  });

  it('in what bulkWrite and bulkSave report, even when a later write fails', async () => {
    const [orders] = await shop();
    const insert = { insertOne: { document: { _id: '1' } } };
    const writes = [insert, { updateOne: { filter: { _id }, update: { name: 'a' }, ...upsert } }];
    const reported = { insertedIds: { 0: '1' }, upsertedIds: { 1: _id } };

    const result = await orders.bulkWrite(writes);
    expect(result).toMatchObject(reported);
    expect(result.getUpsertedIdAt(0)).toEqual({ index: 1, _id });

    await orders.deleteMany();
    const failure = await failureOf(orders.bulkWrite([...writes, insert]));
    expect([failure.insertedIds[0], failure.upsertedIds[1]]).toEqual(['1', _id]);

    await orders.deleteMany();
    const invalid = { insertOne: { document: { gift: 'x' } } };
    const options = { ordered: false, throwOnValidationError: true };
    const { rawResult } = await failureOf(orders.bulkWrite([...writes, invalid], options));
    expect(rawResult).toMatchObject(reported);

    await orders.deleteMany();
    expect((await orders.bulkSave([new orders({ _id })])).insertedIds).toEqual({ 0: _id });
  });

  it.each([false, true])('in what insertMany reports, with lean: %s', async (lean) => {
    const [orders] = await shop();
    const order = { _id, gift: _id };
    const options = { lean, rawResult: true, ordered: false };

    const result = await orders.insertMany([order], options);
    expect(result.insertedIds).toEqual({ 0: _id });
    expect(result.mongoose.results[0].gift).toBe(_id);

    await orders.deleteMany();
    const error = await failureOf(orders.insertMany([order, order], options));
    expect(error.insertedIds).toEqual({ 0: _id });
    expect([error.insertedDocs[0].gift, error.results[0].gift]).toEqual([_id, _id]);
    expect(await stored(orders)).toMatchObject([{ gift: BigInt(_id) }]);
  });

  it('in the error about a duplicate key, where other numbers stay numbers', async () => {
    @Schema()
    class Seat extends Keyed {
      @Prop({ type: Line }) line: Line;
      @Prop() row: number;
    }
    definitionOf(Seat).schema.index({ 'line.product': 1, row: 1 }, { unique: true });
    const [seats] = await start([Seat]);
    await seats.init();
    const seat = { line: { product: _id }, row: 3 };
    await seats.create(seat);
    for (const write of [
      () => seats.create(seat),
      () => seats.insertOne(seat),
      () => new seats(seat).save(),
      () => seats.updateOne({ _id: '1' }, seat, upsert),
    ]) {
      expect((await failureOf(write())).keyValue).toEqual({ 'line.product': _id, row: 3 });
    }
  });

  it('in the subdocuments that distinct() lists', async () => {
    const [orders] = await shop();
    const line = { _id, product: _id };
    await orders.create({ lines: [line], first: line, byName: { a: line } });
    expect(await orders.distinct('lines')).toEqual([line]);
    expect(await orders.distinct('first')).toEqual([line]);
    expect(await orders.distinct('byName')).toEqual([{ a: line }]);
    expect(await orders.distinct('byName.a.product')).toEqual([_id]);
    expect(await orders.distinct('lines.0.product')).toEqual([_id]);
  });

  it("by the time that the application's own transform() runs", async () => {
    const [orders] = await shop();
    await orders.create({ _id });
    const keys = () =>
      orders
        .findOne()
        .lean()
        .transform((order) => ({ key: order._id }));
    expect(await keys()).toEqual({ key: _id });
    expect(await keys().cursor().next()).toEqual({ key: _id });
  });
});

it('converts only IDs for the transform of lean(), also in what it populates', async () => {
  @Schema({ versionKey: false })
  class Room {
    @Prop() _id: number;
  }
  @Schema({ versionKey: false })
  class Booking extends Keyed {
    @Prop({ ref: 'Room' }) room: number;
    @Prop({ type: Room }) spare: Room;
  }
  const [bookings, rooms] = await start([Booking, Room]);
  await rooms.create({ _id: 1 });
  await bookings.create({ _id: '7', room: 1, spare: { _id: 2 } });
  const transform = (document) => Object.assign(document, { id: document._id });
  for (const query of [bookings.find(), bookings.findOne()]) {
    expect([await query.populate('room').lean({ transform })].flat()).toEqual([
      { _id: '7', id: '7', room: { _id: 1, id: 1 }, spare: { _id: 2, id: 2 } },
    ]);
  }
});

it('fills upserts that overlap, whichever ends first', async () => {
  const [orders] = await shop();
  const upsertOf = (name) => orders.updateOne({ name }, { first: {} }, upsert);
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const pending = upsertOf('slow')
    .pre(() => held)
    .exec();
  await upsertOf('quick');
  release();
  expect((await pending).upsertedId).toMatch(/^\d{15,}$/);
});

it("still runs a spy that is put on Mongoose's own save() after start-up", async () => {
  const [orders] = await shop();
  jest.spyOn(mongoose.Model.prototype, 'save').mockResolvedValue('spied');
  expect(await new orders().save()).toBe('spied');
});

describe('a model with no Snowflake ID', () => {
  @Schema()
  class Receipt {
    @SnowflakeProp() order: string;
  }

  it("keeps Mongoose's own methods and results", async () => {
    @Schema()
    class Counter {
      @Prop() _id: number;
      @Prop([String]) tags: string[];
    }
    const [counters] = await start([Counter]);
    expect(Object.keys(counters.Query.prototype)).not.toContain('exec');
    expect(Object.keys(counters)).not.toContain('create');
    expect((await counters.updateOne({ _id: 7 }, { tags: [] }, upsert)).upsertedId).toBe(7);
  });

  it.each([
    ['a discriminator', (notes, schema) => notes.discriminator('Receipt', schema)],
    [
      'recompileSchema()',
      (notes, schema) => {
        notes.schema.add(schema);
        notes.recompileSchema();
        return notes;
      },
    ],
  ])('gives strings once %s has added an ID to it', async (_, addId) => {
    @Schema()
    class Note {
      @Prop() text: string;
    }
    const [notes] = await start([Note]);
    await notes.find().lean();
    await addId(notes, definitionOf(Receipt).schema).create({ order: '7' });
    expect(await notes.find().lean()).toMatchObject([{ order: '7' }]);
    expect(await notes.distinct('order')).toEqual(['7']);
  });
});

describe('a release of Mongoose', () => {
  const { Document, Query, SchemaType } = mongoose;
  const works = 'Use Mongoose 8 \\(from 8\\.7\\) or 9';
  const startOn = (connection) => {
    const providers = [{ provide: getConnectionToken(), useFactory: () => connection }];
    const database = { module: class Unconnected {}, global: true, providers, exports: providers };
    return startModule([database, SnowflakeMongooseModule.register()]);
  };
  const replace = (owner, name, by) => jest.spyOn(owner, name).mockImplementation(by);

  it.each([
    ['SchemaType._isRef()', () => replace(SchemaType, '_isRef', () => false)],
    ['SchemaType._castRef()', () => replace(SchemaType.prototype, '_castRef', () => null.gone)],
    ['Query._transforms', () => replace(Query.prototype, 'transform', () => {})],
    ['Document.isInit()', () => replace(Document.prototype, 'isInit', () => false)],
    ['Schema._defaultsCache', () => replace(SchemaType.prototype, 'default', () => {})],
    ['the event "model"', () => replace(mongoose.Connection.prototype, 'emit', () => false)],
    [
      'MongoTypeMetadataStorage',
      () => replace(DefinitionsFactory, 'inspectTypeDefinition', (options) => ({ ...options })),
    ],
  ])('that changes %s fails start-up, and is told which versions work', async (part, change) => {
    change();
    const { message } = await failureOf(startOn(mongoose.createConnection()));
    expect(message).toContain(`it needs ${part}`);
    expect(message).toMatch(new RegExp(works));
  });

  it('before 8.7 is told so, if a schema has a list', async () => {
    const connection = mongoose.createConnection();
    const { schema } = connection.model('Tagged', new mongoose.Schema({ tags: [String] }));
    schema.path('tags').getEmbeddedSchemaType = undefined;
    await expect(startOn(connection)).rejects.toThrow(
      new RegExp(`getEmbeddedSchemaType.* ${works}`),
    );
  });
});

it('shows strings to middleware that runs after a query', async () => {
  @Schema({ versionKey: false })
  class Task extends Keyed {
    @SnowflakeProp() owner: string;
  }
  const seen = [];
  const { schema } = definitionOf(Task);
  schema.post(['updateOne', 'findOneAndUpdate'], function () {
    seen.push(JSON.parse(JSON.stringify([this.getFilter(), this.getUpdate().$set])));
  });
  schema.post('find', (found) => void seen.push(structuredClone(found)));
  const [tasks] = await start([Task]);
  const { _id } = await tasks.create({});

  const written = [{ $or: [{ _id: { $in: [_id] } }] }, { owner: _id }];
  await tasks.updateOne(...written);
  await tasks.findOneAndUpdate(...written);
  await tasks.find().lean().cursor().next();
  expect(seen).toEqual([written, written, [{ _id, owner: _id }]]);
  expect(await stored(tasks)).toEqual([{ _id: BigInt(_id), owner: BigInt(_id) }]);
});

it('shows strings in the filters that Mongoose writes, and to error middleware', async () => {
  @Schema()
  class Job extends Keyed {
    @SnowflakeProp({ ref: 'Job' }) next: string;
  }
  const seen = [];
  const { schema } = definitionOf(Job);
  const log = (query) => void seen.push(JSON.stringify(query.getFilter()));
  schema.pre(['find', 'deleteOne'], function () {
    log(this);
  });
  schema.post('updateOne', function (error, _, next) {
    log(this);
    next(error);
  });
  const [jobs] = await start([Job]);
  const job = await jobs.create({ _id: '7', next: '7' });

  expect((await job.populate('next')).next._id).toBe('7');
  await expect(jobs.updateOne({ _id: '7' }, { _id: '8' })).rejects.toThrow(/immutable/);
  await job.deleteOne();
  expect(seen).toEqual(['{"_id":{"$in":["7"]}}', '{"_id":"7"}', '{"_id":"7"}']);
  const gone = await failureOf(job.set('next', '9').save());
  expect(JSON.parse(JSON.stringify(gone)).filter).toEqual({ _id: '7' });
});

it('says that a value is an old ObjectId, and what to do', async () => {
  const [orders] = await shop();
  await expect(orders.findById(new mongoose.Types.ObjectId())).rejects.toThrow(
    /[0-9a-f]{24} is an old ObjectId.* Give that document a new ID/,
  );
});

it('names the option for a list that the compiler does not report as an array', async () => {
  @Schema()
  class Club {
    @SnowflakeProp() members: string[] | string;
  }
  const [clubs] = await start([Club]);
  await expect(clubs.create({ members: ['7'] })).rejects.toThrow('{ array: true }');
});
