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
      expect(await buildAndTest(app)).toMatch(/^# pass 11\n# fail 0\n# cancelled 0\n# skipped 0$/m);
    },
    INSTALL_LIMIT_MS,
  );

  it('needs no cast, `any` or compiler directive', () => {
    const escapes = ['src', 'test']
      .flatMap((folder) => readdirSync(join(app, folder)).map((name) => join(app, folder, name)))
      .flatMap((file) => readFileSync(file, 'utf8').split('\n'))
      .filter((line) => line.includes('@ts-') || /\b(as|any)\b/.test(line.replace(prose, '')));
    expect(escapes).toEqual([]);
  });
});
