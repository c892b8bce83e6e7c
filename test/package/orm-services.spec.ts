import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { buildAndTest, INSTALL_LIMIT_MS } from '../support/consumer.js';
import { startMongodb } from '../support/mongodb.js';
import { startPostgres } from '../support/servers.js';

// Generating a client needs no engine. Unless told so, Prisma downloads one and reports its use.
const offline = { PRISMA_SCHEMA_ENGINE_BINARY: '/usr/bin/false', CHECKPOINT_DISABLE: '1' };

describe.each([
  { orm: 'prisma', startServer: startPostgres, env: offline },
  { orm: 'mongoose', startServer: startMongodb, env: {} },
])('a $orm service that follows the docs', ({ orm, startServer, env }) => {
  const app = `test/package/apps/${orm}`;

  it(
    'compiles against the packed package, and passes its tests on a real database',
    async () => {
      const server = await startServer();
      try {
        const allPassed = /^# tests ([1-9]\d*)\n# suites \d+\n# pass \1$/m;
        expect(await buildAndTest(app, { ...env, DATABASE_URL: server.url })).toMatch(allPassed);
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
