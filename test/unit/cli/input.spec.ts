import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { run } from '../../../lib/cli/run.js';
import { cli, ID, linesIn, objectsIn, usageError } from './command-line.js';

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

  it.each([
    `user_id,order_id\n7,${ID}`,
    `total,id\n12,50,${ID}`,
    `total,id\n12`,
    `total,id\n12,`,
    `id,a\n${ID.slice(0, 17)}`,
  ])('has no column guessed in %j', async (input) => {
    expect(await decode(input)).toMatchObject({ status: 1, ids: [] });
  });

  it('keeps a first base62 ID that is all letters, and reports a damaged one', async () => {
    const flags = ['--encoding', 'base62'];
    expect((await decode('AbcIdEfghij\n', flags)).ids).toHaveLength(1);
    expect((await decode('AbcDefGhijkl\nAbcDefGhijk\n', flags)).status).toBe(1);
  });

  it.each(['', '\n', 'id\n', '[ ]'])('is said to be empty if it is %j', async (input) => {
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

describe('a table', () => {
  const [A, B] = [ID, OTHER];
  const reading = (name: string) => expect.stringContaining(`reading the column "${name}"`);

  it.each([
    ['a line break in a cell', 'ID', `ID,Contents\n${A},"scores:\n12,34"\n${B},hi\n`],
    ['the ID after such a cell', 'id', `a,id\r\n"x\r\n\r\n""y""\r\n--",${A}\r\n"",${B}`],
    ['two such cells in a row', 'id', `a,b,id\n"1\n2","3\n4",${A}\n,,${B}`],
    ["a spreadsheet's text marks", 'id', `id,a\n="${A}","x\n1,2"\n="${B}",y`],
    ['a line break in a name', 'Order ID', `"Order\nID",n\n${A},1\n${B},2`],
    ['digits in a name', 'id', `id,sha256\n${A},ab12\n${B},cd34`],
    ['numbers and signs as names', 'id', `2025,% paid,€/kg,id\n1,2,3,${A}\n1,2,3,${B}`],
    ['a comma in a name', 'id', `Total (EUR, net);id\n1,5;${A}\n2;${B}`],
    ['a space before each quote', 'id', `a, id\n "x, y", "${A}"\n z, ${B}`],
    ['quotes inside cells', 'id', `a\tid\n5" disk\t${A}\n"Hi" she said\t${B}`],
    ["a lone quote in psql's frame", 'id', ` a | id\n---+---\n "x | ${A}\n y | ${B}\n(2 rows)`],
    ["Markdown's frame", 'id', `| id | n |\n|:--|--:|\n| ${A} | 1 |\n| ${B} | 2 |`],
    ["a lone quote in mysql's tabs", 'id', `a\tid\n"Bob\t${A}\nx\t${B}`],
    ['its empty last cells left off', 'id', `id,a,b\n${A},x\n${B},y,z`],
  ])('is read with %s', async (_, name, input) => {
    const clean = { status: 0, ids: [A, B], errors: [reading(name)] };
    expect(await decode(input)).toEqual(clean);
    expect(await decode(byteByByte(input))).toEqual(clean);
  });

  it("is read past pandas' unnamed index", async () => {
    expect(await decode(`,tweet_id\n0,${A}\n1,\n2,${B}\n`)).toEqual({
      status: 1,
      ids: [A, B],
      errors: [expect.stringMatching(/^line 3: .*"tweet_id" is empty/)],
    });
  });

  it("is read from pandas' index, which is named below the other columns", async () => {
    expect(await decode(`,likes,likes\n,max,sum\ntweet_id,,\n${A},1,2\n${B},3,4\n`)).toMatchObject({
      status: 0,
      ids: [A, B],
    });
  });

  it('gives just its IDs, whatever the other cells hold', async () => {
    const text = fc.string({ unit: fc.constantFrom(...'",;\t|\n\r 1a-é'.split('')), maxLength: 8 });
    const rows = fc.array(fc.tuple(text, text), { minLength: 1, maxLength: 4 });
    const property = fc.asyncProperty(
      rows,
      fc.constantFrom(',', ';', '\t'),
      async (rows, delimiter) => {
        const write = (cell: string) =>
          /["\r\n]/.test(cell) || cell.includes(delimiter)
            ? `"${cell.replaceAll('"', '""')}"`
            : cell;
        const ids = rows.map((_, i) => String(BigInt(B) + BigInt(i)));
        const table = [['a', 'id', 'b'], ...rows.map(([a, b], i) => [a, ids[i], b])];
        const input = table.map((row) => row.map(write).join(delimiter)).join('\r\n');
        expect(await decode(input)).toEqual({ status: 0, ids, errors: [reading('id')] });
      },
    );
    await fc.assert(property, { seed: 15, numRuns: 200 });
  });

  it.each([
    ['Customer,Order,\nname,id,total', 'line 1: skipped', 'line 2: reading'],
    ['Orders by ID,,\nname,order_id,total', 'line 1: skipped', 'line 2: reading'],
    ['Exported 2026-01-01 12:00\nname,id,total', 'line 1: skipped', 'line 2: reading'],
    ['name,id,total\n,,EUR', 'line 1: reading', 'line 2: skipped'],
    ['name,id,total\ntext,primary key,numeric', 'line 1: reading', 'line 2: skipped'],
  ])('is read under the header of two rows %j', async (header, ...notes) => {
    expect(await decode(`${header}\nAnn,${A},5\nBo,${B},6\n`)).toEqual({
      status: 0,
      ids: [A, B],
      errors: notes.map((note) => expect.stringContaining(note)),
    });
  });

  it.each(['NULL,x', ',12', 'x1,y'])('does not lose a first row of %j as a header', async (row) => {
    expect(await decode(`id,a\n${row}\n${A},z`)).toEqual({
      status: 1,
      ids: [A],
      errors: [reading('id'), expect.stringMatching(/^line 2: .* is (not a valid ID|empty)/)],
    });
  });

  it('has its lines counted through a cell of several', async () => {
    const { errors } = await decode(`id,a\r\n${A},"1\r\n2\r\n3"\r\nx,y\r\n`);
    expect(errors[1]).toMatch(/^line 5: /);
  });

  it.each([
    ['the end', `${B},hi\n`, 1],
    ['the next quoted cell', `${B},hi\n${B},"a\n1,2"\n`, 2],
    ['the limit of a row', `${B},hi\n`.repeat(4000), 4000],
  ])('loses no row to a quote that is still open at %s', async (_, rest, count) => {
    expect(await decode(`id,a\n${A},"oops\n${rest}`)).toEqual({
      status: 1,
      ids: [A, ...Array(count).fill(B)],
      errors: [reading('id'), expect.stringMatching(/^line 2: .*quote/)],
    });
  });

  it('has a note if two stray quotes may have made one cell of several rows', async () => {
    expect(await decode(`id\ta\n${A}\t"Hi\n${B}\t5"\n`)).toEqual({
      status: 0,
      ids: [A],
      errors: [reading('id'), expect.stringMatching(/^line 2: .*--find/)],
    });
  });

  it('has its public IDs sent to the command that reads them', async () => {
    const { status, errors } = await decode('id,a\nord_1xR8O7TejXLMnvxebAOhEL,x\n');
    expect([status, errors[1]]).toEqual([1, expect.stringContaining('"public-id decode"')]);
  });

  it.each([
    ['user_id,order_id', '"user_id", "order_id"'],
    ['id,ID', '"id", "ID"'],
  ])('is not read if %s leaves a choice, which is said once', async (header, names) => {
    expect(await decode(`${header}\n${A},${B}\n${A},${B}\n`)).toEqual({
      status: 1,
      ids: [],
      errors: [expect.stringMatching(new RegExp(`^line 1: .*${names}.*--column NAME`))],
    });
  });

  it.each([
    ['order_id', `user_id,order_id\n${B},${A}`],
    ['parent', `id,Parent\n${B},${A}`],
    ['ID', `id,ID\n${B},${A}`],
    ['Número', `Informe\n\na;Número\n7;${A}`],
    ['0', `,0\n0,${A}`],
    ['tweet', `tweet\n${A}`],
  ])('is read from --column %s', async (name, input) => {
    expect(await decode(input, ['--column', name])).toMatchObject({ status: 0, ids: [A] });
  });

  it('has its columns listed, as text, if --column is none of them', async () => {
    expect(await decode(`id,\x1b[2Jb\n${A},${B}`, ['--column', 'c'])).toEqual({
      status: 1,
      ids: [],
      errors: [expect.stringMatching(/no column "c".*"id", "\\u001b\[2Jb"/)],
    });
    expect(await decode(`${A}\n`, ['--column', 'c'])).toMatchObject({ status: 1, ids: [] });
  });

  it('is refused with a pointer to --column if no name suggests IDs', async () => {
    const { status, errors } = await decode(`tweet,text\n${A},hi`);
    expect([status, errors.at(-1)]).toEqual([1, expect.stringContaining('--column')]);
  });

  it('has no password shown from above its header', async () => {
    const { ids, errors } = await decode(`# from postgres://app:hunter2@db/app\nid\n${A}`);
    expect([ids, errors.join()]).toEqual([[A], expect.not.stringContaining('hunter2')]);
  });
});

describe('JSON', () => {
  const [A, B] = [ID, OTHER];
  const reading = (name: string) => expect.stringContaining(`reading the field "${name}"`);

  it.each<[string, string | Buffer]>([
    ['strings on one line', `["${A}","${B}"]`],
    ['numbers on one line', ` [ ${A}, ${B} ]\n`],
    ['a last comma', `[\r\n"${A}",\r\n"${B}",\r\n]`],
    ['UTF-16', utf16(`\ufeff[\r\n  {"id": ${A}},\r\n  {"id": ${B}}\r\n]`)],
    ['two joined files', `\ufeff["${A}"]\n\ufeff["${B}"]\n`],
    ['objects on several lines each', `{\n  "id": ${A}\n}\n{\n  "id": ${B}\n}\n`],
    ['the answer of serve', `{"ids":["${A}","${B}"]}`],
    ["mongoexport's integers", `{"_id":{"$numberLong":"${A}"}}\n{"_id":{"$numberLong":"${B}"}}`],
    ["console.log's quotes, one ID to a line", `[\n  '${A}',\n  '${B}'\n]\n`],
  ])('is read with %s, however it is split into chunks', async (_, input) => {
    const clean = { status: 0, ids: [A, B], errors: [] };
    expect(await decode(input)).toEqual(clean);
    expect(await decode(byteByByte(input))).toEqual(clean);
  });

  it.each([
    ['ID', `[{"ID": ${A}, "Contents": "hi <@400000000123456789>"}, {"Contents": "", "ID": ${B}}]`],
    ['id', `{"user_id":${B},"user":{"id":${B}},"id":${A}}\n\n{"id":"${B}"}`],
    ['orderId', `{"time":1656432460105,"orderId":"${A}"}\r{"orderId":"${B}"}\r`],
  ])('is read from the field %s alone', async (name, input) => {
    expect(await decode(input)).toEqual({ status: 0, ids: [A, B], errors: [reading(name)] });
  });

  it.each([
    ['contents', `[{"id":${B},"Contents":"${A}"}]`],
    ['ID', `{"id":${B},"ID":${A}}`],
    ['data.id', `{"data":[{"id":"${A}","author":{"id":"${B}"}}],"id":${B}}`],
  ])('is read from --column %s', async (name, input) => {
    expect(await decode(input, ['--column', name])).toMatchObject({ status: 0, ids: [A] });
  });

  it('gives just its IDs, whatever the other fields hold', async () => {
    const records = fc.array(fc.tuple(fc.jsonValue(), fc.jsonValue()), { minLength: 1 });
    const property = fc.asyncProperty(records, fc.nat(2), async (records, indent) => {
      const ids = records.map((_, i) => String(BigInt(B) + BigInt(i)));
      const objects = records.map(([a, b], i) =>
        JSON.stringify({ a, id: ids[i], b }, null, indent).replace(`"${ids[i]}"`, ids[i]),
      );
      for (const input of [objects.join('\n'), `[${objects.join()}]`]) {
        expect(await decode(input)).toMatchObject({ status: 0, ids });
      }
    });
    await fc.assert(property, { seed: 6, numRuns: 100 });
  });

  it('is read from one line of any length', async () => {
    const ids = Array.from({ length: 5000 }, (_, i) => String(BigInt(B) + BigInt(i)));
    expect(await decode(JSON.stringify({ ids }))).toEqual({ status: 0, ids, errors: [] });
  });

  it.each([
    [`{"user_id":${A},"order_id":${B}}`, /any of "user_id", "order_id".*--column/],
    [`{"data":[{"id":${A}}],"n":1}`, /It has "data.id", "n".*--column/],
    [`[[${A},5]]`, /array inside an array/],
    [`[{"id":1,541,815}]`, /not valid JSON/],
    [`[{"id":1541 815}]`, /not valid JSON/],
    [`[{"id":1.5418156036060365e+18}]`, /floating-point/],
    [`['${A}', '${B}']`, /looks like JSON.*--find/],
    [`[2026-01-01 12:00] paid ${A}`, /--find/],
    [`[{"a":${'['.repeat(200)}`, /100 levels/],
  ])('has nothing guessed in %s', async (input, message) => {
    expect(await decode(input)).toEqual({
      status: 1,
      ids: [],
      errors: [expect.stringMatching(message)],
    });
  });

  it('has its fields listed, as text, if --column is none of them', async () => {
    expect(await decode(`{"id":${A},"\\u001b[2J":1}\n{"c":${B}}`, ['--column', 'c'])).toEqual({
      status: 1,
      ids: [B],
      errors: ['line 1: it has no "c". It has "id", "\\u001b[2J".'],
    });
  });

  it('has each bad line of JSON Lines reported by number, and the rest decoded', async () => {
    const lines = [`{"id":${A}}`, '{"id":null}', '{"a":1}', '{"id":15418', 'oops', `{"id":${B}}`];
    expect(await decode(byteByByte(lines.join('\r\n')))).toEqual({
      status: 1,
      ids: [A, B],
      errors: [
        expect.stringMatching(/^line 2: "null" is not a valid ID/),
        expect.stringMatching(/^line 3: it has no "id"/),
        expect.stringMatching(/^line 4: it is not valid JSON/),
        expect.stringMatching(/^line 5: it is not valid JSON/),
      ],
    });
  });

  it('gives no part of an ID at which the file was cut', async () => {
    expect(await decode(`[\n${A},\n${B.slice(0, 18)}`)).toEqual({
      status: 1,
      ids: [A],
      errors: [expect.stringMatching(/^line 3: .*cut short/)],
    });
  });

  it('is refused at a value that never ends', async () => {
    function* endless() {
      yield Buffer.from(`["${A}","`);
      for (const chunk = Buffer.alloc(65_536, 'x'); ;) yield chunk;
    }
    expect(await decode(endless())).toEqual({
      status: 1,
      ids: [A],
      errors: [expect.stringContaining('no end')],
    });
  });
});

describe('--find', () => {
  const find = (input: string | Iterable<Buffer>, ...flags: string[]) =>
    decode(input, ['--find', ...flags]);

  it.each([
    `{"level":30,"time":1656432460105,"order":"${ID}","user":{"id":${OTHER}}}\n`,
    `2026-01-01 12:00:00 INFO order ${ID} paid by user_${OTHER}.\n`,
    `INFO loaded ${ID} ${OTHER}`,
  ])('is advised for %j, and reads it', async (input) => {
    expect(await decode(input)).toEqual({
      status: 1,
      ids: [],
      errors: [expect.stringContaining('--find')],
    });
    expect(await find(input)).toEqual({ status: 0, ids: [ID, OTHER], errors: [] });
  });

  it.each([
    `\x1b[33m${ID}n\x1b[39m <@${OTHER}>`,
    `"a\\n${ID}\\u003d${OTHER}"`,
    `?ids=%22${ID}%2C${OTHER}`,
    `订单${ID}已付 ${OTHER}.json`,
    `${ID}.${OTHER}`,
    `1656432460105123 0.${ID} ab${ID}cd ${ID}f ${ID}${ID} ${ID} ${'1'.repeat(200)}${ID} ${OTHER}`,
  ])('finds just the two IDs in %j, however it is split into chunks', async (input) => {
    const clean = { status: 0, ids: [ID, OTHER], errors: [] };
    expect(await find(input)).toEqual(clean);
    expect(await find(byteByByte(input))).toEqual(clean);
    expect(await find('', input)).toEqual(clean);
  });

  it('reads a line of any length', async () => {
    expect((await find(`${ID},${'x '.repeat(100_000)}${OTHER}`)).ids).toEqual([ID, OTHER]);
  });

  it('finds the short IDs of a young layout', async () => {
    const epoch = new Date(Date.now() - 7_200_000).toISOString();
    const id = String(7_000_000n << 22n);
    expect((await find(`port 3000, order ${id}`, '--epoch', epoch)).ids).toEqual([id]);
  });

  it('says what it looked for if it finds nothing', async () => {
    expect(await find('order 12345\n')).toEqual({
      status: 0,
      ids: [],
      errors: [expect.stringContaining('17 digits or more')],
    });
  });

  it('says how to read a file if it is given the name of one', async () => {
    expect((await find('', 'app.log')).errors.join()).toContain('--find < FILE');
  });

  it.each(['--column=id', '--encoding=base62'])('does not go with %s', async (flag) => {
    expect(await cli(`decode --find ${flag}`)).toEqual(usageError('--find'));
  });
});

describe('results', () => {
  it.each([
    [[], `${ID}\n`],
    [[], '0x1565A11F6217A000\n'],
    [[], `id,a\n${ID},"x"\n`],
    [[], `["${ID}"]`],
    [[], `{"id":${ID}}\n`],
    [['--find'], `order ${ID}\n`],
  ])('are printed before more input comes, with %j and %j', async (flags, text) => {
    const [stdin, stdout] = [new PassThrough(), new PassThrough()];
    const status = run(['decode', ...flags], { stdin, stdout, stderr: new PassThrough(), env: {} });
    stdin.write(text);
    expect(String(await Promise.race([once(stdout, 'data'), status]))).toContain(ID);
    stdin.end();
    expect(await status).toBe(0);
  });
});
