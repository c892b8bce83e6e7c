import { describe, expect, it } from '@jest/globals';
import { cli, ID, linesIn, objectsIn } from './command-line.js';

const OTHER = '1823950123456789012';
const utf16 = (text: string) => Buffer.from(text, 'utf16le');

async function decode(input: string | Buffer | Iterable<Buffer>, flags: string[] = []) {
  const { status, stdout, stderr } = await cli(['decode', '--json', ...flags], { input });
  return { status, ids: objectsIn(stdout).map(({ id }) => id), errors: linesIn(stderr) };
}

const byteByByte = (input: string | Buffer) => [...Buffer.from(input)].map((b) => Buffer.of(b));

describe('a list of IDs', () => {
  it.each<[string, string | Buffer]>([
    ['no last line end', `${ID}\n${OTHER}`],
    ['CRLF', `${ID}\r\n${OTHER}\r\n`],
    ['CR', `${ID}\r${OTHER}\r`],
    ['a BOM on each of two joined files', `\ufeff${ID}\n\ufeff${OTHER}\n`],
    ['UTF-16', utf16(`\ufeffId\r\n--\r\n${ID}\r\n${OTHER}\r\n`)],
    ['big-endian UTF-16', utf16(`\ufeff${ID}\r\n${OTHER}`).swap16()],
    ['UTF-16 without a BOM', utf16(`${ID}\r\n${OTHER}`)],
    ['blank lines and spaces', `\n \t\n  ${ID}\u00a0\n\n\t${OTHER} \n,,\n`],
    ['quotes', `"${ID}"\n' ${OTHER} '\n`],
    ['curly quotes and invisible marks', `“${ID}”\n\u202a${OTHER}\u200b\n`],
    ["a spreadsheet's text marks", `sep=;\n"=""${ID}"""\n'${OTHER}\n`],
    ['trailing separators', `id,\n${ID},\n"${OTHER}";"";\n`],
    ['a quoted header', `\n"Order ID"\n${ID}\n${OTHER}\n`],
    ['a camel-case header', `tweetId\n${ID}\n${OTHER}\n`],
    ['a Markdown fence', ['```text', ID, OTHER, '```'].join('\n')],
    ['a JSON array', `[\n  "${ID}",\n  "${OTHER}"\n]\n`],
    ["psql's frame", `   id   \n--------\n ${ID}\n ${OTHER}\n(2 rows)\n\n`],
    ["mysql's frame", `+----+\n| id |\n+----+\n| ${ID} |\n| ${OTHER} |\n+----+\n`],
  ])('is read with %s, however it is split into chunks', async (_, input) => {
    const clean = { status: 0, ids: [ID, OTHER], errors: [] };
    expect(await decode(input)).toEqual(clean);
    expect(await decode(byteByByte(input))).toEqual(clean);
  });

  it('has each bad line reported by number, and the rest decoded', async () => {
    expect(await decode(byteByByte(`id\r\n${ID}\r\n\r\n1.82395E+18\r\nid\r\n${OTHER}`))).toEqual({
      status: 1,
      ids: [ID, OTHER],
      errors: [expect.stringMatching(/^line 4: .*spreadsheet/), expect.stringMatching(/^line 5: /)],
    });
  });

  it.each([
    `l${ID.slice(1)}`,
    `id${ID}`,
    `${ID}x`,
    '1.82395E+18',
    'NULL',
    'NaN',
    '#N/A',
    '#VALUE!',
    '####',
    'x1',
  ])('does not lose a first line of %s as a header', async (first) => {
    expect(await decode(`${first}\n${ID}\n`)).toEqual({
      status: 1,
      ids: [ID],
      errors: [expect.stringMatching(/^line 1: .* is not a valid ID/)],
    });
  });

  it('has a header that names no ID skipped aloud, and refused if it is all there is', async () => {
    expect(await decode(`Número\n${ID}`)).toEqual({
      status: 0,
      ids: [ID],
      errors: ['line 1: skipped "Número" as a header.'],
    });
    expect(await decode('hello\n')).toMatchObject({ status: 1, ids: [] });
  });

  it('has a title skipped aloud if a header follows it, and refused if none does', async () => {
    const title = '# Exported: 2026-01-01\nLate orders\n';
    expect(await decode(`${title}id\n${ID}`)).toEqual({
      status: 0,
      ids: [ID],
      errors: [
        expect.stringMatching(/^line 1: skipped/),
        expect.stringMatching(/^line 2: skipped/),
      ],
    });
    expect(await decode(title + ID)).toMatchObject({ status: 1, ids: [ID] });
  });

  it.each([
    `user_id,note,id\n7,"a, ""b""",${ID}\n`,
    `total;Order ID\n12,50;"${ID}";\n`,
    `+--+--+\n| n | id |\n+--+--+\n| 1 | ${ID} |\n`,
  ])('is read from the column that its header names in %j', async (input) => {
    expect(await decode(input)).toEqual({
      status: 0,
      ids: [ID],
      errors: [expect.stringContaining('reading the column')],
    });
  });

  it.each([`user_id,order_id\n7,${ID}`, `total,id\n12,50,${ID}`, `total,id\n12`, `total,id\n12,`])(
    'has no column guessed in %j',
    async (input) => {
      expect(await decode(input)).toMatchObject({ status: 1, ids: [] });
    },
  );

  it('keeps a first base62 ID that is all letters, and reports a damaged one', async () => {
    const flags = ['--encoding', 'base62'];
    expect((await decode('AbcIdEfghij\n', flags)).ids).toHaveLength(1);
    expect((await decode('AbcDefGhijkl\nAbcDefGhijk\n', flags)).status).toBe(1);
  });

  it.each(['', '\n', 'id\n'])('is said to be empty if it is %j', async (input) => {
    expect(await decode(input)).toEqual({
      status: 0,
      ids: [],
      errors: ['Standard input had no IDs.'],
    });
  });

  it('is read on after a very long line', async () => {
    expect(await decode(`${'1'.repeat(3_000_000)}\n${ID}\n`)).toEqual({
      status: 1,
      ids: [ID],
      errors: [expect.stringMatching(/^line 1: it is far too long/)],
    });
  });

  it('is refused at a line that never ends', async () => {
    function* endless() {
      yield Buffer.from(`${ID}\n`);
      for (const chunk = Buffer.alloc(65_536, '7'); ;) yield chunk;
    }
    expect(await decode(endless())).toEqual({
      status: 1,
      ids: [ID],
      errors: [expect.stringMatching(/^line 2: it has no end/)],
    });
  });

  it('cannot send control characters to the terminal through a message', async () => {
    const { errors } = await decode(`${ID}\n\x1b[2J123\n`);
    expect(errors).toEqual([expect.stringContaining('"\\u001b[2J123"')]);
  });
});
