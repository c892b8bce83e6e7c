// Runs random calls on two twins, one with serial keys and one with ours. Results and stored rows must
// agree. A call that is given a faulty ID must fail with a 400, and change nothing.
import assert from 'node:assert/strict';
import { it } from 'node:test';
import { inspect } from 'node:util';
import { withSnowflakeIds } from 'nestjs-snowflake-id/prisma';
import { connect, createTables, fieldsFor } from './databases.js';
import { declaredNames } from './declared-names.js';
import { randomCalls } from './random-calls.js';
import { argumentsFor, isFaulty, mapLeaves, TwinIds } from './twin-ids.js';

const [FIRST_SEED, LAST_SEED] = (process.env.TWIN_SEEDS ?? '1-7').split('-').map(Number);
const STEPS = 80;

/** Raw queries are not converted, `fields` has a test of its own, and the rest take no ID. */
const NOT_CALLED = /^(\$(query|execute)Raw.*|fields|\$on|\$(dis)?connect|_relevance|sort|search)$/;

function send(db, twin, { model, operation, args, fluent }) {
  const prefix = twin === 'ours' ? 'our' : 'serial';
  const call = db[prefix + model][operation](argumentsFor(twin, args));
  return fluent ? call[fluent.relation](argumentsFor(twin, fluent.args)) : call;
}

async function inTurn(db, twin, calls) {
  const results = [];
  for (const call of calls) results.push(await send(db, twin, call));
  return results;
}

/** An application's own extension, which passes results through JSON as a cache does. */
const throughJson = async ({ args, query }) => JSON.parse(JSON.stringify(await query(args)));

/** The ways to send calls, each under the name of the client's method that it uses. */
const ROUTES = {
  direct: inTurn,
  together: (db, twin, calls) => Promise.all(calls.map((call) => send(db, twin, call))),
  $transaction: (db, twin, calls) => db.$transaction(calls.map((call) => send(db, twin, call))),
  callback: (db, twin, calls) => db.$transaction((tx) => inTurn(tx, twin, calls)),
  rollback: (db, twin, calls) =>
    db.$transaction(async (tx) => {
      await inTurn(tx, twin, calls);
      throw new RangeError('Rolled back');
    }),
  $extends(db, twin, calls) {
    const query = twin === 'ours' ? { $allModels: { $allOperations: throughJson } } : {};
    return inTurn(db.$extends({ query }), twin, calls);
  },
};

function nextStep({ pick }, { anyRead, anyWrite, lookUps }) {
  const route = pick([...Object.keys(ROUTES), ...Array(8).fill('direct')]);
  if (route === 'together') return { route, calls: lookUps() };
  if (route === 'direct' || route === '$extends') {
    return { route, calls: [pick([anyRead, anyWrite, anyWrite])()] };
  }
  return { route, calls: [anyRead(), anyWrite()] };
}

/** What is stored, read with SQL. IDs travel as text, so that the driver cannot round them. */
async function storedRows({ provider, read }, twin) {
  const text = (column) => `CAST("${column}" AS ${provider === 'mysql' ? 'char' : 'text'})`;
  const list = provider === 'postgresql' ? `array_to_string(blocked, ',')` : "''";
  const tables = {
    User: [text('id'), text('bossId'), 'name', 'score', list, text('data')],
    Post: [text('id'), text('authorId'), 'name', 'score', "''", "''"],
    Profile: [text('userId'), 'NULL', 'name', 'score', "''", "''"],
    Like: [text('userId'), text('postId'), 'name', 'score', "''", "''"],
    Saved: [text('A'), text('B'), "''", 0, "''", "''"],
  };
  const selects = Object.entries(tables).map(([model, columns]) => {
    const named = columns.map((column, i) => `${column} AS c${i}`).join();
    return `SELECT '${model}' AS model, ${named} FROM "${model === 'Saved' ? '_' : ''}${twin}${model}"`;
  });
  const rows = { User: [], Post: [], Profile: [], Like: [], Saved: [] };
  for (const { model, c0, c1, c2, c3, c4, c5 } of await read(selects.join(' UNION ALL '))) {
    const [first, second] = [BigInt(c0), c1 && BigInt(c1)];
    const keys = { Profile: { userId: first }, Like: { userId: first, postId: second } }[model];
    const blocked = c4 ? c4.split(',').map(BigInt) : [];
    rows[model].push({
      id: first,
      second,
      ...keys,
      name: c2,
      score: Number(c3),
      blocked,
      data: c5,
    });
  }
  return rows;
}

const textOf = (value) =>
  inspect(value, {
    depth: null,
    sorted: true,
    compact: true,
    maxArrayLength: null,
    breakLength: Infinity,
  });
const sorted = (rows) => rows.toSorted((a, b) => (textOf(a) < textOf(b) ? -1 : 1));
const sortTables = (rows) =>
  Object.fromEntries(Object.entries(rows).map(([model, list]) => [model, sorted(list)]));

/** Swaps the keys that the serial twin has just made for stand-ins, and returns our ID for each. */
async function adoptNewKeys(database, ids, serialRows, ourRows) {
  const adopted = new Map();
  for (const model of ['User', 'Post']) {
    for (const { id, name } of serialRows[model].filter((row) => !ids.isStandIn(row.id))) {
      const ours = ourRows[model].find((row) => row.name === name);
      assert.ok(ours, `Our twin lacks the row ${name}`);
      adopted.set(id, ours.id);
      for (const column of model === 'User' ? ['id', 'bossId'] : ['id']) {
        await database.run(
          `UPDATE "Serial${model}" SET "${column}" = ${ids.toSerial(ours.id)} WHERE "${column}" = ${id}`,
        );
      }
    }
  }
  return adopted;
}

async function outcomeOf(running, calls) {
  try {
    const results = await running;
    // These return their rows in no set order.
    const byName = (a, b) => a.name.localeCompare(b.name);
    return {
      results: results.map((result, i) =>
        calls[i].operation.endsWith('AndReturn') ? result.toSorted(byName) : result,
      ),
    };
  } catch (error) {
    return { error: error.status ?? error.code ?? error.name, message: error.message };
  }
}

function noteKeys(value, used) {
  if (Array.isArray(value)) for (const item of value) noteKeys(item, used);
  if (value?.constructor !== Object) return;
  for (const [key, item] of Object.entries(value)) noteKeys(item, used.add(key));
}

/** Runs the steps of one seed, and adds to `used` each name that was seen to work, or to be refused. */
async function runSeed(database, seed, used) {
  await createTables(database);
  const ids = await TwinIds.start(seed);
  const db = withSnowflakeIds(database.client, ids.generator, fieldsFor(database.provider));
  let rows = sortTables(await storedRows(database, 'Our'));
  const random = randomCalls(ids, database.provider, () => rows);
  const firstRows = ['User', 'User', 'User', 'Post', 'Post', 'User', 'Post', 'Like', 'Profile'];

  for (let step = 0; step < STEPS; step++) {
    const { route, calls } = firstRows[step]
      ? { route: 'direct', calls: [random.call('create', firstRows[step])] }
      : nextStep(ids, random);
    const faulty = calls.find(isFaulty);
    const sent = faulty ? [faulty] : calls;
    const ours = await outcomeOf(ROUTES[route](db, 'ours', sent), sent);
    const where = `Seed ${seed}, step ${step}, ${route}: ${textOf(argumentsFor('ours', sent))}`;
    let serial;
    const agree = (actual, expected) =>
      assert.equal(
        textOf(actual),
        textOf(expected),
        `${where}\n${ours.message ?? ''}${serial?.message ?? ''}
        ours:     ${textOf(actual)}
        expected: ${textOf(expected)}`,
      );

    const before = rows;
    rows = sortTables(await storedRows(database, 'Our'));
    if (faulty) {
      agree([ours.error, rows], [400, before]);
      used.add(/: (\w+) could round an ID/.exec(ours.message)?.[1]);
      continue;
    }

    serial = await outcomeOf(ROUTES[route](database.client, 'serial', sent), sent);
    const serialRows = await storedRows(database, 'Serial');
    agree(ours.error, serial.error);
    const adopted = await adoptNewKeys(database, ids, serialRows, rows);
    const withOurIds = (value, as) =>
      mapLeaves(value, (leaf) =>
        typeof leaf === 'bigint' ? as(adopted.get(leaf) ?? ids.toOurs(leaf)) : leaf,
      );
    agree(ours.results, withOurIds(serial.results, String));
    agree(rows, sortTables(withOurIds(serialRows, BigInt)));
    if (ours.error) continue;
    for (const { operation, args } of sent) noteKeys({ [route]: { [operation]: args } }, used);
  }
}

for (const [provider, options] of Object.entries({
  postgresql: {},
  mysql: {},
  sqlite: { intMode: 'bigint' },
})) {
  await it(`our twin agrees with the serial one, on ${provider}`, async (test) => {
    const database = connect(provider, options);
    test.after(() => database.client.$disconnect());
    const used = new Set();
    for (let seed = FIRST_SEED; seed <= LAST_SEED; seed++) await runSeed(database, seed, used);

    const declared = declaredNames(provider);
    assert.ok(declared.includes('findMany') && declared.includes('connectOrCreate'));
    const untried = declared.filter((name) => !used.has(name) && !NOT_CALLED.test(name));
    assert.deepEqual(untried, []);
  });
}
