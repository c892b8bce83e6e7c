import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterAll } from '@jest/globals';
import { readAddress, type ServerAddress } from '../../lib/connect/address.js';
import { openServer } from '../../lib/connect/open-server.js';

/** Opens addresses as a project would that has only one driver. `redis-4` and `pg-8.11` are old ones. */
export function useDriverProjects() {
  const projects = mkdtempSync(join(tmpdir(), 'snowflake-drivers-'));
  afterAll(() => rmSync(projects, { recursive: true }));
  for (const driver of ['pg', 'pg-8.11', 'mysql2', 'ioredis', 'redis', 'redis-4', 'mongodb']) {
    const folder = join(projects, driver, 'node_modules');
    mkdirSync(folder, { recursive: true });
    symlinkSync(resolve(`node_modules/${driver}`), join(folder, driver.replace(/-.*/, '')));
  }
  const open = (driver: string, url: string) =>
    openServer(readAddress('storeUrl', url) as ServerAddress, [join(projects, driver)]);

  /** Reads once. Resolves to the error, or else to what protected the connection. */
  async function tryAddress(driver: string, url: string) {
    const opened = open(driver, url);
    try {
      await opened.store.read('scope');
      return opened.encryption;
    } catch (error) {
      return error;
    } finally {
      await opened.close();
    }
  }
  return { open, tryAddress };
}
