import { expect, it } from '@jest/globals';
import { comparisonsIn } from '../../../lib/nest/sql/comparisons.js';

// Each parameter is shown as its column, with `:insert` if it is inserted there. `-` is a column that is not known.
it.each([
  ['SELECT 1 FROM t WHERE "t"."id" = $2 AND $1 < t.n', 'id n'],
  ['SELECT 1 FROM t WHERE id NOT IN (?, ?) AND n BETWEEN ? AND ?', 'id id n n'],
  ['SELECT 1 FROM t WHERE ((a = ?) AND (b = ?)) OR (c = ?)', 'a b c'],
  ['SELECT 1 FROM t WHERE id = ANY($1::bigint[]) AND n IN ($2::int, $3)', 'id n n'],
  ['SELECT 1 FROM t WHERE lower(a) IN (?, ?) HAVING max(id) > ?', 'a a id'],
  ['SELECT 1 FROM t WHERE (a, t.id) IN ((?, ?), (?, ?)) AND n = ?', 'a id a id n'],
  ['SELECT 1 FROM t WHERE (a, id) > (?, ?) ORDER BY FIELD(t.n, ?, ?)', 'a id n n'],
  [
    'INSERT INTO "t"("value", "id", n) VALUES ($1, DEFAULT, f($2, 1)), (1, $3, 2) ON CONFLICT (id) DO UPDATE SET n = $4',
    'value:insert n:insert id:insert n',
  ],
  ['INSERT INTO t (value, id) VALUES (?, ?)', 'value:insert id:insert'],
  ['UPDATE t SET value = ?, n = n + ?, `in` = ? WHERE "any" = ?', 'value n in any'],
  ['UPDATE t SET n = CASE id WHEN ? THEN ? END WHERE id = COALESCE(?, id)', '- - -'],
  ['UPDATE t SET n = 1 FROM (VALUES ($1, $2)) v, unnest($3) u', '- - -'],
  ['SELECT 1 FROM t WHERE (id, n) IN (SELECT id, n FROM u WHERE code IN (?))', 'code'],
  [
    'INSERT INTO t ("id", "values", "when") VALUES ($1, $2, $3)',
    'id:insert values:insert when:insert',
  ],
  ["SELECT 1 FROM t WHERE data ? 'k' AND id = $1 AND n = $2", 'id n'],
  ["SELECT 1 FROM t WHERE a = 'id = ?' AND b = ?", 'b'],
])('finds what the parameters meet in %s', (sql, expected) => {
  const found = [...comparisonsIn(sql)].map(({ column = '-', isInserted }) =>
    isInserted ? `${column}:insert` : column,
  );
  expect(found.join(' ')).toBe(expected);
});
