import { describe, expect, it } from '@jest/globals';
import { layouts } from 'nestjs-snowflake-id/core';
import { blocksOf, output, scratchShell } from '../../unit/cli/command-line.js';
import { lastIdAt, TIMED } from '../../unit/cli/layout-cases.js';
import { useMariadb } from './databases.js';
import { samplesOf } from './samples.js';

const db = useMariadb();
const { shell } = scratchShell();

async function each(name: string, literals: string[]) {
  const [row] = await db.rows(
    `SELECT ${literals.map((value, i) => `${name}(${value}) AS c${i}`).join(', ')}`,
  );
  return Object.values(row);
}

const scanned = async (sql: string) => (await db.rows(`EXPLAIN PARTITIONS ${sql}`))[0].partitions;

describe('sql functions on MariaDB', () => {
  it.each(TIMED)('agree with the library on $name in any time zone', async ({ flags, layout }) => {
    await db.install(`sql functions --dialect mysql ${flags}`);
    const { ids, timestamps, moments } = samplesOf(layout);
    for (const zone of ['+00:00', '-05:00', '+12:45']) {
      await db.rows('SET time_zone = ?', [zone]);
      const times = await each('snowflake_timestamp', ids);
      expect(times.map((time) => Date.parse(`${time}Z`))).toEqual(timestamps);
      expect(
        await each('snowflake_first_id', [...moments.map(({ text }) => `'${text}'`), 'NULL']),
      ).toEqual([...moments.map(({ firstId }) => firstId), null]);
    }
  });

  it('give NULL for what is not an ID of the layout', async () => {
    await db.install('sql functions --dialect mariadb --layout safe53 --prefix app.small');
    const values = ['NULL', '-4', '5', String(2n ** 53n)];
    expect(await each('small_timestamp', values)).toEqual([null, null, null, null]);
  });

  it('lose their grants when installed again, as their SQL says', async () => {
    const sql = await output('sql functions --dialect mysql');
    const grants = () => db.rows("SELECT 1 FROM mysql.procs_priv WHERE User = 'reader'");
    await db.client(
      `${sql} CREATE USER reader; GRANT EXECUTE ON FUNCTION snowflake_timestamp TO reader`,
    );
    expect(await grants()).toHaveLength(1);
    await db.client(sql);
    expect([await grants(), sql]).toEqual([[], expect.stringMatching(/^-- .*drops the grants/m)]);
  });
});

describe('sql partitions on MariaDB', () => {
  const command = 'sql partitions --dialect mysql --by month';

  it('hold each ID in its month, also once extended, and a date query reads one', async () => {
    const { twitter } = layouts;
    const turn = Date.parse('2026-04-01');
    const [march, april] = [lastIdAt(twitter, turn - 1), twitter.compose({ timestamp: turn })];
    await db.client(
      `CREATE TABLE t (pk BIGINT PRIMARY KEY, a INT); INSERT INTO t (pk) VALUES (1), (${march}), (${april})`,
    );
    await db.install('sql functions --dialect mysql');
    await db.install(`${command} --table t --column pk --from 2026-01 --to 2026-03`);
    await db.install(`${command} --table t --extend --from 2026-03 --to 2026-05`);
    expect(await db.rows('SELECT pk FROM t PARTITION (p_2026_03)')).toEqual([{ pk: march }]);
    expect(await db.rows('SELECT pk FROM t PARTITION (p_2026_04)')).toEqual([{ pk: april }]);
    expect(await scanned('SELECT * FROM t')).toBe(
      'p_2026_01,p_2026_02,p_2026_03,p_2026_04,p_future',
    );
    expect(
      await scanned(
        "SELECT * FROM t WHERE pk >= snowflake_first_id('2026-03-01') AND pk < snowflake_first_id('2026-04-01')",
      ),
    ).toBe('p_2026_03');
  });

  it.each([
    ['a', 'unique key', 'ALTER TABLE a ADD UNIQUE (n)'],
    ['b', 'foreign key', 'CREATE TABLE child (n BIGINT, FOREIGN KEY (n) REFERENCES b (id))'],
    [
      'c',
      'foreign key',
      'CREATE TABLE parent (id BIGINT PRIMARY KEY); ALTER TABLE c ADD FOREIGN KEY (n) REFERENCES parent (id)',
    ],
  ])('are refused for table %s by its %s, as their SQL says', async (table, key, addKey) => {
    await db.client(`CREATE TABLE ${table} (id BIGINT PRIMARY KEY, n BIGINT); ${addKey}`);
    const sql = await output(`${command} --table ${table} --from 2026-01 --to 2026-02`);
    expect(sql).toMatch(new RegExp(`^-- .*${key}`, 'm'));
    await expect(db.client(sql)).rejects.toThrow(/ERROR.*(unique index|foreign key)/i);
  });

  it.each([
    ['app.Order', '`Order`'],
    ['`a.é`', '`a.é`'],
    ['x`; DROP TABLE kept; -- "\'', '`x``; DROP TABLE kept; -- "\'`'],
  ])('take %s as a name', async (given, inSql) => {
    await db.client(
      `CREATE TABLE IF NOT EXISTS kept (a INT); CREATE TABLE ${inSql} (id BIGINT); INSERT INTO ${inSql} VALUES (1), (2)`,
    );
    await db.install([...`${command} --from 2026-01 --to 2026-02 --table`.split(' '), given]);
    expect(await scanned(`SELECT * FROM ${inSql}`)).toBe('p_2026_01,p_future');
    expect(await db.rows('SELECT * FROM kept')).toEqual([]);
  });
});

describe('docs/sql.md', () => {
  it('runs on MariaDB as written', async () => {
    await db.client('CREATE TABLE logs (id BIGINT PRIMARY KEY)');
    const blocks = blocksOf('docs/sql.md').filter(({ code }) => code.includes('| mariadb'));
    const client = `mariadb() { command mariadb --no-defaults -h127.0.0.1 -P${db.server.port} -uroot "$@"; }\n`;
    const script = blocks.map(({ code }) => code.replaceAll('npx ', '')).join('');
    expect(await shell(client + script)).toMatchObject({
      status: 0,
      stderr: '',
    });
    expect((await db.rows('SHOW CREATE TABLE logs'))[0]['Create Table']).toContain('p_2027_06');
  });
});
