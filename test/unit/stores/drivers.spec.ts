import { execFileSync } from 'node:child_process';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { loadDriver } from '../../../lib/connect/drivers.js';

// A monorepo, whose root has no packages. Its service has this package, and stand-ins for drivers.
const root = realpathSync(mkdtempSync(join(tmpdir(), 'snowflake-mono repo-')));
const packages = join(root, 'service', 'node_modules');
const installed = join(packages, 'nestjs-snowflake-id');

function install(folder: string, name: string) {
  mkdirSync(join(folder, name), { recursive: true });
  const fail = `function () { throw new Error('${name} was used'); }`;
  writeFileSync(
    join(folder, name, 'index.js'),
    `(module.exports = ${fail}).createClient = ${fail}`,
  );
}

beforeAll(() => {
  for (const part of ['dist', 'package.json']) {
    cpSync(part, join(installed, part), { recursive: true });
  }
  install(packages, 'ioredis');
  install(join(root, 'other', 'node_modules'), 'redis');
});
afterAll(() => rmSync(root, { recursive: true }));

describe.each(['esm', 'cjs'])('the %s build', (build) => {
  function startIn(cwd: string, storeUrl: string) {
    const script = `require(${JSON.stringify(join(installed, 'dist', build, 'core.js'))})
      .createGenerator({ storeUrl: '${storeUrl}' }).catch((error) => console.log(error.message))`;
    return execFileSync(process.execPath, ['--eval', script], { cwd, env: {} }).toString();
  }

  it('starts on a directory without the code for connecting', () => {
    const file = join(
      installed,
      'dist',
      build,
      build === 'esm' ? 'chunks' : 'connect',
      'open-server.js',
    );
    renameSync(file, `${file}.away`);
    try {
      const script = `require(${JSON.stringify(join(installed, 'dist', build, 'core.js'))})
        .createGenerator({ storeUrl: 'file:nodes', onEvent() {} }).then((ids) => console.log(ids.status().lease.state))`;
      const options = { cwd: root, env: {}, encoding: 'utf8' } as const;
      expect(execFileSync(process.execPath, ['--eval', script], options)).toBe('held\n');
    } finally {
      renameSync(`${file}.away`, file);
    }
  });

  it('finds a driver that is installed beside it', () => {
    expect(startIn(root, 'redis://cache')).toContain('ioredis was used');
  });

  it("prefers any driver of the working directory's", () => {
    expect(startIn(join(root, 'other'), 'redis://cache')).toMatch(/\bredis was used/);
  });

  it.each([
    ['postgres', 'pg'],
    ['mysql', 'mysql2'],
    ['mongodb', 'mongodb'],
  ])('names the command that installs the driver for %s', (scheme, driver) => {
    expect(startIn(root, `${scheme}://db/app`)).toMatch(new RegExp(`npm install ${driver}\n$`));
  });
});

it('finds a driver from its own location under a test runner', () => {
  expect(loadDriver(['pg'], [root]).loaded).toHaveProperty('Client');
});
