// Random statements of MySQL. Each runs with parameters, and again with its values written as literals
// of the right type, which the adapter leaves alone. Both must find the same rows.
import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { inAnotherProcess } from './column-types.js';

const SEED = Number(process.env.TWIN_SEED ?? 1);
const STATEMENTS = Number(process.env.STATEMENTS ?? 500);
const NEIGHBOURS = [1, 2, 3, 4].map((n) => String(2136467043036172288n + BigInt(n)));

/** `id` and `boss` are numbers, and `code` is text with the same digits. `#` is an ID, and `$` is a code. */
const GRAMMAR = {
  statement: [
    'SELECT u.n FROM <source> WHERE <test>',
    'SELECT u.n FROM <source> JOIN (SELECT # AS k, $ c UNION ALL SELECT #, $) p ON p.k = u.id OR p.c = u.code',
    'WITH p (k, c) AS (SELECT #, $) SELECT u.n FROM p, <source> WHERE <number> > p.k OR p.c = <text>',
    'WITH w AS (SELECT u.n, <number> AS code, <text> id FROM <source>) SELECT n FROM w WHERE code = # OR id = $',
    'WITH RECURSIVE t AS (SELECT # k UNION SELECT id FROM person JOIN t ON boss = k) SELECT n FROM t JOIN person ON id = k',
    'SELECT n FROM (SELECT u.n, <number> k FROM <source> UNION SELECT n + 4, id FROM person) f WHERE k IN (#, #)',
    'SELECT u.n FROM <source> WHERE <test> GROUP BY u.n HAVING MAX(u.id) >= # OR MIN(u.code) = $',
    'SELECT u.n, u.id, u.boss b, # AS k FROM <source> GROUP BY u.n, u.id, b HAVING id > k OR b IN (#, #)',
    'SELECT u.n, u.boss, u.code FROM <source> HAVING boss = # OR code = $',
    'SELECT u.n, MAX(<number>) AS last FROM <source> GROUP BY u.n HAVING last BETWEEN # AND #',
  ],
  source: [
    'person u',
    '`person` AS `u`',
    'person_view u',
    '(SELECT * FROM person) u',
    '(SELECT n, id, boss, code FROM person WHERE n < 2 UNION ALL SELECT n, id, boss, code FROM person WHERE n > 1) u',
    '(SELECT n, id + 0 AS id, CAST(boss AS SIGNED) boss, CONCAT(code) code FROM person_view) u',
    '(person u LEFT JOIN person o ON o.id = u.boss AND o.id > COALESCE(#, 0))',
  ],
  test: [
    'u.id = #',
    '# <= <number>',
    '<number> = #',
    '<number> > <number>',
    '<number> NOT IN (#, #)',
    '<number> IN (#, NULL)',
    '<number> IN (7, #)',
    'u.boss BETWEEN 7 AND #',
    '<number> BETWEEN # AND #',
    '# IN (u.id, u.boss)',
    '(u.id, u.code) > (#, $)',
    'FIELD(<number>, #, #) = 2',
    '# = ANY (SELECT boss FROM person WHERE code >= $)',
    '<text> = $',
    '<text> IN ($, $)',
    '<test> AND NOT <test>',
    '(<test> OR <test>) IS TRUE',
  ],
  number: [
    'u.id',
    'u.boss',
    'COALESCE(#, <number>)',
    'IFNULL(<number>, #)',
    'GREATEST(<number>, #)',
    'NULLIF(<number>, #)',
    'IF(<test>, #, <number>)',
    'CASE u.code WHEN $ THEN # ELSE <number> END',
    '(SELECT MAX(id) FROM person WHERE id < <number>)',
    'CAST(<text> AS SIGNED)',
    '(# - <number> + u.id)',
  ],
  text: [
    'u.code',
    'u.code',
    'COALESCE(<text>, $)',
    'CASE <number> WHEN # THEN $ ELSE <text> END',
    'CAST(<number> AS CHAR)',
    'TRIM(<text>)',
  ],
};

/** A statement with `#` and `$` in it. */
function expand(pick, name = 'statement', depth = 0) {
  const rules = depth > 2 ? GRAMMAR[name].filter((it) => !/<\w/.test(it)) : GRAMMAR[name];
  return pick(rules).replace(/<(\w+)>/g, (_, inner) => expand(pick, inner, depth + 1));
}

/**
 * With `isHidden`, the statements read a table whose types the adapter does not know. With `isQuoted`,
 * their values stand in the text, each in quotes.
 */
async function compareForms(manager, { isHidden = false, isQuoted = false }) {
  const found = async (sql, values) => (await manager.query(sql, values)).map(({ n }) => n).sort();
  const outcome = { wrong: [], refused: 0 };
  const streams = fc.infiniteStream(fc.noBias(fc.nat()));
  for (const choices of fc.sample(streams, { seed: SEED, numRuns: STATEMENTS })) {
    const pick = (list) => list[choices.next().value % list.length];
    const sql = isHidden ? expand(pick).replace(/person(_view)?/g, 'hidden') : expand(pick);
    const values = [];
    const literal = sql.replace(/[#$]/g, (mark) => {
      const digits = pick(NEIGHBOURS);
      // Where the type is not known, a bigint says that it is a number.
      values.push(pick([String, String, isHidden && mark === '$' ? String : BigInt])(digits));
      return mark === '#' ? digits : `'${digits}'`;
    });
    try {
      const actual = await found(
        sql.replace(/[#$]/g, () => (isQuoted ? `'${values.shift()}'` : '?')),
        isQuoted ? undefined : values,
      );
      if (String(actual) !== String(await found(literal))) outcome.wrong.push(literal);
    } catch (error) {
      if (error.name !== 'SnowflakeConfigError') throw error;
      outcome.refused++;
    }
  }
  return { ...outcome, wrong: outcome.wrong.sort((a, b) => a.length - b.length).slice(0, 5) };
}

export function itAgreesWithLiterals(orm, open) {
  async function withPeople(work) {
    const Person = orm.entity('Person', {
      id: orm.SnowflakePrimaryColumn(),
      boss: orm.SnowflakeColumn({ nullable: true }),
      code: orm.SnowflakeColumn({ type: 'varchar' }),
      n: orm.Column('int'),
    });
    const source = await open([Person]);
    try {
      const rows = NEIGHBOURS.map((id, n) => ({ id, boss: NEIGHBOURS[n - 1], code: id, n }));
      await source.manager.insert(Person, rows);
      return await work(source);
    } finally {
      await source.destroy();
    }
  }

  it.each(['parameters', 'quoted IDs'])(
    'finds the same rows with %s as with typed literals, in random statements',
    async (form) => {
      const outcome = await withPeople(async (source) => {
        await source.query(
          'CREATE VIEW person_view AS SELECT n, IFNULL(id, 0) id, boss + 0 boss, code FROM person',
        );
        return compareForms(source, { isQuoted: form !== 'parameters' });
      });
      expect(outcome).toEqual({ wrong: [], refused: 0 });
    },
    120_000,
  );

  it('finds the same rows as with literals, or refuses, in a table of unknown types', async () => {
    const { wrong, refused } = await withPeople(async (source) => {
      await inAnotherProcess(orm, source, 'CREATE TABLE hidden SELECT * FROM person');
      return compareForms(source, { isHidden: true });
    });
    expect(wrong).toEqual([]);
    expect(refused).toBeLessThan(STATEMENTS * 0.9);
  }, 120_000);
}
