import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { prepareArguments, prepareFlatRow } from '../../../../lib/integrations/prisma/arguments.js';

const model = {
  name: 'Order',
  fields: new Set(['id', 'customer', 'note', 'parent']),
  relations: new Map(),
  ids: new Set(['id', 'customer']),
  hasIdList: false,
  generated: new Map([['id', 'default']]),
};
model.relations.set('parent', model);

const integers = fc.oneof(fc.bigInt(-1n, 9n), fc.bigInt(0n, 2n ** 64n));
const values = fc.oneof(
  integers,
  integers.map(String),
  fc.constantFrom(undefined, null, true, 'word', '007', 7, 2 ** 60, new Date(0)),
  fc.constantFrom(['1'], { set: '1' }, { connect: { id: '1' } }),
);
const rows = fc.record(
  { id: values, customer: values, note: values, parent: values },
  { requiredKeys: [] },
);

/** The row with its new IDs, and what was found in it, or else the error. */
function outcomeOf(prepare) {
  try {
    const [row, { slots, hasLargeId }] = prepare();
    for (const slot of slots) slot.set(`${slot.label} ${slot.generator} ${slot.as}`);
    return row && { row: Object.entries(row), hasLargeId };
  } catch (error) {
    return { error: error.message };
  }
}

function fast(data) {
  const found = { slots: [], hasLargeId: false };
  return outcomeOf(() => [prepareFlatRow(model, Object.freeze(data), found), found]);
}

function plain(given) {
  const data = structuredClone(given);
  return outcomeOf(() => [data, prepareArguments(model, 'create', { data })]);
}

it('prepares a flat row as the plain way does, and leaves the given row alone', () => {
  expect(fast({ customer: '1', note: new Date(0) })).toHaveProperty('row');
  fc.assert(
    fc.property(rows, (data) => {
      const outcome = fast(data);
      // After an error, the call takes the plain path, which chooses the message.
      if (outcome?.error) expect(plain(data)).toHaveProperty('error');
      else if (outcome) expect(outcome).toEqual(plain(data));
    }),
    { numRuns: 3000 },
  );
});

it('leaves a row with the key __proto__ to the plain way', () => {
  expect(fast(JSON.parse('{ "__proto__": null }'))).toBeUndefined();
});
