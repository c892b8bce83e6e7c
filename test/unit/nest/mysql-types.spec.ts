import { expect, it } from '@jest/globals';
import { SqlColumns } from '../../../lib/nest/sql/columns.js';
import { idRetyper } from '../../../lib/nest/sql/mysql-types.js';

const ID = '653247040368672769';

const retype = idRetyper(
  new SqlColumns([
    { table: 'user', name: 'id', type: 'integer', holdsIds: true },
    { table: 'user', name: 'boss', type: 'integer', holdsIds: true },
    { table: 'user', name: 'card', type: 'text', holdsIds: false },
    { table: 'user', name: 'serial', type: 'integer', holdsIds: false },
    { table: 'code', name: 'id', type: 'text', holdsIds: true },
  ]),
);

/** One letter for each value that is sent: `n` for a number, and `t` for text. */
function typesOf(sql, values) {
  retype(sql, values);
  return values.map((value) => (typeof value === 'bigint' ? 'n' : 't')).join('');
}

it.each([
  ['SELECT 1 FROM user WHERE id = COALESCE(?, id) AND card = COALESCE(?, card)', 'nt'],
  ['SELECT 1 FROM `user` `u` WHERE (`u`.`id` + 1) > ? AND u.id = ? LIMIT 1', 'nt'],
  ['UPDATE user SET card = CASE id WHEN ? THEN ? WHEN ? THEN ? END WHERE id IN (?)', 'ntntt'],
  ['UPDATE user SET boss = CASE WHEN card = ? THEN ? ELSE boss END', 'tn'],
  ['SELECT 1 FROM user WHERE id = IF(card = ?, ?, id)', 'tn'],
  ['SELECT 1 FROM user HAVING MAX(id) BETWEEN ? AND ? AND card = ?', 'nnt'],
  ['SELECT MAX(id) AS last, MAX(id) AS card FROM user HAVING last > ? OR card > ?', 'nt'],
  ['SELECT 1 FROM user WHERE IFNULL(boss, 0) NOT IN (?, ?) ORDER BY ABS(id - ?) DESC', 'nnn'],
  ['SELECT 1 FROM user /* a */ WHERE id = -- b\n ? + 1', 'n'],
  ['SELECT 1 FROM user WHERE COALESCE(serial, id) = ? AND serial + 1 = ?', 'nt'],
  ['SELECT ?? FROM user ORDER BY FIELD(id, ?)', 'tn'],
  // In these, the value is text, or may be.
  ["SELECT 1 FROM user WHERE COALESCE(boss, '') = ?", 't'],
  ['SELECT 1 FROM user WHERE CONCAT(id + 1) = ? OR CAST(MAX(id) AS CHAR) = ?', 'tt'],
  ['SELECT 1 FROM user WHERE id + 0 LIKE ? OR card = COALESCE(?, id)', 'tt'],
  ['SELECT COALESCE(boss, ?) AS shown, ? FROM user', 'tt'],
  ['SELECT 1 FROM user u JOIN other o WHERE IFNULL(o.id, 0) = ? AND IFNULL(u.id, 0) = ?', 'tn'],
  ['SELECT 1 FROM user WHERE ? IN (SELECT id FROM other)', 't'],
  ['SELECT 1 FROM code WHERE id = COALESCE(?, id)', 't'],
])('gives each ID the type of its column in %s', (sql, expected) => {
  expect(typesOf(sql, Array(expected.length).fill(ID))).toBe(expected);
});

it('leaves an expression alone if other text is passed to it', () => {
  expect(typesOf('SELECT 1 FROM user WHERE COALESCE(boss, ?) = ?', ['none', ID])).toBe('tt');
});

it('leaves a statement alone if it has more values than it shows parameters', () => {
  expect(typesOf("SELECT '?' FROM user WHERE id = ? + 1", [ID, ID])).toBe('tt');
});

it('refuses an expression whose column may be a number or text', () => {
  const sql = 'SELECT 1 FROM code WHERE (SELECT MAX(id) FROM user) = ?';
  expect(() => retype(sql, [ID])).toThrow(/may be a number or text/);
});
