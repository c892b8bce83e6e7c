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
  it('is identical to itself from any other read, as an ID is', async () => {
    const clubs = await openClubs();
    const [{ lead, members }] = (await read(clubs)).teams;
    const leads = new Set(await clubs.distinct('teams.lead'));
    expect(leads.has(lead)).toBe(true);
    expect(members[0]).toBe(lead);
    expect(members.filter((id) => leads.has(id))).toEqual([old]);
  });

  it('is not dropped by a filter() that looks for its text', async () => {
    const clubs = await openClubs();
    const [team] = (await read(clubs)).teams;
    const update = async () => {
      const members = team.members.filter((id) => [String(old), '2'].includes(id));
      await clubs.updateOne({}, { teams: [{ _id: team._id, members }] });
    };
    await expect(update()).rejects.toThrow(`would drop the old ObjectId ${String(old)}`);
    expect(await stored(clubs)).toEqual([CLUB]);
  });

  it('passes through any other filter()', async () => {
    const [{ members }] = (await read(await openClubs())).teams;
    expect(members.filter((id) => id !== '2')).toEqual([old, '3']);
    expect(members.filter((id) => id === '2')).toEqual(['2']);
    expect(members.filter((id) => String(id) !== String(old))).toEqual(['2', '3']);
    expect(members.filter((id, i) => i > 0 || !id.equals(old))).toEqual(['2', '3']);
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

describe('a list with an old ObjectId that is assigned', () => {
  async function open() {
    const [orders] = await shop();
    await orders.collection.insertOne({ _id: 1n, extras: [old, 2n] });
    return { orders, order: await orders.findOne() };
  }

  it.each([
    (extras) => [...extras].filter((id) => [String(old), '2'].includes(id)),
    (extras) => [...extras].filter((id) => id === String(old)),
    (extras) => [...extras.filter((id) => id === '2'), '7'],
    (extras) => [...extras, '7'],
    () => null,
  ])('is not lost by change %#, whose error names it', async (change) => {
    const { orders, order } = await open();
    order.extras = change(order.extras);
    await expect(order.save()).rejects.toThrow(new RegExp(`ObjectId ${String(old)}.*updateOne`));
    expect(await stored(orders)).toMatchObject([{ extras: [old, 2n] }]);
  });

  it('can be replaced by an ID, or removed by an update', async () => {
    const { orders, order } = await open();
    order.extras[0] = '7';
    await order.save();
    expect(await stored(orders)).toMatchObject([{ extras: [7n, 2n] }]);

    const { orders: others } = await open();
    await others.updateOne({}, { extras: ['2'] });
    expect(await stored(others)).toMatchObject([{ extras: [2n] }]);
  });
});

describe.each(
  Object.entries({
    'save()': (club) => club.save({ validateBeforeSave: false }),
    'bulkSave()': (club) => club.constructor.bulkSave([club], { validateBeforeSave: false }),
    'a schema': (club) => {
      club.schema.set('validateBeforeSave', false);
      return club.save().finally(() => club.schema.set('validateBeforeSave', true));
    },
  }),
)('with validation turned off by %s', (_, save) => {
  it('a copy of a subdocument is not saved without its old ObjectIds', async () => {
    const clubs = await openClubs();
    const club = await clubs.findOne();
    club.teams = club.teams.map((team) => ({ ...team.toObject(), name: 'copy' }));
    await expect(save(club)).rejects.toThrow(`${String(old)} is an old ObjectId`);
    expect(await stored(clubs)).toEqual([CLUB]);
  });

  it('a document is saved once an ObjectId that it was given has been replaced', async () => {
    const clubs = await openClubs();
    const club = await clubs.findOne();
    club.teams[0].lead = new mongoose.Types.ObjectId();
    await expect(save(club)).rejects.toThrow(/Cast to Snowflake/);
    club.teams[0].lead = '7';
    await save(club);
    expect(await stored(clubs)).toMatchObject([{ teams: [{ lead: 7n, members: [old, 2n, 3n] }] }]);
  });
});
