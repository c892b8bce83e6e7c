import { readFileSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import ts from 'typescript';

it("no example turns on TypeORM's synchronize, which empties a column whose type changes", () => {
  const files = ['docs', 'sample', 'recipes'].flatMap((folder) =>
    ts.sys.readDirectory(folder, ['.md', '.ts'], ['**/node_modules']),
  );
  expect(files).toContain('docs/typeorm.md');
  const turnsItOn = (file) => /synchronize: (?!false)/.test(readFileSync(file, 'utf8'));
  expect(['README.md', ...files].filter(turnsItOn)).toEqual([]);
});
