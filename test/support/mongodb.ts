import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { launch, type Server } from './servers.js';

/** Needs `mongod` on the PATH. Debian has no package for it; conda-forge's is `mongodb`. */
export function startMongodb(): Promise<Server> {
  const folder = mkdtempSync(join(tmpdir(), 'snowflake-mongodb-'));
  const flags = ['--dbpath', folder, '--bind_ip', '127.0.0.1', '--nounixsocket'];
  return launch({
    home: { folder, options: { cwd: folder } },
    program: 'mongod',
    args: (port) => [...flags, '--port', `${port}`],
    url: (port) => `mongodb://127.0.0.1:${port}/app`,
    ready: /Waiting for connections/,
  });
}
