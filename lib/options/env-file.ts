import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseEnv } from 'node:util';

/** The variables in a .env file, to warn about and never to use. None if it cannot be read. */
export function readEnvFile(path: string): NodeJS.Dict<string> {
  try {
    const file = resolve(process.cwd(), path);
    // Reading a named pipe could wait for good.
    return statSync(file).isFile() ? parseEnv(new TextDecoder().decode(readFileSync(file))) : {};
  } catch {
    return {};
  }
}
