import { describe, expect, it } from '@jest/globals';
import { sourceFiles, sourceImports } from './imports.js';

/** A part of lib/ may import from itself, and from the rows below its own. */
const ORDER = [
  /^lib\/(integrations\/[^/]+|testing)\//,
  /^lib\/index\b/,
  /^lib\/nest\//,
  /^lib\/cli\//,
  /^lib\/core\b/,
  /^lib\/start\//,
  /^lib\/options\//,
  /^lib\/generator\//,
  /^lib\/lease\//,
  /^lib\/connect\//,
  /^lib\/stores\//,
  /^lib\/public-id\//,
  /^lib\/layout\//,
  /^lib\/(?=[^/]+$)/,
];

const rowOf = (path: string) => ORDER.findIndex((row) => row.test(path));
const partOf = (path: string) => ORDER[rowOf(path)]?.exec(path)?.[0];

describe('the folders of lib/', () => {
  it('each have a place in the order', () => {
    expect(sourceFiles).toContain('lib/layout/layout.ts');
    expect(sourceFiles.filter((file) => rowOf(file) === -1)).toEqual([]);
  });

  it('import only down the order', () => {
    const crossing = sourceImports.filter(
      ({ from, to, isLocal }) => isLocal && partOf(from) !== partOf(to),
    );
    expect(crossing).not.toEqual([]);
    expect(crossing.filter(({ from, to }) => rowOf(to) <= rowOf(from))).toEqual([]);
  });

  it('import nothing but Node below lib/nest/, apart from the readers of JSON and CSV', () => {
    const packages = sourceImports.filter(({ to, isLocal }) => !isLocal && !to.startsWith('node:'));
    expect(packages.filter(({ from }) => rowOf(from) > rowOf('lib/nest/'))).toEqual([
      { from: 'lib/cli/input/json-values.ts', to: '@streamparser/json', isLocal: false },
      { from: 'lib/cli/input/rows.ts', to: 'csv-parse', isLocal: false },
    ]);
  });
});
