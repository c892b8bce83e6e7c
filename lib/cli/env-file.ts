import { readFileSync, statSync } from 'node:fs';
import { parseEnv } from 'node:util';
import { isUnset } from '../typed-text.js';
import type { Terminal } from './terminal.js';

/**
 * `env`, with a note when a command asks for a variable that only `./.env` sets. The application
 * probably loads that file, and the command would go on with another epoch, or without its keys.
 */
export function notingEnvFile(env: NodeJS.ProcessEnv, terminal: Terminal): NodeJS.ProcessEnv {
  const inFile = readEnvFile();
  return new Proxy(env, {
    get(_, name: string): string | undefined {
      if (env[name] === undefined && !isUnset(inFile[name])) {
        delete inFile[name];
        terminal.note(`${name} is set in .env, which this command does not load. Export it first.`);
      }
      return env[name];
    },
  });
}

function readEnvFile(): NodeJS.ProcessEnv {
  try {
    // Reading a named pipe could wait for good.
    if (!statSync('.env').isFile()) return {};
    return { ...parseEnv(new TextDecoder().decode(readFileSync('.env'))) };
  } catch {
    return {};
  }
}
