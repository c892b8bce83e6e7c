import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { layouts } from 'nestjs-snowflake-id/core';
import { cli, linesIn, output, scratchShell, usageError } from './command-line.js';
import { startFrom } from './diagnose.js';

const { folder } = scratchShell();
const newStore = () => ({ SNOWFLAKE_STORE_URL: `file:${mkdtempSync(join(folder, 'store-'))}` });
const failure = (cause: RegExp) => ({
  status: 1,
  stdout: '',
  stderr: expect.stringMatching(cause),
});

afterEach(() => void jest.restoreAllMocks());

describe('generate, with a store', () => {
  it('leases a node, so that runs at the same time repeat no ID', async () => {
    const env = { ...newStore(), SNOWFLAKE_LEASE_RANGE: '16-17' };
    const runs = await Promise.all([1, 2].map(() => output('generate --count 30000', { env })));
    const ids = runs.flatMap(linesIn);
    expect(new Set(ids).size).toBe(60_000);
    expect([16, 17]).toContain(layouts.twitter.decode(ids[0]).node);
    expect(await output('nodes --json', { env })).toBe('');
  });

  it('refuses a node that a service holds', async () => {
    const env = { ...newStore(), SNOWFLAKE_LEASE_MS: '6000' };
    const service = await startFrom({ ...env, SNOWFLAKE_NODE: '1023' });
    expect(await cli('generate --node 1023', { env })).toEqual(failure(/Node 1023 is in use/));
    await service.close();
    expect(linesIn(await output('generate --node 1023', { env }))).toHaveLength(1);
  });

  it('goes on counting, for a layout without a timestamp', async () => {
    const env = { ...newStore(), SNOWFLAKE_LAYOUT: 'sequence:40' };
    const first = await output('generate', { env });
    expect(Number(await output('generate', { env }))).toBeGreaterThan(Number(first));
  });
});

describe('sql generator, with a store', () => {
  it('needs an excluded node', async () => {
    const env = newStore();
    const service = await startFrom({ ...env, SNOWFLAKE_NODE: '7' });
    expect(await cli('sql generator --node 7', { env })).toEqual(failure(/Node 7 .* is held by/));
    expect(await cli('sql generator --node 8', { env })).toEqual(failure(/nodes exclude 8 --for/));
    await output('nodes exclude 8 --for sql', { env });
    expect(await output('sql generator --node 8', { env })).toContain('snowflake_next_id');
    expect(await cli('sql generator --node 8 --epoch 2026-01-01', { env })).toEqual(
      failure(/another layout/),
    );
    await service.close();
  });
});

describe.each(['generate --node 5', 'sql generator --node 5', 'fence'])('%s', (command) => {
  it('does not go on without the settings that only .env has', async () => {
    const home = mkdtempSync(join(folder, 'project-'));
    writeFileSync(join(home, '.env'), 'SNOWFLAKE_EPOCH=2026-01-01');
    jest.spyOn(process, 'cwd').mockReturnValue(home);
    const env = () => (command === 'fence' ? newStore() : {});
    expect(await cli(command, { env: env() })).toEqual(usageError('add --dotenv .env'));
    await output(`${command} --dotenv ${join(home, '.env')}`, { env: env() });
    await output(`${command} --epoch=`, { env: env() });
  });
});
