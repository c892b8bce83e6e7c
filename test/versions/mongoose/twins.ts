// The same random calls on a model with ObjectIds and on a model with our IDs. Results and stored
// documents must agree, unless ours refuses a rounded number before it changes anything.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect, isDeepStrictEqual } from 'node:util';
import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import ts from 'typescript';
import { calls, fixture, valuesOf, withoutIds } from './calls.js';

const SEED = Number(process.env.TWIN_SEED ?? 1);
const FORMS = [String, Number, BigInt];
/** The driver reads the first two as numbers. As a number, the last is rounded to its neighbour. */
const IDS = [77n, 2n ** 53n - 1n, 2n ** 53n + 1n, 653247040368672768n, 653247040368672769n];
const NEW_ID = 'a new ID';
const STEPS_IN_A_SEQUENCE = 8;

export function describeTwins(orm, offset: number) {
  it('has no call or stage in its types that the twins do not know', () => {
    const known = [...Object.keys(calls).map((name) => name.split(' ')[0]), ...withoutIds];
    const listed = namesInTypes(join(orm.folder, 'types'));
    expect(listed).toEqual(expect.arrayContaining(['Model.find', 'Array.pull', 'Stage.Match']));
    expect(listed.filter((name) => !known.includes(name))).toEqual([]);
  });

  it('adds to a set atomically', async () => {
    const { User } = orm.ours;
    const [a, b] = IDS.slice(-2).map(String);
    const { _id } = await User.create({ _id: a, members: [a] });
    for (const user of [await User.findById(_id), await User.findById(_id).populate('members')]) {
      expect(user.members.addToSet(a, b, b)).toEqual([b]);
      await user.save();
      expect([...user.members.pull(b)]).toEqual([a]);
    }
    const row = await User.collection.findOne({ _id: BigInt(_id) }, { useBigInt64: true });
    expect(row.members).toEqual(IDS.slice(-2));
  });

  it('refuses a range that would skip an old ObjectId', async () => {
    const { User } = orm.ours;
    await User.collection.insertOne({ _id: 1n, votes: [{ by: new User.base.Types.ObjectId() }] });
    const filter = { 'votes.by': { $gt: '1' } };
    for (const call of [
      () => User.find(filter),
      () => User.find(filter).cursor().next(),
      () =>
        User.aggregate([{ $match: filter }])
          .cursor()
          .next(),
      () => User.bulkWrite([{ deleteMany: { filter } }]),
    ]) {
      await expect(call()).rejects.toThrow(/would skip/);
    }
  });

  it('gives and stores the same with our IDs as with ObjectIds', async () => {
    const twins = [new Twin(orm.ours.User, true), new Twin(orm.native.User, false)];
    const steps = Object.keys(calls).flatMap((name) => FORMS.map((form) => ({ name, form })));
    const seed = SEED * 100 + offset;
    const [order] = fc.sample(fc.shuffledSubarray(steps, { minLength: steps.length }), {
      seed,
      numRuns: 1,
    });
    const differences = [];
    const succeeded = new Set();
    let goesOn = false;
    for (const [i, { name, form }] of order.entries()) {
      if (!goesOn || i % STEPS_IN_A_SEQUENCE === 0) {
        await Promise.all(twins.map((twin) => twin.reset(seed + i)));
      }
      const before = twins[0].rows;
      const ours = await twins[0].take(name, form, seed * 10_000 + i);
      const isRefusal = ours.isRefused && isDeepStrictEqual(ours.outcome.rows, before);
      const native = isRefusal ? ours : await twins[1].take(name, form, seed * 10_000 + i);
      // The server and the driver make ObjectIds that sort in no fixed order, so keep just one.
      const hasNewKey = ours.outcome.rows.some(({ _id }) => _id === NEW_ID);
      // The driver may store a subdocument with no key, for which Mongoose shows a made-up ObjectId.
      const mayLackKeys = name.startsWith('Collection');
      goesOn = isDeepStrictEqual(ours.outcome, native.outcome) && !hasNewKey && !mayLackKeys;
      if (!native.outcome.error) succeeded.add(name);
      for (const place of differencesOf(ours.outcome, native.outcome).slice(0, 3)) {
        const message = ours.message ?? native.message ?? '';
        differences.push(`Step ${i}, ${name} with ${form.name}: ${place} ${message}`);
      }
    }
    expect(differences).toEqual([]);
    // Otherwise the twins could agree by failing alike. Older releases lack some calls.
    expect(succeeded.size).toBeGreaterThan(0.9 * Object.keys(calls).length);
  }, 600_000);
}

class Twin {
  rows: unknown;

  constructor(
    private readonly User,
    private readonly isOurs: boolean,
  ) {}

  private objectId(id: bigint) {
    return new this.User.base.Types.ObjectId(id.toString(16).padStart(24, '0'));
  }

  async reset(seed: number) {
    const stored = IDS.map((id) => (this.isOurs ? id : this.objectId(id)));
    await this.User.collection.deleteMany({});
    await this.User.collection.insertMany(fixture(stored, picker(seed)));
    await this.readRows();
  }

  private async readRows() {
    const rows = await this.User.collection.find({}, { useBigInt64: true, sort: '_id' }).toArray();
    return (this.rows = this.comparable(rows, 'bigint'));
  }

  async take(name: string, form, seed: number) {
    const pick = picker(seed);
    let mayRefuse = false;
    const id = () => {
      const chosen = pick(IDS);
      // If each large number were rounded, few calls with numbers would get past the refusal.
      const mayRound = pick([true, false]);
      if (!this.isOurs) return this.objectId(chosen);
      // The driver stores a small number as a number, which matches and reads as the same ID.
      if (form === Number && chosen < 2n ** 53n && name.startsWith('Collection')) return chosen;
      if (form !== Number || chosen < 2n ** 53n) return form(chosen);
      mayRefuse ||= mayRound;
      return mayRound ? Number(chosen) : String(chosen);
    };
    let outcome, message;
    try {
      const result = await calls[name](valuesOf(this.User, id, pick));
      outcome = { result: this.comparable(result, 'string') };
    } catch (error) {
      outcome = { error: error.name, key: this.comparable(error.keyValue, 'string') };
      message = error.message;
    }
    const isRefused = mayRefuse && /Cast to \S*Snowflake|Cast to Embedded/i.test(message);
    const rows = await this.readRows();
    return { outcome: { ...outcome, rows }, message, isRefused };
  }

  /** A plain copy, in which an ID is the same text for both twins if it has the type that it should. */
  private comparable(value, idType: 'string' | 'bigint') {
    const copy = (inner) => this.comparable(inner, idType);
    const label = (id: bigint) => (IDS.includes(id) ? `ID ${IDS.indexOf(id)}` : NEW_ID);
    if (this.isOurs && typeof value === idType && /^\d{2,}$/.test(value))
      return label(BigInt(value));
    const isHex = idType === 'string' && typeof value === 'string' && /^[\da-f]{24}$/.test(value);
    if (!this.isOurs && (isHex || value?._bsontype === 'ObjectId'))
      return label(BigInt(`0x${value}`));
    if (typeof value !== 'object' || value === null) return value;
    if (value._bsontype) return `${value._bsontype} ${value}`;
    if (value instanceof this.User.base.Document) return { document: copy(value.toObject()) };
    if (Array.isArray(value)) return Array.from(value, copy);
    const entries = value instanceof Map ? [...value] : Object.entries(value);
    return Object.fromEntries(entries.map(([key, inner]) => [key, copy(inner)]));
  }
}

function differencesOf(ours, native, path = ''): string[] {
  if (isDeepStrictEqual(ours, native)) return [];
  if (![ours, native].every((value) => typeof value === 'object' && value !== null)) {
    const [a, b] = [ours, native].map((value) =>
      inspect(value, { depth: 0, breakLength: Infinity }),
    );
    return [`${path} is ${a}, not ${b}.`];
  }
  const keys = Object.keys({ ...ours, ...native });
  const inner = keys.flatMap((key) => differencesOf(ours[key], native[key], `${path}.${key}`));
  return inner.length > 0 ? inner : [`${path} has other keys.`];
}

/** Picks from lists, in the same way for the same seed. */
function picker(seed: number) {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 100 });
  let next = 0;
  return (list) => list[numbers[next++ % numbers.length] % list.length];
}

const CLASSES =
  /^(Model|Query|Aggregate|Cursor|Document|(Array)?Subdocument|(Document)?Array|Map)$/;

/** The methods of Mongoose's public classes, and its stages, as in `Model.find` and `Stage.Match`. */
function namesInTypes(folder: string): string[] {
  const names = new Set<string>();
  for (const file of readdirSync(folder).filter((name) => name.endsWith('.d.ts'))) {
    const visit = (node) => {
      const owner =
        (ts.isClassDeclaration(node) || ts.isInterfaceDeclaration(node)) && node.name.text;
      if (owner && file === 'pipelinestage.d.ts') names.add(`Stage.${owner}`);
      else if (owner && CLASSES.test(owner) && file !== 'schematypes.d.ts') {
        const methods = node.members.filter(
          (m) => ts.isMethodSignature(m) || ts.isMethodDeclaration(m),
        );
        for (const { name } of methods) names.add(`${owner}.${name.getText()}`);
      }
      ts.forEachChild(node, visit);
    };
    const text = readFileSync(join(folder, file), 'utf8');
    visit(ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true));
  }
  return [...names];
}
