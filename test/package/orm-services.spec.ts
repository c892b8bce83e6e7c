import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { Consumer, INSTALL_LIMIT_MS } from '../support/consumer.js';
import { startReplicaSet } from '../support/mongodb.js';
import { startMariadb, startPostgres } from '../support/servers.js';

// Generating a client needs no engine. Unless told so, Prisma downloads one and reports its use.
const offline = {
  PRISMA_SCHEMA_ENGINE_BINARY: '/usr/bin/false',
  CHECKPOINT_DISABLE: '1',
  DO_NOT_TRACK: '1',
};

const allPassed = /^# tests ([1-9]\d*)\n# suites \d+\n# pass \1$/m;

const folderOf = (app) => `test/package/apps/${app}`;

/** Lays the applications over each other, builds the result, and runs its tests on `server`. */
async function expectTestsToPass(apps, server) {
  const app = new Consumer(...apps.map(folderOf));
  const env = { ...offline, DATABASE_URL: server.url };
  try {
    await app.install();
    await app.run('npm', ['run', 'build'], env);
    expect(await app.run('npm', ['test'], env)).toMatch(allPassed);
  } finally {
    app.remove();
    await server.stop();
  }
}

describe.each([
  { orm: 'prisma', startServer: startPostgres },
  // Change streams need a replica set.
  { orm: 'mongoose', startServer: () => startReplicaSet(1) },
])('a $orm service that follows the docs', ({ orm, startServer }) => {
  it(
    'compiles against the packed package, and passes its tests on a real database',
    async () => expectTestsToPass([orm], await startServer()),
    INSTALL_LIMIT_MS,
  );

  it('needs no cast, `any`, compiler directive or conversion', () => {
    const source = join(folderOf(orm), 'src');
    const escapes = readdirSync(source)
      .flatMap((name) => readFileSync(join(source, name), 'utf8').split('\n'))
      .filter((line) => /@ts-|\b(as|any|BigInt|String|toString)\b/.test(line));
    expect(escapes).toEqual([]);
  });
});

it(
  'Prisma 7.2, whose joins round a BigInt, gives exact IDs',
  async () => expectTestsToPass(['prisma', 'prisma-7.2'], await startPostgres()),
  INSTALL_LIMIT_MS,
);

it(
  'Prisma gives the same results with our IDs as with serial keys, on each driver',
  async () => {
    const app = new Consumer(folderOf('prisma'));
    const [postgres, mariadb] = await Promise.all([
      startPostgres(['-c', 'fsync=off']),
      startMariadb(['--innodb-flush-log-at-trx-commit=0']),
    ]);
    const env = { ...offline, DATABASE_URL: postgres.url, MARIADB_URL: mariadb.url };
    try {
      await app.install();
      expect(await app.run('npm', ['run', 'twins'], env)).toMatch(allPassed);
    } finally {
      app.remove();
      await Promise.all([postgres.stop(), mariadb.stop()]);
    }
  },
  INSTALL_LIMIT_MS,
);
