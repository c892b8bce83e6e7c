import { describe, expect, it } from '@jest/globals';
import { compareIds, layouts } from 'nestjs-snowflake-id/core';
import { cli, ID, linesIn, output, usageError } from './command-line.js';
import { COUNTER, lastIdAt, TIMED } from './layout-cases.js';

describe.each(TIMED)('on $name', ({ flags, layout }) => {
  it('generate gives rising IDs of the node and the present time', async () => {
    const before = Date.now();
    const node = 5 % layout.maxNodes;
    const ids = linesIn(await output(`generate ${flags} --node ${node} --count 40`));
    expect([...new Set(ids)].sort(compareIds)).toEqual(ids);
    expect(ids.map((id) => layout.decode(id).node)).toEqual(Array(40).fill(node));
    expect(layout.decode(ids[0]).timestamp).toBeGreaterThan(before - layout.tickMs);
    expect(layout.decode(ids[39]).timestamp).toBeLessThanOrEqual(Date.now());
  });

  it("range gives the library's bounds", async () => {
    const bounds = layout.range('2026-01-01', '2026-02-01T00:00:00.001Z');
    const command = `range ${flags} 2026-01 2026-02-01T01:00:00.001+01:00`;
    expect(await output(command)).toBe(`id >= ${bounds.gte} AND id < ${bounds.lt}\n`);
    expect(JSON.parse(await output(`${command} --json`))).toEqual(bounds);
  });

  it("layout gives the library's facts", async () => {
    const last = new Date(layout.expiresAt.getTime() - 1);
    expect(JSON.parse(await output(`layout ${flags} --json`))).toEqual({
      ...JSON.parse(JSON.stringify(layout)),
      maxId: lastIdAt(layout, last.getTime()),
    });
    const text = await output(`layout ${flags}`);
    expect(text).toMatch(new RegExp(`nodes +${layout.maxNodes.toLocaleString('en-US')}\n`));
    expect(text).toContain(last.toISOString());
  });
});

describe('generate', () => {
  it('gives one ID by default, in the encoding asked for', async () => {
    const text = await output('generate --node datacenter=1,worker=2 --encoding base32');
    expect(layouts.twitter.decode(layouts.twitter.parse(text.trim(), 'base32')).node).toBe(34);
  });

  it("warns when its node may be the application's", async () => {
    const env = { SNOWFLAKE_NODE: '3' };
    expect((await cli('generate', { env })).stderr).toContain('Node 3 comes from SNOWFLAKE_NODE');
    expect((await cli('generate --node 4', { env })).stderr).toBe('');
  });

  it('fails on a layout that has run out', async () => {
    expect(await cli('generate --layout timestamp:20,sequence:4 --epoch 2020-01-01')).toMatchObject(
      {
        status: 1,
        stderr: expect.stringContaining('has timestamps only until'),
      },
    );
  });
});

describe('range', () => {
  it('says so when no ID is in it', async () => {
    expect((await cli('range 1999-01-01 2000-01-01')).stderr).toContain('No ID is in this range');
  });
});

describe('layout', () => {
  it('tries a bit budget from today if it has no epoch', async () => {
    const { stdout, stderr } = await cli('layout timestamp:41,machine:10,sequence:12 --json');
    expect(Date.now() - JSON.parse(stdout).epoch).toBeLessThan(2 * 86_400_000);
    expect(stderr).toContain('takes today');
  });

  it('counts IDs in all for a layout without a timestamp', async () => {
    expect(await output(`layout ${COUNTER.flags}`)).toContain('1,125,899,906,842,624 on each node');
  });
});

describe('settings', () => {
  const dateOf = async (flags: string, env: Record<string, string>) =>
    JSON.parse(await output(`decode --json 4194304${flags}`, { env })).date;

  it('come from the variables, and flags override them one by one', async () => {
    const env = { SNOWFLAKE_EPOCH: '2020-01-01', SNOWFLAKE_TICK_MS: '10' };
    expect(await dateOf('', { SNOWFLAKE_LAYOUT: 'discord' })).toBe('2015-01-01T00:00:00.001Z');
    expect(await dateOf('', env)).toBe('2020-01-01T00:00:00.010Z');
    expect(await dateOf(' --epoch 2021-01-01', env)).toBe('2021-01-01T00:00:00.010Z');
    expect(await dateOf(' --epoch= --tick-ms=', env)).toBe('2010-11-04T01:42:54.658Z');
  });

  it('are named as they were given', async () => {
    const env = { SNOWFLAKE_NODE: '2000' };
    expect(await cli('generate', { env })).toEqual(usageError('SNOWFLAKE_NODE is 2000'));
    expect(await cli('generate --node 3000', { env })).toEqual(usageError('--node is 3000'));
  });

  it('that a command does not use cannot stop it', async () => {
    const env = { SNOWFLAKE_NODE: 'web-7', SNOWFLAKE_LEASE_MS: 'soon' };
    expect(await output(`decode ${ID}`, { env })).toContain('2022-06-28');
  });
});

describe('a usage error', () => {
  const partitions = 'sql partitions --by month --from 2026-01 --to 2026-02';

  it.each([
    ['--json', 'Commands:'],
    ['explain', 'Unknown command "explain"'],
    [ID, 'Put "decode" before an ID'],
    ['sql', 'sql functions, sql partitions, sql generator'],
    ['decode --jsno', 'decode has no option "--jsno"'],
    ['decode --constructor', 'no option "--constructor"'],
    ['decode --count 3', 'decode has no option "--count"'],
    ['decode --json=yes', '--json takes no value'],
    ['decode --layout', '--layout needs a value'],
    ['decode --layout tweeter', '--layout is "tweeter"'],
    ['decode --layout timestamp:41,sequence:12', 'needs --epoch'],
    ['decode --encoding base64', '--encoding is "base64"'],
    ['decode --encoding uuid', 'needs 128 bits'],
    ['generate', '--node is missing'],
    ['generate --node --count 2', '--node needs a value'],
    ['generate --node worker=1', '--node lacks datacenter'],
    ['generate --node 1 --count -1', '--count is "-1"'],
    ['generate --node 1 10', 'Too many arguments'],
    [`generate --node 1 ${COUNTER.flags}`, 'needs a store'],
    ['range 2026-01-01', 'needs two times'],
    ['range 01/02/2026 now', 'FROM is "01/02/2026"'],
    ['range 2026-01-01 1767312000', 'If it is in seconds'],
    ['range 2026-02-01 2026-01-01', 'earlier time first'],
    [`range 2026-01 now ${COUNTER.flags}`, 'range needs a timestamp'],
    ['layout discord --layout twitter', 'Give the layout once'],
    ['layout timestamp:100,node:20,sequence:20', 'at most 128'],
    ['sql functions --dialect oracle', '--dialect is "oracle"'],
    ["sql functions --prefix a';--", '--prefix is'],
    [`sql functions ${COUNTER.flags}`, 'needs a timestamp'],
    ['sql generator', '--node is missing'],
    ['sql generator --node 1 --dialect mysql', 'PostgreSQL only'],
    [partitions, '--table is missing'],
    [`${partitions} --table a.b.c`, 'a table or schema.table'],
    [`${partitions} --table a\nb`, 'control character'],
    [`${partitions} --table a\\!b`, 'backslash'],
    [`${partitions} --table ${'é'.repeat(32)}`, '63 bytes'],
    [`${partitions} --table ${'a'.repeat(65)} --dialect mysql`, '64 characters'],
    [`${partitions} --table t --by week`, '--by is "week"'],
    [`${partitions} --table t --to 2026-01`, 'must be after --from'],
    [`${partitions} --table t --from 2010-10`, 'No ID is dated 2010-10'],
    [`${partitions} --table t --to 2070-01 --by day`, 'more than 8191 partitions'],
    [`${partitions} --table t --extend`, 'for --dialect mysql'],
    [`${partitions} --table t --dialect mysql --layout boundary`, 'cannot partition'],
    [`${partitions} --table t ${COUNTER.flags}`, 'needs a timestamp'],
    ['nodes', '--store is missing'],
  ])('exits with 2 for %j: %s', async (args, cause) => {
    expect(await cli(args)).toEqual(usageError(cause));
  });
});
