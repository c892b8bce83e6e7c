import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, expect, it } from '@jest/globals';
import { cli, output } from '../../unit/cli/command-line.js';
import { startFrom } from '../../unit/cli/diagnose.js';
import { usePostgres } from './databases.js';

const db = usePostgres();
const running: Awaited<ReturnType<typeof startFrom>>[] = [];
const closeAll = () => Promise.all(running.splice(0).map((ids) => ids.close()));
afterEach(closeAll);

/** Two nodes, and ticks so long that issuers meet in them on any machine. No renewal falls in a test. */
const settings = () => ({
  SNOWFLAKE_STORE_URL: db.url,
  SNOWFLAKE_LAYOUT: 'timestamp:36,node:1,sequence:12',
  SNOWFLAKE_EPOCH: '2024-01-01',
  SNOWFLAKE_TICK_MS: '250',
  SNOWFLAKE_LEASE_MS: '1200000',
});

/** Starts services on the default range until no node is free. */
async function startEveryService() {
  for (;;) {
    try {
      running.push(await startFrom(settings()));
    } catch (error) {
      expect(String(error)).toMatch(/No node is free/);
      return;
    }
  }
}

async function countDuplicates(...others: (() => Promise<string>)[]) {
  const issuers = [...running.map((ids) => () => ids.nextIdAsync()), ...others];
  const all: string[] = [];
  for (let round = 0; round < 50; round++, await sleep(10)) {
    for (const next of issuers) all.push(await next());
  }
  return all.length - new Set(all).size;
}

describe('the SQL generator beside services on the default range', () => {
  const fromSql = async () => (await db.column('SELECT snowflake_next_id()'))[0];

  const GENERATOR = 'sql generator --node 1';

  it('repeats their IDs, if it was written without a look at their store', async () => {
    await db.psql(await output(GENERATOR, { env: { ...settings(), SNOWFLAKE_STORE_URL: '' } }));
    await startEveryService();
    expect(await countDuplicates(fromSql)).toBeGreaterThan(0);
  });

  it('is refused, and repeats none after the command that it advises', async () => {
    const { status, stdout, stderr } = await cli(GENERATOR, { env: settings() });
    expect([status, stdout]).toEqual([1, '']);
    await output(/npx nestjs-snowflake-id (.*)/.exec(stderr)![1], { env: settings() });
    await db.psql(await output(GENERATOR, { env: settings() }));
    await startEveryService();
    expect(running.map((ids) => ids.status().node)).toEqual([0]);
    expect(await countDuplicates(fromSql)).toBe(0);
  });
});

describe('services that start after a backup was restored', () => {
  async function restoreUnderRunningServices() {
    await (await startFrom(settings())).close();
    const backup = execFileSync('pg_dump', ['--data-only', db.url], { encoding: 'utf8' });
    await startEveryService();
    await db.psql(`DELETE FROM snowflake_nodes;\n${backup}`);
  }

  it('repeat the IDs of those that still run, if the table stays the same', async () => {
    await restoreUnderRunningServices();
    await startEveryService();
    expect(await countDuplicates()).toBeGreaterThan(0);
  });

  it('repeat none after "fence"', async () => {
    await restoreUnderRunningServices();
    await output('fence', { env: settings() });
    await startEveryService();
    expect(running).toHaveLength(4);
    expect(await countDuplicates()).toBe(0);
  });
});

describe('nodes exclude', () => {
  it('says what it did before the store went silent', async () => {
    const env = { SNOWFLAKE_STORE_URL: db.url };
    await output('nodes exclude 9 --for java', { env });
    const blocker = await db.connect();
    await blocker.query("BEGIN; INSERT INTO snowflake_nodes VALUES ('nodes:0:default', '2', '')");
    expect(await cli('nodes exclude 0-3 --for java', { env })).toEqual({
      status: 1,
      stdout: expect.stringMatching(
        /table public.snowflake_nodes.*Node 0 is now.*Node 1 is now [^\n]*\n$/s,
      ),
      stderr: expect.stringMatching(/Stopped at node 2\. .* may or may not have been changed/),
    });
  });

  it('waits for a fence after a restart that no service has seen yet', async () => {
    const env = { SNOWFLAKE_STORE_URL: db.url, SNOWFLAKE_LEASE_MS: '1200' };
    await (await startFrom(env)).close();
    await db.server.restart();
    expect(await cli('nodes exclude 7 --for java', { env })).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('Waiting for a fence to end'),
    });
  });
});
