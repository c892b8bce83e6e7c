import { expect, it } from '@jest/globals';
import { setMadeId, withdrawOnFailure } from '../../../../lib/integrations/typeorm/made-ids.js';

const column = { getEntityValue: (row) => row.id, setEntityValue: (row, id) => (row.id = id) };

/** Starts a write, and returns the function that ends it. */
function start(rows) {
  let end;
  const write = new Promise((resolve, reject) => {
    end = (hasFailed) => (hasFailed ? reject({ driverError: 'duplicate' }) : resolve());
  });
  const done = withdrawOnFailure(rows, write, true).catch(() => {});
  return (hasFailed = false) => (end(hasFailed), done);
}

it.each([
  [0, 1, 2],
  [0, 2, 1],
  [1, 0, 2],
  [2, 0, 1],
])('keeps an ID only while a write refers to it, if %i and %i have ended', async (a, b, last) => {
  const rows = ['1', '2', '3'].map((id) => {
    const row = {};
    setMadeId(row, { column, path: 'id' }, id);
    return row;
  });
  const ends = rows.map((parent) => start({ parent }));
  await ends[a]();
  await ends[b]();
  await start(rows)(true);
  expect(rows.flatMap(({ id }) => id ?? [])).toEqual([String(last + 1)]);
  await ends[last](true);
  expect(rows).toEqual([{}, {}, {}]);
});
