// Runs random calls on two twins, one with serial keys and one with ours. Results and stored rows must
// agree. A call that sends a faulty ID must fail with a 400, and change nothing.
import assert from 'node:assert/strict';
import { after, it } from 'node:test';
import postgres from '@prisma/orm-postgres/runtime';
import { contractFromJson } from '@prisma/orm-postgres/static';
import { createGenerator, SequenceExhaustedError } from 'nestjs-snowflake-id/core';
import { withSnowflakeIds } from 'nestjs-snowflake-id/prisma-8';
import pg from 'pg';
import contractJson from '../../generated/contract.json' with { type: 'json' };
import { declaredNames } from './declared-names.js';
import { randomCalls, seeded } from './random-calls.js';

const [FIRST_SEED, LAST_SEED] = (process.env.TWIN_SEEDS ?? '1-8').split('-').map(Number);
const STEPS = 100;
const FIRST_ROWS = ['User', 'User', 'Post', 'User', 'Post', 'User', 'Post', 'Profile'];
const TABLES = ['User', 'Profile', 'Post', 'Like', 'Task', 'Review'];

/** These take text, or belong to other extensions. */
const NOT_CALLED = ['like', 'using'];

const EXPECTED_ERRORS =
  /^(400|23\d{3}|RangeError|RUNTIME.NO_ROWS|ORM.(RELATION_\w+|OPERATION_UNSUPPORTED))$/;

/** Keys up to this one date from before Snowflake IDs, and are the same in both twins. */
const LAST_OLD_KEY = 20n;

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
after(() => pool.end());

// Our tables share one generator, so the serial ones share one sequence.
await pool.query('CREATE SEQUENCE IF NOT EXISTS keys');
for (const table of ['User', 'Post', 'Task']) {
  await pool.query(`ALTER TABLE serial."${table}" ALTER id SET DEFAULT nextval('keys')`);
}

function mapLeaves(value, change) {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, change));
  if (typeof value !== 'object' || value === null) return change(value);
  return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, mapLeaves(v, change)]));
}

/** What is stored, read without Prisma. `pg` gives a bigint as text, and no name is all digits. */
async function storedRows(twin) {
  const selects = TABLES.map((table) => `SELECT * FROM ${twin}."${table}" t ORDER BY t`);
  const results = await pool.query(selects.join(';'));
  const tables = Object.fromEntries(TABLES.map((table, i) => [table, results[i].rows]));
  const isId = (leaf) => typeof leaf === 'string' && /^-?\d+$/.test(leaf);
  return mapLeaves(tables, (leaf) => (isId(leaf) ? BigInt(leaf) : leaf));
}

async function outcomeOf(run) {
  try {
    return { result: await run() };
  } catch (error) {
    return { error: error.status ?? error.sqlState ?? error.code ?? error.name, thrown: error };
  }
}

/** Runs the steps of one seed, and adds to `used` each call that was seen to work. */
async function runSeed(seed, used) {
  const tables = ['serial', 'ours'].flatMap((twin) => TABLES.map((name) => `${twin}."${name}"`));
  await pool.query(`TRUNCATE ${tables.join()}`);
  // All IDs are of one millisecond, so a number cannot tell them apart, and they count up by one.
  const generator = await createGenerator({ node: 7, clock: () => Date.parse('2026-06-01') });
  const offset = generator.nextBigInt() - LAST_OLD_KEY;
  const toOurs = (key) => (key <= LAST_OLD_KEY ? key : key + offset);
  const withOurIds = (value, as) =>
    mapLeaves(value, (leaf) => (typeof leaf === 'bigint' ? as(toOurs(leaf)) : leaf));
  // With every other seed, each new ID has to be waited for.
  const busy = {
    status: generator.status,
    nextIdAsync: generator.nextIdAsync,
    nextId() {
      throw new SequenceExhaustedError('The tick is used up.');
    },
  };
  const options = { contract: contractFromJson(contractJson), url: process.env.DATABASE_URL };
  const db = postgres(withSnowflakeIds(options, seed % 2 ? generator : busy));

  /** A key as a string, a bigint or a number, and now and then faulty. */
  function give(twin, { below, pick }, key, isOftenRounded) {
    const [id, form] = [toOurs(key), below(100)];
    const rounded = Number(id + offset);
    const fault = isOftenRounded ? rounded : pick([`00${id}`, `-${id}`, rounded]);
    // Prisma or PostgreSQL refuses this text for a serial key, at the moment when we must refuse the fault.
    if (form < (isOftenRounded ? 30 : 3)) return twin === 'ours' ? fault : 'faulty';
    if (twin === 'serial') return key;
    if (id === key && form < 40) return Number(id);
    return form % 3 ? String(id) : id;
  }

  const seeds = seeded(seed);
  let rows = await storedRows('serial');
  for (let step = 0; step < STEPS; step++) {
    const spare = generator.nextIds(8).map((id) => BigInt(id) - offset);
    await pool.query(`SELECT setval('keys', ${spare.at(-1)})`);
    const stepSeed = seeds.below(2 ** 32) ^ 0x5bd1e995;
    const run = (twin, trace) => {
      const random = seeded(stepSeed);
      const calls = randomCalls({
        random,
        twin,
        step,
        rows,
        trace,
        unused: () => (random.below(4) ? random.pick(spare) : BigInt(1 + random.below(20))),
        give: (...args) => give(twin, random, ...args),
      });
      return outcomeOf(() =>
        FIRST_ROWS[step] ? calls.create(db, FIRST_ROWS[step]) : calls.any(db),
      );
    };
    const trace = [];
    const [ours, serial] = [await run('ours', trace), await run('serial', [])];
    const before = rows;
    rows = await storedRows('serial');

    const isFaulty = ['RUNTIME.ENCODE_FAILED', '22P02'].includes(serial.error);
    const expected = {
      error: isFaulty ? 400 : serial.error,
      result: withOurIds(serial.result, String),
      rows: withOurIds(isFaulty ? before : rows, BigInt),
    };
    const actual = { error: ours.error, result: ours.result, rows: await storedRows('ours') };
    try {
      assert.deepEqual(actual, expected);
    } catch (cause) {
      const where = `Seed ${seed}, step ${step}: ${trace.join(' ')}`;
      throw new Error(`${where}\n${ours.thrown?.message ?? ''}\n${cause.message}`, { cause });
    }
    // Any other error would be a mistake in this test, which both twins could share.
    if (ours.error) assert.match(String(ours.error), EXPECTED_ERRORS, ours.thrown);
    for (const name of ours.error ? [ours.error] : trace) used.add(name);
  }
  await db.close();
}

await it('our twin agrees with the serial one', async () => {
  const used = new Set();
  for (let seed = FIRST_SEED; seed <= LAST_SEED; seed++) await runSeed(seed, used);

  const wanted = new Set([...declaredNames(), 400]);
  assert.ok(wanted.has('updateFirst') && wanted.has('connect') && wanted.has('notIn'));
  const untried = [...wanted].filter((name) => !used.has(name) && !NOT_CALLED.includes(name));
  assert.deepEqual(untried, []);
});
