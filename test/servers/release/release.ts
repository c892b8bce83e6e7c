import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterAll } from '@jest/globals';

/** Version 0.3, which a rolling deploy runs beside today's code. */
const COMMIT = '8ba9628dd45ce25633e1b2640b2725f21ae64772';

const TSC = resolve('node_modules/typescript/bin/tsc');

/** Builds the release from the Git history, in a folder that goes when the spec ends. */
export function buildRelease(): string {
  if (spawnSync('git', ['cat-file', '-e', COMMIT]).status !== 0) {
    throw new Error(
      `Version 0.3 is commit ${COMMIT}, which this checkout does not have. ` +
        'Use a Git clone, and if it is shallow, run "git fetch --unshallow".',
    );
  }
  const folder = mkdtempSync(join(tmpdir(), 'snowflake-release-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  execFileSync('git', ['archive', '--output', join(folder, 'release.tar'), COMMIT]);
  execFileSync('tar', ['-xf', 'release.tar'], { cwd: folder });
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  execFileSync(process.execPath, [TSC, '-p', 'tsconfig.build.json', '--noCheck'], { cwd: folder });
  return folder;
}
