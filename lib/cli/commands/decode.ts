import { SnowflakeConfigError, SnowflakeError } from '../../errors.js';
import type { DecodedCounter } from '../../layout/layout.js';
import type { IdStructure } from '../../layout/id-structure.js';
import { showTime } from '../../show.js';
import type { Command } from '../command.js';
import { columns } from '../display/columns.js';
import { binary, diagramOf } from '../display/diagram.js';
import { relative } from '../display/quantities.js';
import { NumberFinder } from '../input/find.js';
import { readIdText, valueIn } from '../input/id-text.js';
import { linesOf, peek, textOf } from '../input/lines.js';
import { Rounding } from '../input/rounding.js';
import { PLAUSIBLE_LEAD_MS, SuspiciousIds } from '../input/suspicious-ids.js';
import { encodingOf, LAYOUT_FLAGS, layoutOf } from '../settings.js';

type Parts = DecodedCounter<object> & { timestamp?: number };

export const decode: Command = {
  name: 'decode',
  usage: '[ID...]',
  summary: 'Show when and where IDs were made',
  details:
    'Without an ID, or with "-", it reads a list, CSV or JSON from standard input.\n' +
    'A link, a uuid, a urn and hex that starts with 0x need no --encoding.',
  flags: ['json', 'column', 'find', 'encoding', ...LAYOUT_FLAGS, 'name'],
  maxOperands: Infinity,
  examples: [
    '$0 decode 1541815603606036480',
    '$0 decode --layout discord 175928847299117063',
    '$0 decode --encoding hex 1565a11f6217a000',
    '$0 decode --json < ids.txt',
    '$0 decode --column order_id < orders.csv',
    '$0 decode --find < app.log',
  ],
  async run(call) {
    const { flags, operands, terminal } = call;
    const { layout, structure } = layoutOf(call);
    const encoding = encodingOf(call, structure);
    const column = flags.column?.trim();
    if (flags.find && (column || encoding)) {
      throw new SnowflakeConfigError(
        `--find reads decimal IDs from the whole text, so it does not go with --${column ? 'column' : 'encoding'}.`,
      );
    }
    if (operands.length === 0 && terminal.input.isTTY) {
      throw new SnowflakeConfigError(
        'No ID was given. Pass IDs as arguments, pipe them in, or use "decode -" to type them.',
      );
    }
    const write = flags.json ? JSON.stringify : idDescriber(structure, terminal.hasColour);
    const suspicious = new SuspiciousIds(structure, terminal);
    const finder = flags.find && new NumberFinder(structure);
    let count = 0;

    const print = (id: string): void => {
      const parts: Parts = layout.decode(id);
      terminal.print(write(parts));
      suspicious.checkId(parts.id, parts.timestamp);
      count++;
    };
    const decodeOne = (text: string, kind: string, number: number): void => {
      try {
        suspicious.checkLinks(text);
        print(readIdText(text, layout, encoding));
      } catch (error) {
        if (!(error instanceof SnowflakeError)) throw error;
        terminal.fail(`${kind} ${number}: ${error.message}`);
      }
    };
    const take = (text: string, line: number): void => decodeOne(text, 'line', line);
    // Each of these two loads a parser that no other command needs.
    const decodeJson = async (text: AsyncIterable<string>): Promise<void> => {
      const { JsonList } = await import('../input/json-list.js');
      const list = new JsonList(column, terminal, take);
      for await (const chunk of text) {
        list.values.write(chunk);
        await terminal.flush();
      }
      list.end();
    };
    const decodeList = async (text: AsyncIterable<string>): Promise<void> => {
      const { IdList } = await import('../input/id-list.js');
      const list = new IdList({ layout, encoding, column, terminal }, take);
      for await (const lines of linesOf(text)) {
        for (const line of lines) list.rows.add(line);
        await terminal.flush();
      }
      list.end();
    };

    for (const [i, operand] of (operands.length > 0 ? operands : ['-']).entries()) {
      if (operand === '-') await terminal.flush();
      if (finder) {
        for await (const text of operand === '-' ? textOf(terminal.input) : [`${operand}\n`]) {
          suspicious.checkLinks(text);
          finder.numbersIn(text).filter(layout.isValid).forEach(print);
          await terminal.flush();
        }
      } else if (operand === '-') {
        const { isJson, text } = await peek(textOf(terminal.input));
        await (isJson ? decodeJson(text) : decodeList(text));
      } else decodeOne(valueIn(operand) || operand.trim(), 'argument', i + 1);
    }
    suspicious.end();
    if (finder && count === 0) {
      const advice = operands.some((operand) => operand !== '-')
        ? ' To read a file, use "decode --find < FILE".'
        : '';
      terminal.note(
        `No IDs were found: --find looks for numbers of ${finder.minDigits} digits or more that fit layout "${layout.name}".${advice}`,
      );
    }
  },
};

function idDescriber(structure: IdStructure, hasColour: boolean): (parts: Parts) => string {
  const draw = diagramOf(structure, hasColour);
  const source =
    structure.name + (structure.timestamp ? `, epoch ${showTime(structure.epoch)}` : '');
  const showsNode =
    structure.nodeFields.length > 0 && !structure.fields.some((f) => f.name === 'node');
  return ({ id, timestamp, node, sequence, fields }) => {
    const rounder = sequence > 0 && new Rounding().add(id).rounder;
    const rows = [
      ...(timestamp === undefined ? [] : [['time', describeTime(timestamp)]]),
      ...(showsNode ? [['node', node]] : []),
      ...Object.entries(fields),
      ['sequence', sequence],
      ['layout', source],
      ...(rounder
        ? [['caution', `It ends in zeros. If ${rounder} rounded it, only the time can be trusted.`]]
        : []),
    ];
    const bits = draw((field) => binary(BigInt(id) >> BigInt(field.shift), field.bits));
    const facts = columns(rows.map((row) => row.map(String)));
    return `${id}\n  ${facts.join('\n  ')}\n\n  ${bits.join('\n  ')}\n`;
  };
}

function describeTime(timestamp: number): string {
  const now = Date.now();
  const question = timestamp > now + PLAUSIBLE_LEAD_MS ? ': is the layout right?' : '';
  return `${showTime(timestamp)} (${relative(timestamp, now)}${question})`;
}
