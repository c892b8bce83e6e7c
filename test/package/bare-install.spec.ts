import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterEach, beforeEach, expect, it, jest } from '@jest/globals';
import { Consumer, INSTALL_LIMIT_MS } from '../support/consumer.js';
import { manifest, optionalPeers, requiredPeers } from '../support/manifest.js';

jest.setTimeout(INSTALL_LIMIT_MS);

let app: Consumer;
beforeEach(() => {
  app = new Consumer();
  writeFileSync(join(app.folder, 'package.json'), '{}');
});
afterEach(() => app.remove());

const evaluate = (script: string) => app.run('node', ['--input-type=module', '--eval', script]);

/** The peers that the package could load, be it from a folder above the application. */
async function reachablePeers(): Promise<string[]> {
  const found = await evaluate(`
    const isPresent = (name) => { try { return import.meta.resolve(name); } catch {} };
    console.log(JSON.stringify(${JSON.stringify([...requiredPeers, ...optionalPeers])}.filter(isPresent)));`);
  return JSON.parse(found);
}

async function expectCoreAndBinToWork(): Promise<void> {
  const id = await evaluate(`
    import { createGenerator } from 'nestjs-snowflake-id/core';
    process.stdout.write((await createGenerator({ node: 7 })).nextId());`);
  const bin = (...args: string[]) => app.run(`node_modules/.bin/${manifest.name}`, args);
  expect(JSON.parse(await bin('decode', id, '--json'))).toMatchObject({ id, node: 7 });
  const decode = (input: string) =>
    app.run('sh', [
      '-c',
      `echo '${input}' | node_modules/.bin/${manifest.name} decode --json 2>&1`,
    ]);
  for (const input of [id, `["${id}"]`, `[{"ID": ${id}, "Contents": "hi"}]`]) {
    expect(await decode(input)).toContain(`{"id":"${id}"`);
  }
  const rounded = '[1541815603606036500, 1190000000123456800, 1190000000123457000]';
  expect(await decode(rounded)).toContain('If JavaScript or jq rounded them');
  expect(await bin('--version')).toContain(manifest.version);
}

it('runs /core and the command line with no peer at all', async () => {
  await app.install('--legacy-peer-deps');

  expect(await reachablePeers()).toEqual([]);
  await expectCoreAndBinToWork();
  const shipped = readdirSync(join(app.folder, 'node_modules', manifest.name));
  expect(shipped.sort()).toEqual([
    'CHANGELOG.md',
    'LICENSE',
    'README.md',
    'SECURITY.md',
    'dist',
    'docs',
    'package.json',
  ]);
});

it('runs the root and /testing with only the peers that npm installs by itself', async () => {
  await app.install();

  expect(await reachablePeers()).toEqual(requiredPeers);
  const node = await evaluate(`
    import { NestFactory } from '@nestjs/core';
    import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
    import 'nestjs-snowflake-id/testing';
    const root = SnowflakeModule.forRoot({ node: 7 });
    const app = await NestFactory.createApplicationContext(root, { logger: ['error'] });
    const snowflake = app.get(SnowflakeService);
    console.log(snowflake.decode(snowflake.nextId()).node);`);
  expect(node).toBe('7\n');
});

it('builds itself when its last commit is installed from a git URL', async () => {
  await app.run('npm', ['install', '--legacy-peer-deps', `git+${pathToFileURL('.').href}`]);

  await expectCoreAndBinToWork();
});
