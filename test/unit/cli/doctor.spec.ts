import { tmpdir } from 'node:os';
import { existsSync, mkdtempSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { fileStore } from 'nestjs-snowflake-id/core';
import { SETTINGS } from '../../../lib/options/option-table.js';
import { freePort } from '../../support/servers.js';
import { cli, scratchShell } from './command-line.js';
import { diagnose, findings, flagged, startFrom } from './diagnose.js';

const { folder } = scratchShell();
const NODES = 'nodes:0:default';

function newStore() {
  const path = mkdtempSync(join(folder, 'store-'));
  return { path, store: fileStore(path), env: { SNOWFLAKE_STORE_URL: `file:${path}` } };
}

describe('doctor', () => {
  it('leaves a missing folder missing', async () => {
    const path = join(folder, 'not', 'yet');
    const { status, stdout } = await cli('doctor', {
      env: { SNOWFLAKE_STORE_URL: `file:${path}` },
    });
    expect(status).toBe(0);
    expect(stdout).toMatch(/^ok +start-up +would succeed\n\n.*cannot see options .* in code/m);
    expect(existsSync(join(folder, 'not'))).toBe(false);
  });

  it('changes no record of a store in use, and counts the nodes in its range', async () => {
    const { path, env } = newStore();
    await cli('nodes exclude 0-11 --for java', { env });
    const running = await Promise.all(
      ['12', '500'].map((SNOWFLAKE_NODE) =>
        startFrom({ ...env, SNOWFLAKE_NODE, SNOWFLAKE_LEASE_MS: '6000000' }),
      ),
    );
    const before = readdirSync(path, { recursive: true });
    const found = await findings(
      { SNOWFLAKE_LEASE_RANGE: '10-19', SNOWFLAKE_FENCE: 'strict' },
      '--store',
      path,
    );
    expect(found.nodes.summary).toMatch(/^7 free, 1 held, 2 excluded, of the 10 /);
    expect(found.exit).toBe(0);
    expect(readdirSync(path, { recursive: true })).toEqual(before);
    await Promise.all(running.map((ids) => ids.close()));
  });

  it('warns of a layout that ends soon', async () => {
    const found = await diagnose('starts', {
      ...newStore().env,
      SNOWFLAKE_LAYOUT: 'timestamp:32,node:10,sequence:12',
      SNOWFLAKE_EPOCH: new Date(Date.now() - 86_400_000).toISOString(),
    });
    expect(found.lifetime).toMatchObject(flagged('warning', /only until/));
  });

  it.each<[Record<string, string>, RegExp]>([
    [{ SNOWFLAKE_NODE: '1', SNOWFLAKE_EPOC: '2026-01-01' }, /rename it to SNOWFLAKE_EPOCH/],
    [{ SNOWFLAKE_NODE: '1', NODE_ENV: 'production' }, /no store is set/],
    [{ SNOWFLAKE_STORE_URL: 'file:.snowflake', DYNO: 'web.1' }, /disk of its own/],
  ])('finds the problem in %j', async (env, advice) => {
    expect(await findings(env)).toMatchObject({ exit: 1, settings: flagged('problem', advice) });
  });

  it('says whether the process is deployed, and what would stop it once it is', async () => {
    const none = { SNOWFLAKE_NODE: '1', SNOWFLAKE_STORE_URL: 'none' };
    expect((await findings({ ...none, K_SERVICE: 'a' })).deployed.summary).toMatch(
      /^yes.*K_SERVICE/,
    );
    expect((await findings(none)).deployed).toMatchObject({ status: 'ok', summary: 'no' });
    const isInTemp = process.cwd().startsWith(`${tmpdir()}/`);
    expect(await findings({ SNOWFLAKE_STORE_URL: 'file:.snowflake' })).toMatchObject({
      exit: 0,
      deployed: flagged('warning', isInTemp ? /temporary folder/ : /relative path/),
    });
  });

  it('finds a password that a # cuts short in the file', async () => {
    const path = join(folder, 'cut.env');
    writeFileSync(path, 'SNOWFLAKE_STORE_URL=postgres://127.0.0.1:1#kq@127.0.0.1:1/x\n');
    expect((await findings({}, '--dotenv', path)).settings).toMatchObject(
      flagged('problem', /%23/),
    );
  });

  it('does not wait for a standing fence to end', async () => {
    const { env } = newStore();
    await cli('fence --force', { env: { ...env, SNOWFLAKE_LEASE_MS: '6000000' } });
    const found = await findings({ ...env, SNOWFLAKE_FENCE: 'on', SNOWFLAKE_MAX_DRIFT_MS: '0' });
    expect(found).toMatchObject({ exit: 0, fence: flagged('warning', /timestamps ahead/) });
  });

  it.each([...SETTINGS.keys(), 'SNOWFLAKE_STORE'])('shows no password from %s', async (name) => {
    const url = `postgres://app:hunter2@127.0.0.1:${await freePort()}/db`;
    const { stdout, stderr } = await cli('doctor', { env: { ...newStore().env, [name]: url } });
    expect(stdout).toContain(name);
    expect(stdout + stderr).not.toContain('hunter2');
  });
});

describe('doctor agrees with start-up', () => {
  it('without a store', async () => {
    expect((await diagnose('fails', {})).settings).toMatchObject(
      flagged('problem', /No node is set/),
    );
    expect((await diagnose('starts', { SNOWFLAKE_NODE: '1' })).store).toMatchObject(
      flagged('warning', /SNOWFLAKE_STORE_URL/),
    );
  });

  it('on a wrong address, also beside a fixed node', async () => {
    const env = { SNOWFLAKE_STORE_URL: '${DATABASE_URL}' };
    for (const settings of [env, { ...env, SNOWFLAKE_NODE: '1' }]) {
      expect(JSON.stringify(await diagnose('fails', settings))).toContain('DATABASE_URL');
    }
  });

  it('on a store that is away', async () => {
    const found = await diagnose('fails', {
      SNOWFLAKE_STORE_URL: `redis://127.0.0.1:${await freePort()}`,
    });
    expect(found.store).toMatchObject(flagged('problem', /keep trying for 30 seconds/));
  });

  it('on a layout that has ended', async () => {
    const env = {
      SNOWFLAKE_LAYOUT: 'timestamp:20,node:2,sequence:4',
      SNOWFLAKE_EPOCH: '2020-01-01',
    };
    expect((await diagnose('fails', { ...env, SNOWFLAKE_NODE: '1' })).lifetime.status).toBe(
      'problem',
    );
  });

  it('on a wrong epoch', async () => {
    const { env } = newStore();
    await diagnose('starts', { ...env, SNOWFLAKE_EPOCH: '2024-01-01' });
    expect((await diagnose('fails', env)).layout).toMatchObject(
      flagged('problem', /SNOWFLAKE_EPOCH.* 2024-01-01/),
    );
  });

  it('when no node is free', async () => {
    const env = { ...newStore().env, SNOWFLAKE_LEASE_RANGE: '5-5' };
    const ids = await startFrom(env);
    expect((await diagnose('fails', env))['start-up']).toMatchObject(
      flagged('problem', /No node is free/),
    );
    await ids.close();
    await diagnose('starts', env);
  });

  it('on a fixed node that is excluded', async () => {
    const { env } = newStore();
    await cli('nodes exclude 7 --for java', { env });
    const found = await diagnose('fails', { ...env, SNOWFLAKE_NODE: '7' });
    expect(found['start-up']).toMatchObject(flagged('problem', /excluded for "java"/));
  });

  it('on a fixed node whose holder is alive, and one whose holder has crashed', async () => {
    const { env, store } = newStore();
    const alive = { ...env, SNOWFLAKE_NODE: '1', SNOWFLAKE_LEASE_MS: '6000' };
    const ids = await startFrom(alive);
    expect((await diagnose('fails', alive))['start-up']).toMatchObject(flagged('problem', /alive/));
    await ids.close();
    await store.compareAndSet(NODES, '2', null, `v1 ${Date.now() + 1000} ab gone:1`);
    await diagnose('starts', { ...env, SNOWFLAKE_NODE: '2' });
  });

  it('on a damaged record, which stops only a service that has no other node', async () => {
    const { env, store } = newStore();
    await store.compareAndSet(NODES, '3', null, 'rubbish');
    expect((await diagnose('starts', env)).nodes).toMatchObject(flagged('warning', /is damaged/));
    await diagnose('fails', { ...env, SNOWFLAKE_LEASE_RANGE: '3-3' });
    await store.compareAndSet('pins:default', 'fence:0', null, 'rubbish');
    await diagnose('fails', { ...env, SNOWFLAKE_NODE: '4' });
    await diagnose('starts', { ...env, SNOWFLAKE_NODE: '4', SNOWFLAKE_FENCE: 'off' });
  });

  it('on a counter, until it is used up', async () => {
    const { env, store } = newStore();
    const counter = { ...env, SNOWFLAKE_LAYOUT: 'node:2,sequence:16' };
    await diagnose('starts', counter);
    await store.compareAndSet(NODES, '1', null, 'v1 65535 ab web:1');
    const found = await diagnose('fails', { ...counter, SNOWFLAKE_NODE: '1' });
    expect(found['start-up']).toMatchObject(flagged('problem', /sequence values left/));
  });
});
