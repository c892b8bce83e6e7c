import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { layouts, type Encoding } from 'nestjs-snowflake-id/core';
import { cli, ID, objectsIn, output, usageError } from './command-line.js';
import { COUNTER, lastIdAt, TIMED } from './layout-cases.js';

const { twitter } = layouts;
const asJson = (value: unknown) => JSON.parse(JSON.stringify(value));

afterEach(() => void jest.restoreAllMocks());

describe('decode', () => {
  it('prints one object per line with --json, and the ID as a string', async () => {
    expect(objectsIn(await output(`decode --json ${ID} 7`))).toEqual([
      {
        id: ID,
        timestamp: 1656432460105,
        date: '2022-06-28T16:07:40.105Z',
        node: 378,
        sequence: 0,
        fields: { datacenter: 11, worker: 26 },
      },
      asJson(twitter.decode('7')),
    ]);
  });

  it.each([
    [0, '(0 ms ago)'],
    [61_000, '(1 minute 1 second ago)'],
    [2 * 86_400_000 + 5, '(2 days ago)'],
    [-3000, '(in 3 seconds)'],
    [-90_000_000, '(in 1 day 1 hour: is the layout right?)'],
  ])('says of an ID that is %d ms old: %s', async (age, words) => {
    jest.spyOn(Date, 'now').mockReturnValue(1656432460105 + age);
    expect(await output(`decode ${ID}`)).toContain(`2022-06-28T16:07:40.105Z ${words}`);
  });

  it.each(TIMED)('reads each encoding of $name, and draws its bits', async ({ flags, layout }) => {
    const id = lastIdAt(layout, '2026-03-01T10:00:00Z');
    const encodings: Encoding[] = ['base32', 'base62', 'hex', 'urn'];
    if (layout.bits === 128) encodings.push('uuid');
    for (const encoding of encodings) {
      const input = `id\n${layout.format(id, encoding)}\n`;
      const found = await output(`decode --json ${flags} --encoding ${encoding}`, { input });
      expect(objectsIn(found)).toEqual([asJson(layout.decode(id))]);
    }
    const groups = /^ {2}([01 ]+)$/m.exec(await output(`decode ${flags} ${id}`))![1].split(' ');
    expect(groups.map(({ length }) => length)).toEqual(layout.fields.map(({ bits }) => bits));
    expect(String(BigInt(`0b${groups.join('')}`))).toBe(id);
  });

  it('reads all 64 bits of a Discord ID', async () => {
    const found = await output(`decode --json --layout discord ${2n ** 64n - 1n}`);
    expect(JSON.parse(found)).toMatchObject({ date: '2154-05-15T07:35:11.103Z', node: 1023 });
  });

  it('shows no time for a layout without one', async () => {
    const id = COUNTER.layout.compose({ node: 3, sequence: 99 });
    const found = await output(`decode ${COUNTER.flags} ${id}`);
    expect(found).toMatch(/shard +3\n +sequence +99\n/);
    expect(found).not.toMatch(/time|epoch/);
  });

  it('recognises a urn, a uuid and 0x-hex without being told', async () => {
    const { boundary } = layouts;
    const texts = [boundary.format(ID, 'urn'), boundary.format(ID, 'uuid'), '0x1565A11F6217A000'];
    const found = await output(['decode', '--json', '--layout=boundary', ...texts]);
    expect(objectsIn(found).map(({ id }) => id)).toEqual([ID, ID, ID]);
  });

  it("reads a urn of a custom layout once --name gives the layout's name", async () => {
    const urn = twitter.format(ID, 'urn').replace('twitter', 'orders');
    expect((await cli(`decode ${urn}`)).stderr).toContain('--name "orders"');
    expect(await output(`decode --name orders ${urn}`)).toContain(ID);
  });

  it.each([
    [twitter.format(ID, 'hex'), 'use --encoding hex.'],
    [twitter.format(ID, 'base32'), 'use --encoding base32.'],
    [twitter.format(ID, 'base62'), 'use --encoding base62.'],
    [layouts.discord.format(ID, 'urn'), 'Add --layout discord.'],
    [layouts.boundary.format(ID, 'uuid'), 'a uuid has 128 bits'],
    ['1.82395E+18', 'a spreadsheet has rounded it'],
    ['1,82395E+18', 'a spreadsheet has rounded it'],
    ['1,541,815,603,606,040,000', 'a spreadsheet may have rounded it'],
    [`${ID}.0`, 'a floating-point number'],
    ['ids.csv', 'decode < FILE'],
    [`${ID},42`, 'several values'],
    [`${ID} ${ID}`, 'several values'],
    ['-12', 'it is negative'],
    [`${ID}0`, 'too large'],
    ['', 'it is empty'],
  ])('does not guess at %j, but says: %s', async (text, advice) => {
    const { status, stdout, stderr } = await cli(['decode', '--json', text, ID]);
    expect(stderr).toMatch(/^argument 1: .*\n$/);
    expect(stderr).toContain(advice);
    expect([status, JSON.parse(stdout).id]).toEqual([1, ID]);
  });

  it('cautions a person about an ID with only 15 significant digits', async () => {
    expect(await output('decode 1541815603606040000')).toContain('If a spreadsheet rounded it');
    expect(await output(`decode ${ID}`)).not.toContain('spreadsheet');
  });

  it('warns once of a list in which every ID has only 15 significant digits', async () => {
    const input = '1541815603606040000\n1823950123456790000\n';
    expect(await cli('decode --json', { input })).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/^[^\n]*spreadsheet[^\n]*\n$/),
    });
    expect((await cli('decode --json', { input: input + ID })).stderr).toBe('');
    expect((await cli('decode --json 1541815603606040')).stderr).toBe('');
  });

  it('warns once of a list in which every ID is as JavaScript prints a number', async () => {
    const rounded = [ID, '1823950123456789312'].map((id) => String(Number(id)));
    expect(await cli(['decode', '--json', ...rounded])).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/^[^\n]*JavaScript[^\n]*\n$/),
    });
    expect(await output(`decode ${rounded[0]}`)).toContain('If JavaScript rounded it');
    expect((await cli(['decode', '--json', ...rounded, ID])).stderr).toBe('');
  });

  it('seldom takes a real ID for a rounded one, and seldom misses two rounded ones', async () => {
    const ids = Array.from({ length: 200 }, (_, i) => String(BigInt(ID) + (BigInt(i) << 22n)));
    const isWarned = async (...given: string[]) => (await cli(['decode', ...given])).stderr !== '';
    let [falseAlarms, missed] = [0, 0];
    for (const [i, id] of ids.entries()) {
      falseAlarms += Number(await isWarned(id));
      missed += Number(!(await isWarned(`${Number(id)}`, `${Number(ids.at(i - 1))}`)));
    }
    expect(falseAlarms).toBeLessThan(4);
    expect(missed).toBeLessThan(4);
  });

  it.each([
    ['13179370605', '2010-11-04'],
    ['6800000000000000001', '2062-03-20'],
  ])('notes once that the layout may not fit %s, from %s', async (id, day) => {
    const { status, stdout, stderr } = await cli(`decode --json ${id} ${ID} ${id}`);
    expect([status, objectsIn(stdout).length]).toEqual([0, 3]);
    expect(stderr).toMatch(new RegExp(`^${id} .*${day}.*"twitter" may not fit.*\n$`));
  });

  it('has no doubt of an early ID if the epoch is that recent', async () => {
    const epoch = new Date(Date.now() - 60_000).toISOString();
    expect((await cli(`decode --epoch ${epoch} 13179370605`)).stderr).toBe('');
  });

  it.each([
    ['twitter', `https://x.com/nestframework/status/${ID}`],
    ['twitter', `https://twitter.com/a_1/status/${ID}/photo/1?s=20&t=1823950123456789012`],
    ['twitter', `x.com/i/web/status/${ID}#m`],
    ['discord', `https://discord.com/channels/175928847299117063/175928847299117064/${ID}`],
    ['discord', `<https://ptb.discord.com/channels/175928847299117063/${ID}/>`],
    ['discord', `https://discord.com/channels/@me/175928847299117064/${ID}`],
  ])('reads the last ID of a %s link: %s', async (layout, link) => {
    const args = ['decode', '--json', '--layout', layout];
    for (const result of [await cli([...args, link]), await cli(args, { input: link })]) {
      expect([JSON.parse(result.stdout).id, result.stderr]).toEqual([ID, '']);
    }
  });

  it("reads the short ID in an old tweet's link, and no other short number", async () => {
    expect(await output('decode --json https://x.com/jack/status/20/photo/1')).toContain('"20"');
    expect(await cli('decode https://x.com/jack/photo/1')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('a link with no ID'),
    });
  });

  it.each([[[]], [['--find']]])(
    "notes once that Discord's links need its layout",
    async (flags) => {
      const input = `https://discord.com/channels/175928847299117063/${ID}\n`.repeat(2);
      expect(await cli(['decode', ...flags], { input })).toMatchObject({
        status: 0,
        stderr: expect.stringMatching(/^[^\n]*--layout discord[^\n]*\n$/),
      });
    },
  );

  it('notes that a link to Mastodon needs its layout', async () => {
    const link = 'https://mastodon.social/@ann/111111111111111111';
    expect((await cli(`decode ${link}`)).stderr).toContain('--layout mastodon');
    expect(await cli(`decode --layout mastodon ${link}`)).toMatchObject({ status: 0, stderr: '' });
  });

  it('does not wait at a terminal, unless told to with -', async () => {
    const typed = { isTTY: true, input: ID };
    expect(await cli('decode', typed)).toEqual(usageError('No ID was given'));
    expect(await output('decode -', typed)).toContain('2022-06-28');
  });

  it.each([
    [true, {}, true],
    [true, { NO_COLOR: '1' }, false],
    [true, { NO_COLOR: '' }, true],
    [true, { TERM: 'dumb' }, false],
    [false, {}, false],
    [false, { FORCE_COLOR: '1' }, true],
  ])('with a terminal %s and %j, has colour: %s', async (isTTY, env, hasColour) => {
    expect((await output(`decode ${ID}`, { isTTY, env })).includes('\x1b[')).toBe(hasColour);
  });
});
