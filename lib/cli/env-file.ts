import { readFileSync } from 'node:fs';
import { SnowflakeConfigError } from '../errors.js';
import { parseEnvFile, readEnvFile } from '../options/env-file.js';
import { SETTINGS } from '../options/option-table.js';
import { showCause } from '../show.js';
import { isUnset } from '../typed-text.js';
import type { Terminal } from './terminal.js';

/**
 * Adds the variables of a .env file to `env`, as @nestjs/config does: one that is set already stays.
 * They go into `env` itself, because drivers look there for such variables as PGPASSWORD.
 */
export function loadEnvFile(path: string, env: NodeJS.ProcessEnv, terminal: Terminal): void {
  const bytes = readBytes(path);
  // Reading it anyway would give this command settings that the application does not get.
  if (bytes.includes(0)) {
    throw new SnowflakeConfigError(
      'The file in --dotenv is UTF-16 or binary, so the application cannot read it either. Save it as UTF-8. Windows PowerShell writes UTF-16 with > and >>.',
    );
  }
  for (const [name, value] of Object.entries(parseEnvFile(bytes))) {
    env[name] ??= value;
    if (env[name] !== value && SETTINGS.has(name)) {
      terminal.note(`${name} is also set in the environment, and that value wins over the file's.`);
    }
  }
}

function readBytes(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new SnowflakeConfigError(`The file in --dotenv cannot be read: ${showCause(error)}`);
  }
}

/**
 * `env`, with a note when a command asks for a variable that only `./.env` sets. The application
 * probably loads that file, and the command would go on with another epoch, or without its keys.
 */
export function notingEnvFile(env: NodeJS.ProcessEnv, terminal: Terminal): NodeJS.ProcessEnv {
  const inFile = parseEnvFile(readEnvFile('.env'));
  return new Proxy(env, {
    get(_, name: string): string | undefined {
      if (env[name] === undefined && !isUnset(inFile[name])) {
        delete inFile[name];
        terminal.note(
          `${name} is set in .env, which this command does not load. Add --dotenv .env.`,
        );
      }
      return env[name];
    },
  });
}
