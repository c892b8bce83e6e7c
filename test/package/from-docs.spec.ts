import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { buildAndTest, INSTALL_LIMIT_MS } from '../support/consumer.js';

const app = 'test/package/apps/from-docs';
const prose = /'[^']*'|\/[/*].*/g; // Strings and comments.

describe('a service that follows the docs', () => {
  it(
    'compiles against the packed package, and passes its tests on every protocol',
    async () => {
      const allPassed = /^# tests ([1-9]\d*)\n# suites \d+\n# pass \1$/m;
      expect(await buildAndTest(app)).toMatch(allPassed);
    },
    INSTALL_LIMIT_MS,
  );

  it('has no test file that its test script leaves out', () => {
    const { scripts } = JSON.parse(readFileSync(join(app, 'package.json'), 'utf8'));
    const files = readdirSync(join(app, 'test')).filter((name) => name.endsWith('.test.ts'));
    for (const name of files) expect(scripts.test).toContain(name.replace(/ts$/, 'js'));
  });

  it('needs no cast, `any` or compiler directive', () => {
    const escapes = ['src', 'test']
      .flatMap((folder) => readdirSync(join(app, folder)).map((name) => join(app, folder, name)))
      .flatMap((file) => readFileSync(file, 'utf8').split('\n'))
      .filter((line) => line.includes('@ts-') || /\b(as|any)\b/.test(line.replace(prose, '')));
    expect(escapes).toEqual([]);
  });
});
