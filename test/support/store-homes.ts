import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startMariadb, startPostgres, startRedis } from './servers.js';

/** A new directory, in the shape of a server. */
export async function startDirectory() {
  const url = mkdtempSync(join(tmpdir(), 'snowflake-files-'));
  return { url, stop: async () => rmSync(url, { recursive: true, force: true, maxRetries: 5 }) };
}

/** Rows for `describe.each`: a name, and how to start something whose `url` `openStore` takes. */
export const SERVERS = [
  ['PostgreSQL', () => startPostgres()],
  ['MariaDB', () => startMariadb()],
  ['Redis', () => startRedis()],
] as const;

export const STORE_HOMES = [...SERVERS, ['files', startDirectory]] as const;
