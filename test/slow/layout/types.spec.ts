import { readFileSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import { typeErrors } from '../../support/type-check.js';

it('infers field names, so that a misspelt one does not compile', () => {
  const text = readFileSync(new URL('types.fixture.ts', import.meta.url), 'utf8');
  expect(typeErrors({ 'types.fixture.ts': text })).toEqual([]);
});
