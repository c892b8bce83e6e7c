import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SnowflakeConfigError } from '../errors.js';
import { showCause } from '../show.js';
// oxlint-disable-next-line import/default -- The default export of CommonJS is the module itself.
import requireDriver from './named-drivers.cjs';

/** Where an application has its packages: above its main script, or the working directory. */
export function applicationFolders(): string[] {
  try {
    return [dirname(realpathSync(process.argv[1])), process.cwd()];
  } catch {
    // Code from --eval or a REPL has no script.
    return [process.cwd()];
  }
}

/** The first of `names` that is in or above one of `folders`, or else beside this package or in its bundle. */
export function loadDriver(names: string[], folders: string[]): { name: string; loaded: unknown } {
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
      return { name, loaded: load(name) };
    }
  }
  const causes: string[] = [];
  for (const name of names) {
    const { driver, error } = requireDriver(name);
    if (driver) return { name, loaded: driver };
    causes.push(showCause(error).split('\n')[0]);
  }
  throw new SnowflakeConfigError(
    `This store needs the package ${names.join(' or ')}, which cannot be loaded (${causes[0]}). ` +
      'If this program is a bundle, install the package before you build (with esbuild, as --format=cjs), or deploy it in a node_modules folder beside the bundle. ' +
      `To install it, run this in your project: npm install ${names[0]}`,
  );
}
