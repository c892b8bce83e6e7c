import { mkdirSync, readdirSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, it } from '@jest/globals';
import { createGenerator, fileStore } from 'nestjs-snowflake-id/core';
import { freePort } from '../../support/servers.js';
import { cli, objectsIn, output, scratchShell, usageError } from './command-line.js';
import { COUNTER } from './layout-cases.js';

const { folder } = scratchShell();
const HOLDER = `${hostname()}:${process.pid}`;
const SECRET = 'hunter2';

function newStore(name: string) {
  const path = join(folder, name);
  mkdirSync(path);
  return { path, store: fileStore(path) };
}

describe('nodes', () => {
  it('lists the held nodes of a namespace, and with --all those that were let go', async () => {
    const { path, store } = newStore('some held');
    const start = (node: number, namespace = 'orders') =>
      createGenerator({ store, node, lease: { namespace } });
    const running = [await start(100), await start(33), await start(5, 'default')];
    await (await start(7)).close();
    const args = ['nodes', '--store', pathToFileURL(path).href];
    const env = { SNOWFLAKE_NAMESPACE: 'orders' };

    const held = objectsIn(await output([...args, '--json'], { env }));
    expect(held).toMatchObject([
      { node: 33, fields: { datacenter: 1, worker: 1 }, holder: HOLDER, held: true },
      { node: 100 },
    ]);
    expect(Date.parse(held[0].until)).toBeGreaterThan(Date.now());
    expect(await output(args, { env })).toMatch(
      /\n33 +1 +1 +held .*\n100 .*\n\n2 nodes .*\nAdd --all for 1 /,
    );
    expect(await output([...args, '--all'], { env })).toMatch(/\n7 +0 +7 +free .* ago\)\n/);
    await Promise.all(running.map((ids) => ids.close()));
  });

  it('says that a store is empty, and leaves it so', async () => {
    const { path } = newStore('empty');
    expect(await output(['nodes', '--store', path])).toContain('No node has been reserved');
    expect(readdirSync(path)).toEqual([]);
  });

  it('reads SNOWFLAKE_STORE_URL, unless --store is given', async () => {
    const { path, store } = newStore('from the variable');
    await (await createGenerator({ store, node: 9 })).close();
    const env = { SNOWFLAKE_STORE_URL: `file:${path}` };
    expect(await output(['nodes', '--all'], { env })).toMatch(/\n9 /);
    expect(await output(['nodes', '--store', newStore('other').path], { env })).toContain(
      'No node',
    );
    expect(await cli('nodes', { env: { SNOWFLAKE_STORE_URL: 'redis://' } })).toEqual(
      usageError('SNOWFLAKE_STORE_URL has no host'),
    );
  });

  it("warns when the layout is not the application's", async () => {
    const { path, store } = newStore('discord');
    await (await createGenerator({ store, layout: 'discord' })).close();
    expect((await cli(['nodes', '--store', path])).stderr).toContain('uses another layout');
    expect((await cli(['nodes', '--store', path, '--layout', 'discord'])).stderr).toBe('');
  });

  it('shows how far a layout without a timestamp has counted', async () => {
    const { path, store } = newStore('counter');
    await (await createGenerator({ store, layout: COUNTER.layout, node: 2 })).close();
    const text = await output(['nodes', '--store', path, ...COUNTER.flags.split(' ')]);
    expect(text).toMatch(/^node +last holder +reserved up to\n2 +\S+ +[1-9]\d*\n/);
  });

  it('reports a damaged record, and lists the others', async () => {
    const { path, store } = newStore('damaged');
    await store.compareAndSet('nodes:0:default', '1', null, 'rubbish');
    await store.compareAndSet('nodes:0:default', '2', null, 'v1 9000000000000 ab web:1');
    expect(await cli(['nodes', '--store', path])).toEqual({
      status: 1,
      stdout: expect.stringContaining('web:1'),
      stderr: expect.stringContaining('"1" in scope "nodes:0:default" is damaged'),
    });
  });

  it('refuses a directory that does not exist', async () => {
    expect(await cli('nodes --store ./no-such')).toEqual(
      usageError('"./no-such", which is not a directory'),
    );
  });
});

describe('a password', () => {
  it.each([
    [1, `nodes --store postgres://app:${SECRET}@HOST/db`],
    [1, `nodes --store postgres://app@HOST/db?password=${SECRET}`],
    [1, `nodes --store mysql://app:${SECRET}@HOST/db`],
    [1, `nodes --store redis://:${SECRET}@HOST`],
    [2, `nodes --store postgres://app:${SECRET}/x@HOST/db`],
    [2, `nodes --store postgres://HOST#${SECRET}@HOST/db`],
    [2, `nodes --store postgres://HOST?${SECRET}@HOST/db`],
    [2, `nodes --store oracle://app:${SECRET}@HOST/db`],
    [2, `nodes --store app:${SECRET}@HOST/db`],
    [2, `nodes --store file://app:${SECRET}@HOST/db`],
    [2, `nodes --store password=${SECRET}`],
    [2, `nodes --store postgres://app:x ${SECRET}@HOST/db`],
    [2, `nodes --url=postgres://app:${SECRET}@HOST/db`],
    [2, `nodes --password ${SECRET}`],
    [2, `nodes -p${SECRET}`],
    [2, `nodes postgres://app:${SECRET}@HOST/db`],
    [2, `nodes --store . --layout redis://:${SECRET}@HOST`],
    [2, `postgres://app:${SECRET}@HOST/db`],
    [2, `decode redis://HOST?password=${SECRET}`],
    [2, `decode https://app:${SECRET}/x@HOST/1`],
    [2, `decode https://${SECRET}@HOST/1`],
    [1, `fence --store postgres://app:${SECRET}@HOST/db`],
    [1, `nodes exclude 1 --for java --store redis://:${SECRET}@HOST`],
    [2, `nodes exclude 1 --for redis://:${SECRET}@HOST --store .`],
    [2, `nodes --dotenv redis://:${SECRET}@HOST`],
    [1, 'decode'],
  ])('is not printed with exit status %d by: %s', async (status, args) => {
    const host = `127.0.0.1:${await freePort()}`;
    const input = `redis://:${SECRET}@${host}\n`;
    const result = await cli(args.replaceAll('HOST', host), { input });
    expect(result).toEqual({ status, stdout: '', stderr: expect.stringMatching(/\w/) });
    expect(result.stderr).not.toContain(SECRET);
  });
});
