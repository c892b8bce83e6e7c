import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { SqlColumns } from '../../../lib/nest/sql/columns.js';
import { IdFinder } from '../../../lib/nest/sql/statements/id-finder.js';

const columns = new SqlColumns([
  { table: 'user', name: 'id', type: 'integer', holdsIds: true },
  { table: 'user', name: 'boss', type: 'integer', holdsIds: true },
  { table: 'user', name: 'name', type: 'text', holdsIds: false },
  { table: 'log', name: 'id', type: 'integer', holdsIds: false },
  { table: 'log', name: 'size', type: 'integer', holdsIds: false },
]);

/** The keys of the result that hold IDs. A question mark follows one that only has the name of an ID. */
function idsAmong(dialect, sql, keys) {
  const origins = new IdFinder(columns, dialect).origins(sql, keys.split(' '));
  return keys
    .split(' ')
    .map((key, i) => ({ true: key, undefined: origins[i] && `${key}?` })[origins[i]?.holdsIds])
    .filter(Boolean)
    .join(' ');
}

it.each([
  ['SELECT * FROM "user" FULL JOIN log ON true', 'id boss name size', 'boss'],
  ['SELECT l.*, u.* FROM log l, ONLY public."user" u;', 'id size boss name', 'id boss'],
  ['SELECT id, 1 + id FROM "user"', 'id ?column?', 'id'],
  [`SELECT '\\', E'\\' FROM', $$'$$ c, $t$ $$ $t$ d, id x FROM "user"`, '?column? c d x', 'x'],
  ['SELECT /* " */ id x -- \'\n FROM "user" FETCH FIRST 1 ROW WITH TIES', 'x', 'x'],
  ['SELECT id AS "a ""b" FROM "user"', 'x', 'x'],
  [`SELECT id IS DISTINCT FROM boss a, data #>> '{a}' b, id c FROM "user"`, 'a b c', 'c'],
  ['SELECT now()::timestamp with time zone a, id::bigint b FROM "user"', 'a b', 'b'],
  ['WITH t AS NOT MATERIALIZED (SELECT id x FROM "user") SELECT x FROM t', 'x', 'x'],
  ['SELECT ARRAY(SELECT id FROM "user") a, (array_agg(size))[1] b FROM log', 'a b', 'a'],
  ['SELECT x, n FROM "user", unnest(ARRAY[id, boss]) WITH ORDINALITY t(x, n)', 'x n', 'x'],
  ['SELECT lag(id, 2) OVER w a, nth_value(size, id) OVER w b FROM "user", log', 'a b', 'a'],
  ['DELETE FROM "user" u USING log l RETURNING u.id a, l.id b', 'a b', 'a'],
  ['INSERT INTO log (size) SELECT id FROM "user" RETURNING id', 'id', ''],
  [
    'INSERT INTO "user" AS u (id) VALUES ($1) ON CONFLICT (id) DO UPDATE SET boss = 1 RETURNING u.id x',
    'x',
    'x',
  ],
  ['SELECT name AS group, 1 AS offset, boss AS from FROM "user"', 'group offset from', 'from'],
  ['SELECT mode() WITHIN GROUP (ORDER BY boss) x FROM "user"', 'x', 'x'],
  ['SELECT row_number() OVER () id, max(id) + 1 boss FROM "user"', 'id boss', ''],
  [`SELECT (data->>'boss')::bigint AS boss FROM log`, 'boss', 'boss?'],
  ['SELECT x, $2 y FROM unnest($1::int8[]) x WHERE x NOT IN (SELECT id FROM "user")', 'x y', 'x'],
  ['SELECT id, boss x, size FROM report', 'id x size', 'id? x?'],
  ['SELECT id >> 22 a, sum(id) b, stored(id) c FROM "user"', 'a b c', ''],
])('on PostgreSQL, finds the IDs of %s', (sql, keys, ids) => {
  expect(idsAmong('postgresql', sql, keys)).toBe(ids);
});

it.each([
  ['sqlite', 'SELECT [id] AS [x], iif(1, boss, 0) y FROM [user]', 'x y', 'x y'],
  ['sqlite', 'SELECT NOT boss AS a, boss ISNULL AS b, id c FROM user', 'a b c', 'c'],
  ['sqlite', 'UPDATE OR REPLACE user SET name = ?1 RETURNING boss x', 'x', 'x'],
  ['mysql', "SELECT 'it\\'s' a, id 'x' FROM user # , log", 'a x', 'x'],
  ['mysql', 'SELECT COUNT(*), MAX(id), 1 FROM user', '1 COUNT(*) MAX(id)', 'MAX(id)'],
])('on %s, finds the IDs of %s', (dialect, sql, keys, ids) => {
  expect(idsAmong(dialect, sql, keys)).toBe(ids);
});

it.each([
  ["SELECT 1 FROM user WHERE name = ? AND COALESCE(boss, '') = ? LIMIT ?", [1]],
  ['SELECT 1 FROM user WHERE id + 1 IN (?2, ?3) AND length(id) = ?1', [1, 2]],
  ['SELECT 1 FROM user WHERE (name, +id) = ($1, $2) AND IFNULL(boss, 0) IS $3', [1, 2]],
  ['UPDATE user SET boss = MAX(boss, ?), name = ?', [0]],
  ['SELECT 1 FROM user WHERE ? IN (id, name) OR COALESCE(name, id) = ?', []],
  [`SELECT 1 FROM user WHERE '' || id = ? OR id = ?2 OR json_extract(name, '$') = ?2`, []],
  [`SELECT json_object('id', ?1) FROM user WHERE id = ?1`, []],
  [`SELECT 1 FROM audit WHERE COALESCE(boss, '') = ?`, []],
  ['SELECT 1 FROM user WHERE trim(name) IN (:a, :a) AND +id = ?', [1]],
  [`SELECT 1 FROM user WHERE CAST(id AS TEXT) = ? OR id || '' = ? OR printf('%d', id) = ?`, []],
  ['SELECT 1 FROM search WHERE id = ? HAVING MAX(id) = ?', [1]],
])('on SQLite, finds the parameters that meet an ID in %s', (sql, indexes) => {
  expect([...new IdFinder(columns, 'sqlite').idParameters(sql)]).toEqual(indexes);
});

it('reads each view once, also one that reads another, or a table of its own name', async () => {
  const views = {
    top: 'SELECT * FROM below',
    below: 'SELECT id x FROM "user", own',
    own: 'SELECT 1 FROM own',
  };
  const asked = [];
  const load = async (_schema, name) => {
    asked.push(name);
    return views[name] ?? [];
  };
  const finder = new IdFinder(columns, 'postgresql');
  for (const sql of ['SELECT x FROM top', 'SELECT max(x) x FROM top']) {
    await finder.learnTables(sql, load);
    expect(finder.origins(sql, ['x'])).toEqual([{ name: 'id', holdsIds: true }]);
  }
  expect(asked).toEqual(['top', 'below', 'own']);
});

it.each(['postgresql', 'mysql', 'sqlite'])('never fails on a broken statement of %s', (dialect) => {
  const words =
    `select from with as ( ) ( ) , . case end union in = id user returning into unnest( array[ ] ::
    filter( array_agg( nth_value( max( using set update insert * ' " $$ ? $1 ; __quoted7__`.split(
      /\s+/,
    );
  const statements = fc.array(fc.constantFrom(...words), { maxLength: 16, size: 'max' });
  const finder = new IdFinder(columns, dialect);
  for (const statement of fc.sample(statements, { seed: 1, numRuns: 4000 }))
    expect(finder.origins(statement.join(' '), ['x'])).toHaveLength(1);
});
