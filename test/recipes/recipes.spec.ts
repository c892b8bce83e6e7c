import { readdirSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import { buildAndTest, INSTALL_LIMIT_MS } from '../support/consumer.js';
import { startPostgres } from '../support/servers.js';

it.each(readdirSync('recipes'))(
  'the %s recipe compiles, and passes its tests on a real database',
  async (name) => {
    const server = await startPostgres();
    try {
      const env = { DATABASE_URL: server.url };
      expect(await buildAndTest(`recipes/${name}`, env)).toMatch(/^. pass [1-9]/m);
    } finally {
      await server.stop();
    }
  },
  INSTALL_LIMIT_MS,
);
