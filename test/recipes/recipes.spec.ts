import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { delimiter } from 'node:path';
import { expect, it } from '@jest/globals';
import { buildAndTest, INSTALL_LIMIT_MS, isolated } from '../support/consumer.js';
import { condaPrograms, startMariadb, startPostgres, type Server } from '../support/servers.js';

/** A recipe gets a server for each database whose driver it installs. */
const DATABASES = [
  { driver: 'pg', variable: 'DATABASE_URL', start: startPostgres },
  { driver: 'mysql2', variable: 'MYSQL_URL', start: startMariadb },
];

/** A recipe's tests run in a process of their own, so they ask for a restart over HTTP. */
async function serveRestarts(servers: Server[]) {
  const control = createServer((_request, response) => {
    // SIGINT is PostgreSQL's fast shutdown, which ends every session with an error.
    servers[0].restart('SIGINT').then(
      () => response.end(),
      (error) => response.destroy(error),
    );
  });
  await once(control.listen(0, '127.0.0.1'), 'listening');
  return control;
}

it.each(readdirSync('recipes'))(
  'the %s recipe compiles, and passes its tests',
  async (name) => {
    const { packages } = JSON.parse(readFileSync(`recipes/${name}/package-lock.json`, 'utf8'));
    const servers: Server[] = [];
    const control = await serveRestarts(servers);
    const env = { RESTART_URL: `http://127.0.0.1:${(control.address() as AddressInfo).port}` };
    try {
      // A recipe names its engines if one of its libraries refuses Node 20.
      if (packages[''].engines && process.versions.node.startsWith('20.')) {
        env['PATH'] = condaPrograms('node-22') + delimiter + isolated.PATH;
      }
      for (const { driver, variable, start } of DATABASES) {
        if (!packages[`node_modules/${driver}`]) continue;
        const server = await start();
        servers.push(server);
        env[variable] = server.url;
      }
      expect(await buildAndTest(`recipes/${name}`, env)).toMatch(/^. pass [1-9]/m);
    } finally {
      control.close();
      await Promise.all(servers.map((server) => server.stop()));
    }
  },
  INSTALL_LIMIT_MS,
);
