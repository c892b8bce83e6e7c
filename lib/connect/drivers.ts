import { realpathSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runInNewContext } from 'node:vm';
import { SnowflakeConfigError } from '../errors.js';

/** The driver that an address needs is not installed. */
export class MissingDriver extends SnowflakeConfigError {}

/** Where an application has its packages: above its main script, or the working directory. */
export function applicationFolders(): string[] {
  try {
    return [dirname(realpathSync(process.argv[1])), process.cwd()];
  } catch {
    // Code from --eval or a REPL has no script.
    return [process.cwd()];
  }
}

/**
 * The folder of this file. It is read from the call stack, because the same source is built as ESM,
 * which has no `__dirname`, and as CommonJS, where `import.meta` is a syntax error. A new context
 * keeps the change to `Error` away from the application.
 */
function ownFolder(): string[] {
  const fileOfCaller: () => string | undefined = runInNewContext(
    'Error.prepareStackTrace = (_, calls) => calls[1].getFileName(); () => new Error().stack',
  );
  const file = fileOfCaller() ?? '';
  const path = file.startsWith('file:') ? fileURLToPath(file) : file;
  return isAbsolute(path) ? [dirname(path)] : [];
}

/**
 * The first of `names` that can be loaded from one of `firstFolders`, or else from where this
 * package is installed. That order must stay: `ioredis` and `redis` can find different records.
 */
export function loadDriver(
  names: string[],
  firstFolders: string[],
): { name: string; driver: unknown } {
  const folders = [...new Set([...firstFolders, ...ownFolder()])];
  // A bundler must not see this. It would fail on the import of a driver that is not installed, and
  // webpack would replace an imported createRequire.
  const { createRequire } = process.getBuiltinModule('node:module');
  for (const folder of folders) {
    const load = createRequire(join(folder, 'package.json'));
    for (const name of names) {
      try {
        load.resolve(name);
      } catch {
        continue;
      }
      return { name, driver: load(name) };
    }
  }
  throw new MissingDriver(
    `This store needs the package ${names.join(' or ')}, which is not installed. It was looked for in node_modules, in and above ${folders.join(' and ')}. In your project, run: npm install ${names[0]}`,
  );
}
