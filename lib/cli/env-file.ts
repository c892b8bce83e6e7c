import { readEnvFile } from '../options/env-file.js';
import { isUnset } from '../typed-text.js';
import type { Terminal } from './terminal.js';

/**
 * `env`, with a note when a command asks for a variable that only `./.env` sets. The application
 * probably loads that file, and the command would go on with another epoch, or without its keys.
 */
export function notingEnvFile(env: NodeJS.ProcessEnv, terminal: Terminal): NodeJS.ProcessEnv {
  const inFile = readEnvFile('.env');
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
