import { mkdtempSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { createGenerator, defineLayout, fileStore } from 'nestjs-snowflake-id/core';
import { readFence } from '../../../lib/lease/record.js';
import { cli, objectsIn, scratchShell, usageError } from './command-line.js';
import { COUNTER } from './layout-cases.js';

const { folder } = scratchShell();
const NODES = 'nodes:0:default';
const WRITERS = ['nodes exclude 7 --for java', 'nodes include 7', 'fence'];

function newStore() {
  const path = mkdtempSync(join(folder, 'store-'));
  const store = fileStore(path);
  const records = async (scope: string) => (await store.read(scope)).values;
  return {
    path,
    store,
    records,
    fence: async () => readFence((await records('pins:default'))['fence:0'])!,
    run: (args: string, env = {}) =>
      cli(args, { env: { SNOWFLAKE_STORE_URL: `file:${path}`, ...env } }),
  };
}

describe('nodes exclude', () => {
  it('prints where it writes, and then the earlier ceiling of each node', async () => {
    const { store, run } = newStore();
    await store.compareAndSet(NODES, '8', null, `v1 ${Date.parse('2025-03-01')} ab web:1`);
    const { status, stdout } = await run('nodes exclude 7-8 --for java');
    expect(status).toBe(0);
    expect(stdout.split('\n')).toEqual([
      expect.stringMatching(/^store +file/),
      'namespace  "default"',
      'layout     "twitter", epoch 2010-11-04T01:42:54.657Z',
      '',
      'Node 7 is now excluded for java. The store has no record of earlier use.',
      'Node 8 is now excluded for java. It may have earlier IDs, dated up to 2025-03-01T00:00:00.000Z.',
      '',
    ]);
    await expect(createGenerator({ store, node: 7 })).rejects.toThrow('excluded for "java"');
  });

  it('excludes what it can, names the holders of the rest, and can be run again', async () => {
    const { store, run, records } = newStore();
    const ids = await createGenerator({ store, node: 1 });
    expect(await run('nodes exclude 0-2 --for java')).toEqual({
      status: 1,
      stdout: expect.stringMatching(/Node 0 is now .*\nNode 2 is now /),
      stderr: expect.stringMatching(`^Node 1 was not excluded. .*:${process.pid} until`),
    });
    await ids.close();
    const { 1: released } = await records(NODES);
    await store.compareAndSet(NODES, '1', released, `v1 ${Date.now() - 20_000} 0 web:1`);
    expect((await run('nodes exclude 0-2 --for java')).status).toBe(0);
    expect(await run('nodes exclude 2 --for go')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('already excluded for java'),
    });
  });

  it('raises the fence in an empty store if it is strict, and shows the time left', async () => {
    const { run, fence } = newStore();
    const env = { SNOWFLAKE_FENCE: 'Strict', SNOWFLAKE_LEASE_MS: '1200' };
    expect(await run('nodes exclude 7 --for java', env)).toEqual({
      status: 0,
      stdout: expect.stringContaining('Node 7 is now excluded'),
      stderr: expect.stringMatching(/Waiting for a fence to end.* Time left: \d second/),
    });
    expect((await fence()).until).toBeLessThan(Date.now());
  });

  it('says what it did before a record stopped it', async () => {
    const { store, run, records } = newStore();
    await store.compareAndSet(NODES, '1', null, 'rubbish');
    expect(await run('nodes exclude 0-2 --for java')).toEqual({
      status: 1,
      stdout: expect.stringMatching(/Node 0 is now excluded.*\n$/),
      stderr: expect.stringMatching(/Stopped at node 1\. .* is damaged/),
    });
    expect(Object.keys(await records(NODES))).toEqual(['0', '1']);
  });

  it.each([
    ['--for java', 'RANGE is missing'],
    ['7', '--for is missing'],
    ['7 --for büro', 'printable ASCII'],
    [`7 --for ${'a'.repeat(65)}`, '1 to 64'],
    ['15-0 --for java', 'the lowest and the highest'],
    ['1,2 --for java', 'RANGE is "1,2"'],
    ['-1 --for java', 'RANGE is "-1"'],
    ['datacenter=1 --for java', 'whole nodes'],
    ['1020-1024 --for java', 'only the nodes 0 to 1023'],
    ['0-65535 --for java --layout sonyflake', 'at most 1024'],
  ])('writes nothing for %s', async (args, cause) => {
    const { run, path } = newStore();
    expect(await run(`nodes exclude ${args}`)).toEqual(usageError(cause));
    expect(readdirSync(path)).toEqual([]);
  });
});

describe('nodes include', () => {
  it('frees an exclusion one lease later, and touches no other node', async () => {
    const { store, run, records } = newStore();
    const lease = `v1 ${Date.now() + 9e6} ab web:1`;
    await store.compareAndSet(NODES, '8', null, lease);
    await run('nodes exclude 7 --for java');
    const before = Date.now();
    const { status, stdout } = await run('nodes include 7-9', { SNOWFLAKE_LEASE_MS: '600000' });
    expect(status).toBe(0);
    expect(stdout).toMatch(
      /Node 7 is no longer excluded for java.*\nNode 8 was not.*\nNode 9 was not/,
    );
    const { 7: included, ...others } = await records(NODES);
    expect(others).toEqual({ 8: lease });
    expect(Number(included.split(' ')[1]) - 600_000).toBeGreaterThanOrEqual(before);
    expect(Number(included.split(' ')[1]) - 600_000).toBeLessThanOrEqual(Date.now());
  });
});

describe('fence', () => {
  it('covers the lease of the settings, even if they turn the fence off', async () => {
    const { run, fence } = newStore();
    const before = Date.now();
    const env = {
      SNOWFLAKE_LEASE_MS: '600000',
      SNOWFLAKE_FENCE: 'off',
      SNOWFLAKE_MAX_DRIFT_MS: '0',
    };
    const { status, stdout } = await run('fence', env);
    expect(status).toBe(0);
    const { until } = await fence();
    expect(until).toBeGreaterThanOrEqual(before + 900_000);
    expect(stdout).toContain(new Date(until).toISOString());
    expect(stdout).toMatch(/600000 ms.*fence off.*20 minutes.*already stood.*start script/s);

    // The record remembers the longer lease, and the second run adds half of that.
    expect((await run('fence')).stdout).toContain('600000 ms');
    expect((await fence()).until).toBe(until + 300_000);
  });

  it('needs --force for a lease of over ten minutes', async () => {
    const { run, path, fence } = newStore();
    const env = { SNOWFLAKE_LEASE_MS: '60000000' };
    expect(await run('fence', env)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/1500 minutes ahead.*fence --force/),
    });
    expect(readdirSync(path)).toEqual([]);
    expect((await run('fence --force', env)).status).toBe(0);
    expect((await fence()).leaseMs).toBe(60_000_000);
  });

  it('needs no value for a wide layout without a timestamp', async () => {
    const { run, store } = newStore();
    expect((await run(`fence ${COUNTER.flags}`)).status).toBe(0);
    const ids = await createGenerator({ store, layout: COUNTER.layout, onEvent: () => {} });
    expect(COUNTER.layout.decode(ids.nextId()).sequence).toBeGreaterThan(2 ** 48);
    await ids.close();
  });

  const NARROW = '--layout sequence:40';

  it('makes a narrow one count on above a value', async () => {
    const { run, store } = newStore();
    expect((await run(`fence --above 5000 ${NARROW}`)).stdout).toContain('above 5000');
    const layout = defineLayout({ fields: [{ name: 'sequence', bits: 40 }] });
    const ids = await createGenerator({ store, layout, onEvent: () => {} });
    expect(ids.nextId()).toBe('5001');
    await ids.close();
  });

  it.each([
    [NARROW, '--above is missing'],
    [`${COUNTER.flags} --above 1e3`, '--above is "1e3"'],
    [`${COUNTER.flags} --above ${2 ** 50}`, `from 0 to ${2 ** 50 - 1}`],
    ['--above 5', 'leave --above out'],
  ])('writes nothing for %s', async (args, cause) => {
    const { run, path } = newStore();
    expect(await run(`fence ${args}`)).toEqual(usageError(cause));
    expect(readdirSync(path)).toEqual([]);
  });
});

describe.each(WRITERS)('%s', (command) => {
  it('writes no pin, and only "fence" writes the fence', async () => {
    const { run, records } = newStore();
    expect(await run(command)).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('no record of a service'),
    });
    expect(Object.keys(await records('pins:default'))).toEqual(
      command === 'fence' ? ['fence:0'] : [],
    );
  });

  it('writes nothing if the namespace has another epoch', async () => {
    const { store, run, records } = newStore();
    await (await createGenerator({ store, node: 1, epoch: '2024-01-01' })).close();
    const before = [await records(NODES), await records('pins:default')];
    expect(await run(command)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^Nothing was written.* the epoch 2024-01-01/),
    });
    expect([await records(NODES), await records('pins:default')]).toEqual(before);
    expect(await run(`${command} --epoch 2024-01-01`)).toMatchObject({ status: 0, stderr: '' });
  });

  it('refuses a narrow layout without a timestamp', async () => {
    expect(await newStore().run(`${command} --layout node:8,sequence:40`)).toEqual(
      usageError(command === 'fence' ? 'has no timestamp' : 'needs a timestamp'),
    );
  });
});

describe('nodes', () => {
  it('shows exclusions, the pinned epoch and a fence, and a released node as free', async () => {
    const { store, run } = newStore();
    await run('nodes exclude 7 --for java');
    await run('fence');
    const ids = await createGenerator({ store, node: 1, onEvent: () => {} });
    ids.nextId();
    await ids.close();
    const { stdout } = await run('nodes');
    expect(stdout).toMatch(/^node .*\n7 +0 +7 +excluded +java\n\n0 nodes .*, and 1 is excluded/);
    expect(stdout).toMatch(
      /pinned to the epoch 2010-11-04.*\nA fence stands until .* \(in 1 minute/,
    );
    const [released, excluded] = objectsIn((await run('nodes --all --json')).stdout);
    expect(released.ceiling).toBeGreaterThan(Date.now());
    expect(released).toMatchObject({ node: 1, held: false });
    expect(excluded).toMatchObject({ node: 7, held: true, holder: 'java', excluded: true });
  });
});
