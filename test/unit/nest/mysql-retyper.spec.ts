import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { SqlColumns } from '../../../lib/nest/sql/columns.js';
import { IdRetyper } from '../../../lib/nest/sql/statements/mysql-retyper.js';

const ID = '653247040368672769';

const retyper = new IdRetyper(
  new SqlColumns([
    { table: 'user', name: 'id', type: 'integer', holdsIds: true },
    { table: 'user', name: 'boss', type: 'integer', holdsIds: true },
    { table: 'user', name: 'card', type: 'text', holdsIds: false },
    { table: 'user', name: 'serial', type: 'integer', holdsIds: false },
    { table: 'summary', name: 'id', holdsIds: false },
    { table: 'code', name: 'id', type: 'text', holdsIds: true },
    { table: 'report', name: 'id', type: 'integer', holdsIds: false, foundIn: 'view' },
  ]),
  { idsAsText: true },
);

/** One letter for each value that is sent: `n` for a number, and `t` for text. */
function typesOf(sql, values) {
  return retyper
    .retype(sql, values)
    .map((value) => (typeof value === 'bigint' ? 'n' : 't'))
    .join('');
}

it.each([
  ['SELECT 1 FROM user WHERE id = COALESCE(?, id) AND card = COALESCE(?, card)', 'nt'],
  ['SELECT 1 FROM `user` `u` WHERE (`u`.`id` + 1) > ? AND u.id = ? LIMIT 1', 'nt'],
  ['UPDATE user SET card = CASE id WHEN ? THEN ? WHEN ? THEN ? END WHERE id IN (?)', 'ntntt'],
  ['UPDATE user SET boss = CASE WHEN card = ? THEN ? ELSE boss END', 'tt'],
  ['SELECT 1 FROM user WHERE id = IF(card = ?, ?, id)', 'tn'],
  ['SELECT 1 FROM user HAVING MAX(id) BETWEEN ? AND ? AND card = ?', 'nnt'],
  ['SELECT MAX(id) AS last, MAX(id) AS card FROM user HAVING last > ? OR card > ?', 'nn'],
  ['SELECT MAX(id) AS card FROM user GROUP BY card HAVING card > ?', 't'],
  ['SELECT MAX(card) AS id FROM user HAVING MAX(id) > ? ORDER BY FIELD(id, ?)', 'nn'],
  ['SELECT 1 FROM user WHERE IFNULL(boss, 0) NOT IN (?, ?) ORDER BY ABS(id - ?) DESC', 'nnn'],
  ['SELECT 1 FROM user /* a */ WHERE id = -- b\n ? + 1', 'n'],
  ['SELECT 1 FROM user WHERE COALESCE(serial, id) = ? AND serial + 1 = ?', 'nn'],
  ['SELECT ?? FROM user ORDER BY FIELD(id, ?)', 'tn'],
  ['SELECT 1 FROM user WHERE id > GREATEST($1, 0) AND card = $2', 'nt'],
  ['DELETE FROM user WHERE ? IN (id, boss)', 'n'],
  ['INSERT INTO user (id) VALUES (?) ON DUPLICATE KEY UPDATE boss = GREATEST(boss, ?)', 'tn'],
  ['SELECT EXTRACT(YEAR FROM at) FROM db.user WHERE id = ? + 1 FOR UPDATE SKIP LOCKED', 'n'],
  ['WITH u AS (SELECT * FROM user) SELECT 1 FROM u WHERE u.id = COALESCE(?, u.id)', 'n'],
  ['SELECT 1 FROM (SELECT COALESCE(boss, id) root FROM user) f WHERE f.root IN (?, ?)', 'nn'],
  ['SELECT MAX(id) id FROM user HAVING id > ?', 'n'],
  ['SELECT 1 FROM user WHERE id IN (SELECT boss FROM user UNION SELECT ?)', 'n'],
  ['SELECT 1 FROM code WHERE id = IFNULL(?, id) AND (SELECT MAX(id) FROM user) = ?', 'tn'],
  ['SELECT 1 FROM code c, user u WHERE c.id = IFNULL(?, c.id) AND u.id - 1 = ?', 'tn'],
  ["SELECT 1 FROM user WHERE id = COALESCE(NULLIF(?, ''), id) && card = ?", 'nt'],
  ['SELECT 1 FROM user WHERE (id, card) IN (SELECT ?, ?)', 'nt'],
  ["SELECT 1 FROM user WHERE card = 'it\\'s' AND id = ? + 1", 'n'],
  ['SELECT 1 FROM user WHERE MOD(id, ?) = 1 AND SUM(id) = ? AND ? IN (id, ?)', 'nnnn'],
  ['INSERT user VALUES (?) ON DUPLICATE KEY UPDATE boss = GREATEST(VALUES(boss), ?)', 'tn'],
  ['SELECT 1 FROM (SELECT LAG(id) OVER (ORDER BY id) AS prev FROM user) f WHERE prev = ?', 'n'],
  ['(SELECT id FROM user) UNION (SELECT boss FROM user) ORDER BY FIELD(id, ?)', 'n'],
  ['UPDATE user u JOIN (VALUES ROW(?, ?)) v (a, b) ON v.a = u.id SET card = v.a, boss = b', 'nt'],
  ['SELECT 1 FROM user USE INDEX (a) WHERE user.id = CASE WHEN end > 1 THEN ? END', 'n'],
  [
    'WITH RECURSIVE t (k) AS (SELECT ? UNION ALL SELECT id FROM user, t WHERE boss = k) SELECT 1',
    'n',
  ],
  ['DELETE FROM u USING user u JOIN code USING (id) WHERE FIELD(u.boss, ?)', 'n'],
  ['INSERT INTO code (id) WITH k AS (SELECT id FROM user) SELECT id FROM k WHERE id = ?', 'n'],
  ['SELECT SQL_NO_CACHE FIELD(u.id, ?) FROM code FORCE INDEX FOR JOIN (a) JOIN user u', 'n'],
  ['SET STATEMENT a = 1 FOR UPDATE user SET card = 1 WHERE FLOOR(id) = ?', 'n'],
  ['SELECT r.id - ?, serial - ?, 1 + ? FROM user, report r GROUP BY serial WITH ROLLUP', 'ntt'],
  ['INSERT INTO user (id, boss) VALUES (?, 1), (?, (SELECT MAX(id) - ? FROM user))', 'ttn'],
  ['SELECT 1 FROM "user" WHERE "id" = COALESCE(?, "user"."id") AND card = "it"', 'n'],
  ['SELECT 1 FROM report r, other.report o WHERE r.id = ? AND o.id = ?', 'nt'],
  ['SELECT 1 FROM other WHERE id - ? > 0', 'n'],
  ['SELECT 1 FROM user /*!80000 WHERE id + 0 = ? */', 'n'],
  [
    'SELECT 1 FROM (SELECT /*! STRAIGHT_JOIN */ id, card FROM user) u WHERE id = IFNULL(?, id)',
    'n',
  ],
  // In these, the value is text, or may be.
  ['SELECT 1 FROM (SELECT id FROM user UNION ALL SELECT id FROM other) u WHERE id = ?', 't'],
  ["SELECT 1 FROM user WHERE RPAD(id, 20, '0') = ? OR MID(id, 1) = ? OR LCASE(id) = ?", 'ttt'],
  ["SELECT 1 FROM user WHERE REGEXP_REPLACE(id, '0', '') = ? OR JSON_VALUE(id, '$') = ?", 'tt'],
  ['SELECT 1 FROM (SELECT id AS ref FROM user UNION SELECT card FROM user) f WHERE ref = ?', 't'],
  ['SELECT 1 FROM (SELECT id AS id FROM user UNION SELECT card FROM user) f WHERE id = ?', 't'],
  ['SELECT 1 FROM other o JOIN (SELECT MAX(id) AS ref FROM user) u WHERE o.ref = ?', 't'],
  ['SELECT 1 FROM user WHERE ? IN ((SELECT id FROM user) UNION (SELECT card FROM user))', 't'],
  ['SELECT MAX(card) AS id FROM user HAVING id IN (SELECT ?)', 't'],
  ["SELECT 1 FROM user WHERE COALESCE(boss, '') = ?", 't'],
  ['SELECT 1 FROM user WHERE CONCAT(id + 1) = ? OR CAST(MAX(id) AS CHAR) = ?', 'tt'],
  ['SELECT 1 FROM user WHERE id + 0 LIKE ? OR card = COALESCE(?, id)', 'tt'],
  ['SELECT COALESCE(boss, ?) AS shown, ? FROM user', 'tt'],
  ['SELECT 1 FROM user u JOIN other o WHERE IFNULL(o.ref, 0) = ? AND IFNULL(u.id, 0) = ?', 'tn'],
  ['SELECT 1 FROM (SELECT id AS k FROM other) o WHERE k = ? OR HEX(k) = ?', 'tt'],
  ['SELECT 1 FROM (SELECT CAST(id AS CHAR) id FROM user) u WHERE id = IFNULL(?, id)', 't'],
  ["SELECT 1 FROM user WHERE card->>'$.a' = ? OR card->'$.a' = ? OR (@a := card) = ?", 'ttt'],
  ['SELECT 1 FROM user WHERE id IN (?, ?) AND boss BETWEEN ? AND ?', 'tttt'],
  ['SELECT 1 FROM user WHERE ? IN (serial, card)', 't'],
  ['SELECT 1 FROM code WHERE id = COALESCE(?, id)', 't'],
])('gives each ID the type of its column in %s', (sql, expected) => {
  expect(typesOf(sql, Array(expected.length).fill(ID))).toBe(expected);
});

it('leaves an expression alone if other text is passed to it', () => {
  for (const text of ['none', '007']) {
    expect(typesOf('SELECT 1 FROM user WHERE COALESCE(boss, ?) = ?', [text, ID])).toBe('tt');
  }
});

it('leaves a statement alone if it has more values than it shows parameters', () => {
  expect(typesOf("SELECT '?' FROM user WHERE id = ? + 1", [ID, ID])).toBe('tt');
});

it('gives a bigint to text as text, unless it asks for the order of what is no ID', () => {
  const sql = 'SELECT 1 FROM user, code c WHERE card = ? AND card >= ? AND c.id >= ?';
  expect(typesOf(sql, Array(3).fill(BigInt(ID)))).toBe('tnt');
  expect(typesOf('SELECT 1 FROM code WHERE BINARY id = ?', [BigInt(ID)])).toBe('t');
  const unknown = 'SELECT 1 FROM (SELECT * FROM other) o WHERE boss IN (?, ?)';
  expect(typesOf(unknown, [BigInt(ID), ID])).toBe('tt');
  expect(() => typesOf(unknown, [BigInt(ID), null])).toThrow(/is not known/);
});

it.each([
  // `#` is an ID that loses its quotes, and `$` is one that keeps them.
  'UPDATE user SET card = CASE id WHEN # THEN $ END WHERE id IN ($, $) OR card = $',
  'SELECT $ FROM user WHERE IFNULL(boss, 0) IN (#) /* id + $ */ ORDER BY FIELD(id, #)',
  'SELECT 1 FROM user WHERE $ IN (id, card) OR id + 0 = x$ OR id + 0 = "a$"',
  'SELECT 1 FROM other WHERE id = COALESCE($, id)',
  'SELECT 1 FROM (SELECT $ card, # id) w NATURAL JOIN user WHERE w.card > 0',
  'CREATE VIEW v AS SELECT 1 FROM user WHERE id + 0 = $',
])('takes the quotes off an ID only where it meets a number, in %s', (marked) => {
  const sql = marked.replace(/[#$]/g, `'${ID}'`);
  const expected = marked.replaceAll('#', ` ${ID} `).replaceAll('$', `'${ID}'`);
  expect(retyper.unquote(sql, [])).toBe(expected);
});

it('leaves a bigint a number beside a part or a hash of an ID', () => {
  const sql = 'SELECT 1 FROM user WHERE RIGHT(id, 2) = ? AND CONV(LEFT(MD5(id), 16), 16, 10) < ?';
  expect(typesOf(sql, [5n, BigInt(ID)])).toBe('nn');
});

it.each([
  'SELECT 1 FROM other o WHERE IFNULL(o.id, 0) = ?',
  'SELECT 1 FROM user WHERE ? IN (SELECT id FROM other)',
  'SELECT 1 FROM user WHERE root_of(boss) = ?',
  'SELECT 1 FROM user, other o WHERE user.id = COALESCE(?, o.ref)',
])('refuses a long string, but no short one and no bigint, in %s', (sql) => {
  expect(() => typesOf(sql, [ID])).toThrow(/CAST\(\? AS SIGNED\)/);
  expect(typesOf(sql, ['7']) + typesOf(sql, [BigInt(ID)])).toBe('tn');
});

it.each([
  'SELECT 1 FROM user WHERE ? IN (id, uuid)',
  "UPDATE user JOIN (SELECT ? AS k) f ON k = id SET card = JSON_OBJECT('owner', k)",
])('refuses an ID with two uses, and keeps a short value, in %s', (sql) => {
  expect(() => typesOf(sql, [ID])).toThrow(/once for each use/);
  expect(typesOf(sql, ['7'])).toBe('t');
});

it('keeps a short string in arithmetic on a column that is not marked', () => {
  expect(typesOf('SELECT r.id / ?, u.id % ? FROM report r, user u', ['3', '3'])).toBe('tn');
});

it('ignores a value too many, as the driver does', () => {
  expect(typesOf('SELECT 1 FROM user WHERE id = ? + 1', [ID, ID])).toBe('nt');
});

it('keeps a bigint for a table that it does not know, unless its column is said to take text', () => {
  const call = ['SELECT 1 FROM other WHERE id = ?', [BigInt(ID)]];
  const columns = new SqlColumns([{ table: 'user', name: 'id', type: 'integer', holdsIds: true }]);
  expect(new IdRetyper(columns).retype(...call)).toEqual([BigInt(ID)]);
  expect(new IdRetyper(columns, { idsAsText: true }).retype(...call)).toEqual([ID]);
});

it('keeps a bigint for a column whose type is not known', () => {
  expect(typesOf('SELECT 1 FROM summary WHERE id = COALESCE(?, id)', [BigInt(ID)])).toBe('n');
});

it('gives a type to each column of a list of rows', () => {
  const values = [[[ID, ID]]];
  expect(retyper.retype('SELECT 1 FROM user WHERE (card, id) IN (?)', values)).toEqual([
    [[ID, BigInt(ID)]],
  ]);
});

it('gives one statement other types when its values change', () => {
  const sql = 'SELECT 1 FROM user WHERE id IN (?, ?)';
  const lists = [ID, null, ID, BigInt(ID)].map((second) => typesOf(sql, [ID, second]));
  expect(lists).toEqual(['tt', 'nt', 'tt', 'tt']);
});

it('leaves the error in a broken statement to the server', () => {
  const words =
    `select from with as ( ) ( ) , . case when end union values in between and = + id user
    cast( max( over join on using having set update insert into * ' \` ;`.split(/\s+/);
  const statements = fc.array(fc.constantFrom(...words), { maxLength: 12, size: 'max' });
  for (const [before, after] of fc.sample(fc.tuple(statements, statements), {
    seed: 1,
    numRuns: 5000,
  })) {
    const sql = [...before, '?', ...after].join(' ');
    expect([sql, String(retyper.retype(sql, [BigInt(ID)]))]).toEqual([sql, ID]);
  }
});
