import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { describe, expect, it } from '@jest/globals';
import { layouts } from 'nestjs-snowflake-id/core';
import { addressOf, startChild } from '../../support/child.js';
import { useCleanup } from '../../support/cleanup.js';
import { BIN, linesIn, objectsIn, output, scratchShell } from '../../unit/cli/command-line.js';

const { folder } = scratchShell();
const later = useCleanup();
const newFolder = () => mkdtempSync(join(folder, 's'));

const serve = (args: string, cwd = folder) =>
  later(
    startChild(process.execPath, [BIN, 'serve', ...args.split(' ')], { cwd, env: {} }),
    (child) => child.stop(),
  );

async function idFrom(address: string): Promise<string> {
  const options = { method: 'POST', agent: false };
  const sent = address.startsWith('http')
    ? request(`${address}/ids`, options)
    : request({ ...options, socketPath: address, path: '/ids' });
  const [response] = await once(sent.end(), 'response');
  return ((await json(response)) as { ids: string[] }).ids[0];
}

const heldNodes = async (store: string) =>
  objectsIn(await output(['nodes', '--json', '--store', store])).map(({ node }) => node);

describe('serve', () => {
  it.each(['SIGTERM', 'SIGINT'] as const)(
    'leases a node, and releases it on %s',
    async (signal) => {
      const store = newFolder();
      const child = serve(`--port 0 --store ${store}`);
      const address = await addressOf(child);
      expect(address).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
      expect(await heldNodes(store)).toEqual([layouts.twitter.decode(await idFrom(address)).node]);

      expect(await child.stop(signal)).toBe(0);
      expect(await heldNodes(store)).toEqual([]);
    },
  );

  it('ends on SIGTERM while it waits for its store', async () => {
    const silent = later(createServer().listen(0, '127.0.0.1'), (server) => server.close());
    await once(silent, 'listening');
    const { port } = silent.address() as AddressInfo;
    const child = serve(`--port 0 --store postgres://app@127.0.0.1:${port}/app`);
    (await once(silent, 'connection'))[0].on('error', () => {}).resume();
    expect([await child.stop('SIGTERM'), child.printed.stdout]).toEqual([0, '']);
  });

  it('gives its node back if the port is taken', async () => {
    const { port } = new URL(await addressOf(serve('--port 0 --node 1')));
    const store = newFolder();
    const second = serve(`--port ${port} --store ${store}`);
    expect(await second.status).toBe(1);
    expect(second.printed.stderr).toMatch(/EADDRINUSE.*--port/);
    expect(await heldNodes(store)).toEqual([]);
  });

  it('takes over the socket of a killed process, but not that of a live one', async () => {
    const first = serve('--socket ids.sock --node 1');
    const path = await addressOf(first);
    expect(await serve('--socket ids.sock --node 2').status).toBe(1);
    expect(layouts.twitter.decode(await idFrom(path)).node).toBe(1);

    await first.stop('SIGKILL');
    const third = serve('--socket ids.sock --node 3');
    expect(layouts.twitter.decode(await idFrom(await addressOf(third))).node).toBe(3);
    await third.stop('SIGTERM');
    expect(existsSync(path)).toBe(false);
  });

  it('never removes a file that is no socket', async () => {
    writeFileSync(join(folder, 'notes.txt'), 'mine');
    expect(await serve('--socket notes.txt --node 1').status).toBe(1);
    expect(readFileSync(join(folder, 'notes.txt'), 'utf8')).toBe('mine');
  });

  it('runs the examples in its help', async () => {
    const cwd = newFolder();
    writeFileSync(join(cwd, '.env.production'), 'SNOWFLAKE_STORE_URL=file:database');
    const examples = linesIn((await output('serve --help')).split('Examples:')[1]);
    expect(examples).not.toEqual([]);
    for (const example of examples) {
      const args = example.split(' serve ')[1].replace('"$DATABASE_URL"', './database');
      const child = serve(args.includes('--socket') ? args : `${args} --port 0`, cwd);
      expect(await idFrom(await addressOf(child))).toMatch(/^\d{19}$/);
    }
  });
});
