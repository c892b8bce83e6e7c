// The packed package on each newer Node. test/package goes deeper, on the Node that runs the tests.
import { delimiter } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { Consumer, INSTALL_LIMIT_MS } from '../support/consumer.js';
import { manifest, nestAppSpecifiers } from '../support/manifest.js';
import { startMongodb } from '../support/mongodb.js';
import { condaPrograms, freePort, startPostgres18, type Server } from '../support/servers.js';

jest.setTimeout(INSTALL_LIMIT_MS);

let postgres: Server;
let mongodb: Server;
beforeAll(async () => {
  postgres = await startPostgres18();
  mongodb = await startMongodb();
});
afterAll(() => Promise.all([postgres?.stop(), mongodb?.stop()]));

describe.each(['nest-11', 'nest-12'])('a %s application', (name) => {
  let app: Consumer;
  beforeAll(async () => {
    app = new Consumer('test/package/apps/shared', `test/package/apps/${name}`);
    await app.install();
    await app.run('npm', ['run', 'build']);
  });
  afterAll(() => app.remove());

  describe.each([22, 24, 26])('on Node %d', (major) => {
    const run = (program: string, args: string[], env = {}) => {
      const PATH = condaPrograms(`node-${major}`) + delimiter + process.env.PATH;
      return app.run(program, args, { ...env, PATH });
    };

    it('loads one copy of each entry point, by require and by import', async () => {
      const script = `
        const names = ${JSON.stringify(nestAppSpecifiers)};
        Promise.all(names.map((name) => import(name))).then((modules) => {
          const copied = names.filter((name, i) =>
            Object.keys(modules[i]).some((key) => modules[i][key] !== require(name)[key]));
          console.log(JSON.stringify({ major: parseInt(process.versions.node), copied }));
        });`;
      const output = await run('node', ['--input-type=commonjs', '--eval', script]);
      expect(JSON.parse(output)).toEqual({ major, copied: [] });
    });

    it('leases a node and serves an ID that the command line reads, with no warning', async () => {
      const env = { SNOWFLAKE_STORE_URL: postgres.url, SNOWFLAKE_LEASE_RANGE: `${major}-${major}` };
      const { id, health } = JSON.parse(await run('node', ['dist/main.js'], env));
      expect(health).toMatchObject({ status: 'ok', info: { snowflake: { status: 'up' } } });
      const decoded = await run(`node_modules/.bin/${manifest.name}`, ['decode', id, '--json']);
      expect(JSON.parse(decoded)).toMatchObject({ id, node: major });
    });

    it('passes its Jest tests of the integrations', async () => {
      const env = {
        APP: name,
        DATABASE_URL: postgres.url,
        MONGODB_URL: mongodb.url,
        TCP_PORT: `${await freePort()}`,
      };
      const output = await run('npm', ['test', '--', '--forceExit'], env);
      expect(output).toMatch(/Test Suites: 1 passed, 1 total/);
    });
  });
});
