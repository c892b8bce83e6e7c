import { expect, it } from '@jest/globals';
import { readClient } from '../../../lib/integrations/prisma/internals.js';
import { junctionColumns } from '../../../lib/integrations/prisma/sql-columns.js';

it.each([
  ['', '_posttotag'],
  ['// @relation("Old")', '_posttotag'],
  ['@relation("Labels")', '_labels'],
  ['@relation( name : "a // b)" )', '_a // b)'],
])("finds Prisma's junction table for a list with %j", (attribute, table) => {
  const fields = [{ name: 'id', kind: 'scalar', type: 'BigInt' }];
  const { schema } = readClient({
    _activeProvider: 'postgresql',
    _previewFeatures: [],
    _runtimeDataModel: { models: { Tag: { fields }, Post: { fields } } },
    _engineConfig: {
      inlineSchema: `
        model Tag {
          id    BigInt @id @map("key")
          words String[]
          posts Post[] ${attribute}
        }
        model Post {
          id   BigInt @id
          tags Tag[]  ${attribute}
        }`,
    },
  });
  const models = new Map([['Post', { ids: new Set(['id']) }]]);
  expect(junctionColumns(schema, models as never)).toEqual([
    { table, name: 'a', type: 'integer', holdsIds: true },
    { table, name: 'b', type: 'integer', holdsIds: false },
  ]);
});
