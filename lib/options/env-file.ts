// An application loads its own .env files. We read them only to see which settings were lost on the way.
import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { SnowflakeConfigError } from '../errors.js';
import { Problems } from '../problems.js';
// oxlint-disable-next-line import/default -- The default export of CommonJS is the module itself.
import parse from './dotenv.cjs';
import type { Given } from './settings.js';

/** @throws SnowflakeConfigError in a bundle that cannot load the parser. */
export function parseEnvFile(text: string | Buffer): Record<string, string> {
  try {
    return parse(text);
  } catch (cause) {
    throw new SnowflakeConfigError(
      'The .env file cannot be checked for lost settings, because the package dotenv does not load. If this program is a bundle from esbuild, build it with --format=cjs or --packages=external.',
      { cause },
    );
  }
}

/** The names that applications usually give their .env files, with the default first. */
export function usualEnvFiles(): string[] {
  const stage = process.env.NODE_ENV;
  const staged = stage ? [`.env.${stage}`, `.env.${stage}.local`, `.${stage}.env`] : [];
  return ['.env', '.env.local', ...staged];
}

/** The text of a file, which is empty if the file cannot be read. */
export function readEnvFile(path: string): string {
  try {
    const file = resolve(process.cwd(), path);
    // Reading a named pipe could wait for good.
    return statSync(file).isFile() ? readFileSync(file, 'utf8') : '';
  } catch {
    return '';
  }
}

/** `given`, with a fault if it is the start of an address that `envText` cuts short at a `#`. */
export function checkNotCut(given: Given, envText: string): Given {
  const { name, value } = given;
  const isAddress = typeof value === 'string' && value.includes('://');
  const rests = isAddress ? envText.split(`${value}#`).slice(1) : [];
  if (!rests.some((rest) => /^\S*@/.test(rest))) return given;
  const faults = new Problems();
  faults.add(
    `${name} is cut short, because its password has a #, which starts a comment in a .env file. Write the # as %23. The address is not shown, as it holds a part of the password.`,
  );
  return { ...given, faults };
}
