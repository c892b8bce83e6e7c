import { layouts } from '../../../lib/core.js';
import { readFlag, readOptions, unchecked } from '../../../lib/read-options.js';

const RULES = { each: readFlag, size: (size: unknown = 5) => size, ...unchecked('message') };

it('returns what each rule read, with defaults', () => {
  const read = readOptions('Pipe', { each: true, message: 'no' }, RULES);
  expect(read).toEqual({ each: true, size: 5, message: 'no' });
});

it('lists every problem in one error', () => {
  expect(() => readOptions('Pipe', { eahc: true, each: 'yes' }, RULES)).toThrow(
    /2 problems.*Unknown Pipe option "eahc". Use one of: each, size, message.*each is "yes", but must be true or false/s,
  );
});

it.each([
  [null, 'null'],
  ['a secret', 'text'],
  [[], 'an array'],
  [layouts.discord, 'a layout'],
])('refuses what is not an object of options (%#)', (given, shown) => {
  expect(() => readOptions('Pipe', given, RULES)).toThrow(
    `Pipe takes options such as { each }, not ${shown}.`,
  );
});
