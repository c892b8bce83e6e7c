import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'dotenv';
import { describe, expect, it } from '@jest/globals';
import { layouts } from 'nestjs-snowflake-id';
import { folder, startFrom } from '../../support/nest-app.js';
import { blocksOf, linesIn, objectsIn, output } from '../cli/command-line.js';

/** The commands of a page that contain `text`, without the program's name. */
const commandsOf = (page: string, text: string) =>
  blocksOf(page)
    .flatMap(({ code }) => linesIn(code))
    .filter((line) => line.includes(text))
    .map((line) => line.replace('npx nestjs-snowflake-id ', ''));

describe('the advice for a service that keeps its own generator', () => {
  const PAGE = 'docs/other-languages.md';

  it('keeps Nest services off their nodes', async () => {
    const store = `SNOWFLAKE_STORE_URL=file:${folder()}\n`;
    const dotenv = join(folder(), '.env');
    writeFileSync(dotenv, store);
    for (const command of commandsOf(PAGE, 'nodes exclude')) {
      await output(command.split(' ').map((word) => (word === '.env' ? dotenv : word)));
    }

    const settings = `${store}SNOWFLAKE_LEASE_RANGE=0-64`;
    const { snowflake } = await startFrom(settings);
    expect(snowflake.decode(snowflake.nextId()).node).toBe(64);
    await expect(startFrom(settings)).rejects.toMatchObject({ code: 'SNOWFLAKE_LEASE' });
  });

  it('has a range that starts after the excluded nodes', () => {
    const { code } = blocksOf(PAGE).find(({ language }) => language === 'ini');
    const lastExcluded = /-(\d+) /.exec(commandsOf(PAGE, 'nodes exclude').at(-1))[1];
    expect(parse(code).SNOWFLAKE_LEASE_RANGE).toBe(`${Number(lastExcluded) + 1}-1023`);
  });

  it('counts a node as the Java libraries do', () => {
    // Hutool's Snowflake.java and MyBatis-Plus's Sequence.java shift the two parts by 17 and 12 bits.
    const [datacenter, worker] = [3n, 5n];
    const { node } = layouts.twitter.decode((1n << 60n) | (datacenter << 17n) | (worker << 12n));
    expect(readFileSync(PAGE, 'utf8')).toContain('`datacenter × 32 + worker`');
    expect(node).toBe(3 * 32 + 5);
  });
});

it("the migration guide excludes an old generator's nodes, and gives them back", async () => {
  const env = { SNOWFLAKE_STORE_URL: `file:${folder()}` };
  const [exclude, include] = commandsOf('docs/migration.md', ' 0-15');
  const latestCeiling = async () =>
    Math.max(...objectsIn(await output('nodes --json', { env })).map(({ ceiling }) => ceiling));

  expect((await output(exclude, { env })).match(/is now excluded/g)).toHaveLength(16);
  const excludedUntil = await latestCeiling();
  await output(include, { env });
  expect(await latestCeiling()).toBeLessThan(excludedUntil);
});
