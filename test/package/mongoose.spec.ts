import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { buildAndTest, INSTALL_LIMIT_MS } from '../support/consumer.js';
import { startMongodb } from '../support/mongodb.js';

const app = 'test/package/apps/mongoose';

describe('a Mongoose service that follows the docs', () => {
  it(
    'compiles against the packed package, and passes its test on MongoDB',
    async () => {
      const server = await startMongodb();
      try {
        const allPassed = /^# tests ([1-9]\d*)\n# suites \d+\n# pass \1$/m;
        expect(await buildAndTest(app, { DATABASE_URL: server.url })).toMatch(allPassed);
      } finally {
        await server.stop();
      }
    },
    INSTALL_LIMIT_MS,
  );

  it('needs no cast, `any`, compiler directive or conversion', () => {
    const escapes = readdirSync(join(app, 'src'))
      .flatMap((name) => readFileSync(join(app, 'src', name), 'utf8').split('\n'))
      .filter((line) => /@ts-|\b(as|any|BigInt|String|toString)\b/.test(line));
    expect(escapes).toEqual([]);
  });
});
