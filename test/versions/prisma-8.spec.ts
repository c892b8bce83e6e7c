// Prisma 8 needs Node 22.18 or later, so its application runs here and not in test/package.
import { delimiter } from 'node:path';
import { afterAll, beforeAll, expect, it, jest } from '@jest/globals';
import { Consumer, INSTALL_LIMIT_MS } from '../support/consumer.js';
import { condaPrograms, startPostgres18 } from '../support/servers.js';

jest.setTimeout(INSTALL_LIMIT_MS);

const allPassed = /^# tests ([1-9]\d*)\n# suites \d+\n# pass \1$/m;

let app: Consumer;
beforeAll(async () => {
  app = new Consumer('test/package/apps/prisma-8');
  await app.install();
});
afterAll(() => app.remove());

/** Runs the application's scripts in turn, on a new database. Resolves to what the last one printed. */
async function runScripts(...scripts: string[]): Promise<string> {
  const server = await startPostgres18(['-c', 'fsync=off']);
  const env = {
    PATH: condaPrograms('node-24') + delimiter + process.env.PATH,
    DATABASE_URL: server.url,
    // Unless told so, Prisma reports its use.
    PRISMA_DISABLE_TELEMETRY: '1',
    DO_NOT_TRACK: '1',
    CHECKPOINT_DISABLE: '1',
  };
  try {
    let output = '';
    for (const script of scripts) output = await app.run('npm', ['run', script], env);
    return output;
  } finally {
    await server.stop();
  }
}

it('a Prisma 8 service that follows the docs compiles, and passes its tests', async () => {
  expect(await runScripts('build', 'test')).toMatch(allPassed);
});

it('Prisma 8 gives the same results with our IDs as with serial keys', async () => {
  expect(await runScripts('twins')).toMatch(allPassed);
});
