import { describe, expect, it } from '@jest/globals';
import { Prop, Schema } from '@nestjs/mongoose';
import mongoose from 'mongoose';
import { SnowflakeProp } from 'nestjs-snowflake-id/mongoose';
import { start, stored } from './app.js';
import { Keyed, shop } from './shop.js';

const old = new mongoose.Types.ObjectId();

@Schema()
class Team extends Keyed {
  @Prop() name: string;
  @SnowflakeProp() lead: string;
  @SnowflakeProp() members: string[];
}

@Schema()
class Club extends Keyed {
  @Prop() name: string;
  @Prop([Team]) teams: Team[];
  @Prop({ type: Team }) board: Team;
}

const CLUB = { _id: 1n, teams: [{ _id: 1n, lead: old, members: [old, 2n, 3n] }] };

async function openClubs() {
  const [clubs] = await start([Club]);
  await clubs.collection.insertOne(CLUB);
  return clubs;
}

describe.each(
  Object.entries({
    'a document': (clubs) => clubs.findOne(),
    'toObject()': async (clubs) => (await clubs.findOne()).toObject(),
    'toObject() with getters': async (clubs) => (await clubs.findOne()).toObject({ getters: true }),
    'toJSON() with no transform': async (clubs) =>
      (await clubs.findOne()).toJSON({ transform: false }),
    'lean()': (clubs) => clubs.findOne().lean(),
    'aggregate()': async (clubs) => (await clubs.aggregate([{ $limit: 1 }]))[0],
  }),
)('an old ObjectId from %s', (_, read) => {
  it('is not dropped by a filter()', async () => {
    const clubs = await openClubs();
    const [team] = (await read(clubs)).teams;
    const update = async () => {
      const members = team.members.filter((id) => [String(old), '2'].includes(id));
      await clubs.updateOne({}, { teams: [{ _id: team._id, members }] });
    };
    await expect(update()).rejects.toThrow(`would drop the old ObjectId ${String(old)}`);
    expect(await stored(clubs)).toEqual([CLUB]);
  });

  it('can be kept by a filter(), or left out of a copy', async () => {
    const [{ members }] = (await read(await openClubs())).teams;
    expect(members.filter((id) => id !== '2')).toEqual([old, '3']);
    expect([...members].filter((id) => typeof id === 'string')).toEqual(['2', '3']);
  });
});

describe('a list that is made from one with an old ObjectId', () => {
  const membersOf = async () => (await (await openClubs()).findOne()).teams[0].members;

  it.each([
    (members) => members.filter((id) => id !== '3'),
    (members) => members.slice(),
    (members) => members.toObject(),
  ])('has the same filter() after call %#', async (derive) => {
    const members = derive(await membersOf());
    expect(() => members.filter((id) => id === String(old))).toThrow('would drop the old');
  });

  it('is an ordinary list after map(), whose ObjectIds may be of any kind', async () => {
    const others = (await membersOf()).map(() => old);
    expect(others.filter((id) => typeof id === 'string')).toEqual([]);
  });
});

describe('a list with an old ObjectId', () => {
  async function open() {
    const [orders] = await shop();
    await orders.collection.insertOne({ _id: 1n, extras: [old, 2n] });
    return { orders, order: await orders.findOne() };
  }

  it.each([
    (extras) => [...extras].filter((id) => [String(old), '2'].includes(id)),
    (extras) => [...extras].filter((id) => id === String(old)),
    (extras) => [...extras.slice(1), '7'],
    () => null,
  ])('does not lose it to assignment %#, whose error names it', async (change) => {
    const { orders, order } = await open();
    order.extras = change(order.extras);
    await expect(order.save()).rejects.toThrow(new RegExp(`ObjectId ${String(old)}.*pull`));
    expect(await stored(orders)).toMatchObject([{ extras: [old, 2n] }]);
  });

  it.each(['pull', 'remove'])('does not lose it to a %s() of the unwanted IDs', async (method) => {
    const { orders, order } = await open();
    const unwanted = order.extras.filter((id) => ![String(old)].includes(id));
    expect(() => order.extras[method](...unwanted)).toThrow('pull(String(id))');
    await order.save();
    expect(await stored(orders)).toMatchObject([{ extras: [old, 2n] }]);
  });

  it.each([
    [(order) => (order.extras = [...order.extras, '7']), [old, 2n, 7n]],
    [(order) => order.extras.splice(1, 1), [old]],
    [(order) => order.extras.pull(String(old)), [2n]],
  ])('takes change %# after hydrate() from JSON', async (change, extras) => {
    const { orders, order } = await open();
    const cached = orders.hydrate(JSON.parse(JSON.stringify(order)));
    change(cached);
    await cached.save();
    expect((await stored(orders))[0].extras).toEqual(extras);
  });

  it.each([
    [(order) => (order.extras = [...order.extras, '7']), [old, 2n, 7n]],
    [(order) => (order.extras = order.extras.filter((id) => id !== '2')), [old]],
    [(order) => (order.extras = ['7', String(old)]), [7n, old]],
    [(order) => order.extras.reverse(), [2n, old]],
    [(order) => order.extras.addToSet(old, '7'), [old, 2n, 7n]],
    [(order) => order.extras.pull(String(old)), [2n]],
    [(order) => (order.extras[0] = '7'), [7n, 2n]],
    [(order) => order.updateOne({ extras: ['2'] }), [2n]],
  ])('takes change %#', async (change, extras) => {
    const { orders, order } = await open();
    await change(order);
    await order.save();
    expect(await stored(orders)).toMatchObject([{ extras }]);
  });
});

describe('a document with old ObjectIds', () => {
  // A hook or an option can skip validation, and Mongoose then saves without the values that it refused.
  it.each([
    (club) => (club.teams = club.teams.map((team) => ({ ...team.toObject(), name: 'copy' }))),
    (club) => (club.teams[0] = { ...club.teams[0].toObject(), name: 'copy' }),
    (club) => club.set(JSON.parse(JSON.stringify(club))).set('teams.0.name', 'copy'),
    (club) => club.overwrite(club.toObject()).set('teams.0.name', 'copy'),
  ])('keeps them in copy %# of its own values', async (copy) => {
    for (const validateBeforeSave of [true, false]) {
      const clubs = await openClubs();
      const club = await clubs.findOne();
      copy(club);
      await club.save({ validateBeforeSave });
      expect((await stored(clubs))[0].teams).toEqual([{ ...CLUB.teams[0], name: 'copy' }]);
    }
  });

  it('takes no other ObjectId, and gives none to another document', async () => {
    const clubs = await openClubs();
    const club = await clubs.findOne();
    club.teams[0].lead = new mongoose.Types.ObjectId();
    await expect(club.save()).rejects.toThrow('is an old ObjectId');
    await expect(clubs.create({ teams: [{ lead: old }] })).rejects.toThrow('is an old ObjectId');
    expect(await stored(clubs)).toEqual([CLUB]);
  });

  it('keeps an ObjectId and its text apart', async () => {
    const [orders] = await shop();
    const extras = [old, String(old), old];
    await orders.collection.insertOne({ _id: 1n, extras });
    const order = await orders.findOne();
    await order.set({ extras: [...order.extras, '7'] }).save();
    expect((await stored(orders))[0].extras).toEqual([...extras, 7n]);
  });

  it('takes old text back only in the property that had it', async () => {
    const [clubs] = await start([Club]);
    await clubs.collection.insertOne({ _id: 1n, board: { _id: 1n, lead: old, members: [''] } });
    const club = await clubs.findOne();
    await club.set('board.members', ['', '7']).save();
    await expect(club.set('board.lead', '').save()).rejects.toThrow('Cast to Snowflake');
    expect((await stored(clubs))[0].board).toMatchObject({ lead: old, members: ['', 7n] });
  });

  it('keeps the whole list of a replaced subdocument whose new list is refused', async () => {
    const [clubs] = await start([Club]);
    const [board] = CLUB.teams;
    await clubs.collection.insertOne({ _id: 1n, board });
    const club = await clubs.findOne();
    club.board = { ...club.board.toObject(), members: ['2'] };
    await expect(club.validate()).rejects.toThrow('lacks the old ObjectId');
    await club.save({ validateBeforeSave: false });
    expect((await stored(clubs))[0].board).toEqual(board);
  });

  it.each([
    (teams) => teams[0].deleteOne(),
    (teams) => teams.pull(teams[0]),
    (teams) => teams.pull(teams[0]._id),
  ])('gives up a subdocument with such a key only by its text, not by call %#', async (drop) => {
    const [clubs] = await start([Club]);
    await clubs.collection.insertOne({ _id: 1n, teams: [{ _id: old }, { _id: 2n }] });
    const club = await clubs.findOne();
    expect(() => drop(club.teams)).toThrow('pull(String(id))');
    await club.save();
    expect((await stored(clubs))[0].teams).toHaveLength(2);
    club.teams.pull(String(old));
    await club.save();
    expect((await stored(clubs))[0].teams).toMatchObject([{ _id: 2n }]);
  });

  it.each([
    (club) => club.toObject(),
    (club) => club,
    (club) => Object.assign(new Club(), club.toObject()),
    (club) => ({ teams: [...club.teams] }),
  ])('is not replaced by copy %# without them, if bulkWrite() skips validation', async (copy) => {
    const clubs = await openClubs();
    const replaceOne = { filter: {}, replacement: copy(await clubs.findOne()) };
    for (const [write, options] of [
      [{ replaceOne }, { skipValidation: true }],
      [{ replaceOne: { ...replaceOne, skipValidation: true } }, {}],
      [{ insertOne: { document: { teams: CLUB.teams } } }, { skipValidation: true }],
    ]) {
      await expect(clubs.bulkWrite([write], options)).rejects.toThrow('ObjectId');
    }
    expect(await stored(clubs)).toEqual([CLUB]);
  });
});
