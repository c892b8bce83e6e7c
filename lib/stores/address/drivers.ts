import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SnowflakeConfigError } from '../../errors.js';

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

/** The first of `names` that can be loaded from one of `folders`. */
export function loadDriver(names: string[], folders: string[]): { name: string; driver: unknown } {
  // Out of a bundler's sight: an import fails the build when the driver is not installed, and
  // webpack replaces an imported createRequire.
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
    `This store needs the package ${names.join(' or ')}, which is in no node_modules in or above ${[...new Set(folders)].join(' or ')}. In your project, run: npm install ${names[0]}`,
  );
}
