import { symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { layouts } from 'nestjs-snowflake-id/core';
import { blocksOf, scratchShell } from '../../unit/cli/command-line.js';
import { usePostgres } from './databases.js';

const db = usePostgres();
const { folder, shell } = scratchShell();
symlinkSync(resolve('node_modules'), join(folder, 'node_modules')); // Commands look for `pg` there.

/** Runs a shell or SQL block as a reader would, and returns what it printed. */
async function follow({ language, code }: { language: string; code: string }) {
  if (language === 'sql') return db.psql(code);
  const env = { DATABASE_URL: db.url, SNOWFLAKE_STORE_URL: db.url };
  const { status, stdout, stderr } = await shell(code.replaceAll('npx ', ''), env);
  expect([status, stderr.match(/.*ERROR.*/g)]).toEqual([0, null]);
  return stdout;
}

describe('docs/sql.md', () => {
  it('runs on PostgreSQL from top to bottom', async () => {
    await db.psql('CREATE ROLE importer; CREATE TABLE orders (id bigint PRIMARY KEY)');
    let printed = '';
    for (const block of blocksOf('docs/sql.md')) {
      if (block.code.includes('| mariadb')) continue;
      printed += await follow(block);
    }
    expect([...new Set(printed.match(/(?<= on )events_\d+_\d+\b/g))]).toEqual(['events_2026_03']);
    await db.psql(
      'GRANT INSERT ON orders TO importer; SET ROLE importer; INSERT INTO orders DEFAULT VALUES',
    );
    expect(layouts.twitter.decode((await db.column('SELECT id FROM orders'))[0]).node).toBe(1022);
  });
});
