import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { fileStore, layouts } from 'nestjs-snowflake-id/core';
import { linkTo } from '../../../lib/cli/store.js';
import { structureOf } from '../../../lib/layout/id-structure.js';
import { pinLayout } from '../../../lib/lease/pin.js';
import { blocksOf, ID, linesIn, output, scratchShell } from '../../unit/cli/command-line.js';

const { folder, shell } = scratchShell();
const NOW = Date.parse('2026-12-01T12:00:00Z');
const COMMANDS =
  'decode,generate,range,layout,sql functions,sql partitions,sql generator,doctor,nodes,nodes exclude,nodes include,fence,public-id key,public-id encode,public-id decode';
const PUBLIC_ID_KEYS = '0123456789abcdef0123456789abcdef';

beforeAll(async () => {
  writeFileSync(join(folder, 'ids.csv'), `id\r\n${ID}\r\n1.82395E+18\r\n`);
  writeFileSync(join(folder, 'ids.txt'), `${ID}\n`);
  writeFileSync(join(folder, 'orders.csv'), `user_id,order_id\n7,${ID}\n`);
  writeFileSync(join(folder, 'tweets.json'), `{"data":[{"id":${ID}}]}`);
  writeFileSync(join(folder, 'app.log'), `{"time":1656432460105,"msg":"order ${ID} paid"}\n`);
  writeFileSync(join(folder, 'clock.mjs'), `Date.now = () => ${NOW};`);
  writeFileSync(join(folder, '.env.production'), 'SNOWFLAKE_STORE_URL=file:database');
  mkdirSync(join(folder, 'database'));
  const store = fileStore(join(folder, 'snowflake-nodes'));
  await pinLayout(linkTo(store), {
    namespace: 'default',
    structure: structureOf(layouts.twitter)!,
    fenceMode: 'on',
  });
  await store.compareAndSet('nodes:0:default', '37', null, `v1 ${NOW + 52_000} a1 orders-7d9f:1`);
  await store.compareAndSet('nodes:0:default', '602', null, `v1 ${NOW + 57_000} b2 orders-c41b:1`);
  await store.compareAndSet('nodes:0:default', '9', null, `v1 ${NOW - 9e6} c3 orders-55e0:1`);
});

describe('the examples', () => {
  it.each(COMMANDS.split(','))('in the help of %s run', async (command) => {
    const help = await output(`${command} --help`);
    expect(await output(`help ${command}`)).toBe(help);
    const examples = linesIn(help.split('Examples:')[1]);
    expect(await output('--help')).toContain(examples[0]);
    expect(
      await shell(examples.join('\n'), { DATABASE_URL: './database', PUBLIC_ID_KEYS }),
    ).toEqual({
      status: 0,
      stdout: expect.stringMatching(/\w/),
      stderr: expect.any(String),
    });
  });

  it.each(blocksOf('docs/cli.md').filter(({ language }) => language === 'sh'))(
    'in the docs run: $code',
    async ({ code }) => {
      expect(await shell(code)).toEqual({
        status: 0,
        stdout: expect.stringMatching(/\d{10}|\w{13}/),
        stderr: code.includes('--store') ? expect.stringContaining('Released') : '',
      });
    },
  );

  // A console block is a command after "$ ", then all that it prints. They share one store, in order.
  const sessions = ['docs/cli.md', 'docs/sql.md']
    .flatMap(blocksOf)
    .filter(({ language }) => language === 'console')
    .flatMap(({ code }) => code.split(/^\$ /m).slice(1))
    .map((session) => session.split(/\n(.*)/s));

  it.each(sessions)('in the docs print what is shown: %s', async (command, shown) => {
    const NODE_OPTIONS = `--import=${pathToFileURL(join(folder, 'clock.mjs')).href}`;
    const { stdout } = await shell(`${command} 2>&1`, { NODE_OPTIONS, PUBLIC_ID_KEYS });
    expect(stdout.replaceAll(realpathSync(folder), '/srv/orders').trimEnd()).toBe(shown.trimEnd());
  });
});
