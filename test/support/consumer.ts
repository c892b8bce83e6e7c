// Applications that use the packed package as its users do, from a folder outside the checkout.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, delimiter, join } from 'node:path';

/** A Jest time limit for anything that installs packages. */
export const INSTALL_LIMIT_MS = 600_000;

/** The package, as packed by pack.js. */
export const tarball = process.env.PACKED_TARBALL!;

type Env = Record<string, string>;

export const isolated = {
  ...process.env,
  // Or the checkout's own tools and packages could stand in for ones that the application lacks.
  PATH: (process.env.PATH ?? '')
    .split(delimiter)
    .filter((folder) => !folder.endsWith(join('node_modules', '.bin')))
    .join(delimiter),
  NODE_PATH: '',
  FORCE_COLOR: undefined,
  NO_COLOR: '1',
  SCARF_ANALYTICS: 'false',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_loglevel: 'warn',
  npm_config_prefer_offline: 'true',
  npm_config_update_notifier: 'false',
};

export class Consumer {
  readonly folder = mkdtempSync(join(tmpdir(), 'snowflake-consumer-'));

  /** Copies the files of each source in turn. */
  constructor(...sources: string[]) {
    const filter = (path: string) => !['node_modules', 'dist'].includes(basename(path));
    for (const source of sources) cpSync(source, this.folder, { recursive: true, filter });
  }

  /** Installs what its lockfile lists, then the tarball. A peer out of range fails the install. */
  async install(...npmFlags: string[]): Promise<void> {
    const flags = ['--ignore-scripts', ...npmFlags];
    if (existsSync(join(this.folder, 'package-lock.json'))) await this.run('npm', ['ci', ...flags]);
    await this.run('npm', ['install', ...flags, tarball]);
  }

  /** Resolves to all that the program printed. If it fails, that is in the error. */
  run(program: string, args: string[], env: Env = {}): Promise<string> {
    const options = { cwd: this.folder, env: { ...isolated, ...env }, timeout: INSTALL_LIMIT_MS };
    return new Promise((resolve, reject) => {
      execFile(program, args, options, (error, stdout, stderr) => {
        if (error) reject(new Error(`${error.message}\n${stdout}`));
        else resolve(stdout + stderr);
      });
    });
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/**
 * Installs the tarball into a copy of the application in `source`, then runs its `build` and `test`
 * scripts. Resolves to what the tests printed.
 */
export async function buildAndTest(source: string, env: Env = {}): Promise<string> {
  const app = new Consumer(source);
  try {
    await app.install();
    await app.run('npm', ['run', 'build'], env);
    return await app.run('npm', ['test'], env);
  } finally {
    app.remove();
  }
}
