import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { mayHoldIds } from '../../../../lib/integrations/mongoose/driver-arguments.js';
import { castFilter } from '../../../../lib/integrations/mongoose/filters.js';
import {
  isByStoredKey,
  keyToText,
  namesNoId,
} from '../../../../lib/integrations/mongoose/key-filters.js';
import { contextOf } from '../../../../lib/integrations/mongoose/pipelines.js';
import { checkRanges } from '../../../../lib/integrations/mongoose/ranges.js';
import { DIGITS, ID, mapIds, shapeWith } from '../../../../lib/integrations/mongoose/shapes.js';
import { asText } from '../../../../lib/integrations/mongoose/stored-ids.js';

const shapes = fc.constantFrom(ID, DIGITS, undefined, shapeWith([['part', ID]])).map((key) =>
  shapeWith([
    ['_id', key],
    ['owner', ID],
  ]),
);
const integers = fc.oneof(
  fc.constantFrom(-1n, 0n, 2n ** 63n - 1n, 2n ** 63n),
  fc.bigInt(-(2n ** 64n), 2n ** 64n),
);
const values = fc.oneof(
  integers,
  integers.map(String),
  integers.map(($gt) => ({ $gt })),
  fc.constantFrom(undefined, null, 'word', 7, 2 ** 60, [1n]),
);
const filters = fc
  .record({ _id: values, owner: values }, { requiredKeys: [] })
  .map((filter) => ({ ...filter }));
const options = { numRuns: 3000 };

it('takes a filter for a stored key only if no cast or check would act on it', () => {
  expect(isByStoredKey({ _id: 1n })).toBe(true);
  fc.assert(
    fc.property(shapes, filters, (shape, filter) => {
      if (!isByStoredKey(filter)) return;
      expect(castFilter(filter, contextOf(undefined, shape))).toStrictEqual(filter);
      expect(mayHoldIds({ filter })).toBe(false);
      expect(checkRanges(undefined, [{ filter }])).toBeUndefined();
    }),
    options,
  );
});

it('turns a key into text as the plain way does, or else leaves the filter alone', () => {
  for (const _id of [1n, '1']) expect(keyToText(shapeWith([['_id', ID]]), { _id })).toBe(true);
  fc.assert(
    fc.property(shapes, filters, (shape, given) => {
      const filter = { ...given };
      const expected = keyToText(shape, filter) ? mapIds(shape, given, asText) : given;
      expect(filter).toStrictEqual(expected);
    }),
    options,
  );
});

it('passes a filter over only if the plain way would leave it as it is', () => {
  const order = shapeWith([
    ['owner', ID],
    ['lines.product', ID],
    ['byName.$*', ID],
  ]);
  const gift = shapeWith([['giver', ID]], order);
  const withKinds = { ...order, variants: { key: 'kind', shapes: new Map([['gift', gift]]) } };
  const paths = 'note owner giver lines.0.product lines.count byName.ann'.split(' ');
  const condition = fc.oneof(
    fc.tuple(fc.constantFrom(...paths), values),
    values.map((product) => ['lines', { $elemMatch: { product } }]),
    values.map((owner) => ['$or', [{ owner }]]),
    integers.map((id) => ['$expr', { $eq: ['$owner', String(id)] }]),
    fc.constant(['kind', 'gift']),
  );
  expect(namesNoId(order, { note: '7', 'lines.count': 7 })).toBe(true);
  fc.assert(
    fc.property(
      fc.constantFrom(order, withKinds, undefined),
      fc.array(condition, { maxLength: 3 }).map(Object.fromEntries),
      (shape, filter) => {
        if (!namesNoId(shape, filter)) return;
        expect(castFilter(filter, contextOf(undefined, shape))).toStrictEqual(filter);
        expect(mapIds(shape, filter, asText)).toStrictEqual(filter);
      },
    ),
    options,
  );
});
