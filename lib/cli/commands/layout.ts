import { SnowflakeConfigError } from '../../errors.js';
import type { Layout } from '../../layout/layout.js';
import { perIdFields, type PlacedField, type IdStructure } from '../../layout/id-structure.js';
import { showTime } from '../../show.js';
import { isUnset } from '../../typed-text.js';
import type { Command } from '../command.js';
import { columns } from '../display/columns.js';
import { binary, diagramOf } from '../display/diagram.js';
import { duration, grouped, relative } from '../display/quantities.js';
import { LAYOUT_FLAGS, layoutOf } from '../settings.js';

export const layout: Command = {
  name: 'layout',
  usage: '[LAYOUT]',
  summary: "Show a layout's bits, nodes, rate and last date",
  details:
    'LAYOUT is a preset, or fields as name:bits, most significant first. A field with\n' +
    'a value, such as version:2=1, is a constant, and one such as shard:8=? is set for\n' +
    'each ID. Their epoch is today unless given.',
  flags: ['json', ...LAYOUT_FLAGS],
  maxOperands: 1,
  examples: [
    '$0 layout sonyflake',
    '$0 layout timestamp:41,machine:10,sequence:12',
    '$0 layout timestamp:31,sequence:12,node:10 --tick-ms 1000 --epoch 2026-01-01',
  ],
  run({ flags, operands: [operand], env, terminal }) {
    if (operand !== undefined && flags.layout !== undefined) {
      throw new SnowflakeConfigError('Give the layout once: as an argument, or with --layout.');
    }
    const given = { ...flags, layout: operand ?? flags.layout };
    const isTimedList = /(?:^|[^\w-])timestamp\s*:/i.test(
      given.layout ?? env.SNOWFLAKE_LAYOUT ?? '',
    );
    if (isTimedList && isUnset(flags.epoch ?? env.SNOWFLAKE_EPOCH)) {
      given.epoch = showTime(Date.now()).slice(0, 10);
    }
    const { layout, structure } = layoutOf({ flags: given, env });
    if (given.epoch !== flags.epoch) terminal.note('No --epoch was given, so this takes today.');
    const maxId = largestId(structure);
    if (flags.json) return terminal.print(JSON.stringify({ ...layout, maxId: String(maxId) }));

    const draw = diagramOf(structure, terminal.hasColour);
    const blocks = [
      draw(({ name, bits, value }) =>
        value === undefined ? name[0].repeat(bits) : binary(BigInt(value), bits),
      ),
      columns(structure.fields.map((field) => describeField(field, structure))),
      columns([
        ['nodes', grouped(structure.maxNodes)],
        ...(structure.timestamp
          ? describeTime(layout as Layout)
          : [['IDs', `${grouped(structure.sequence.size)} on each node, counted in a store`]]),
        ['largest ID', String(maxId)],
        ['fits', describeFit(maxId)],
      ]),
    ];
    terminal.print(`${structure.name}: ${structure.bits} bits`);
    for (const block of blocks) terminal.print(`\n  ${block.join('\n  ')}`);
  },
};

function largestId(structure: IdStructure): bigint {
  return perIdFields(structure).reduce(
    (id, { size, shift }) => id + (BigInt(size - 1) << BigInt(shift)),
    structure.pack(structure.lastTick, structure.maxNodes - 1, structure.sequence.size - 1),
  );
}

function describeField(field: PlacedField, structure: IdStructure): string[] {
  const { name, bits, value, size } = field;
  const width = `${String(bits).padStart(2)} bit${bits > 1 ? 's' : ''}`;
  if (value !== undefined) return [name, width, `always ${value}`];
  const values =
    field === structure.timestamp
      ? `${duration(structure.expiresAt - structure.epoch)}, in ticks of ${grouped(structure.tickMs)} ms`
      : `0 to ${grouped(size - 1)}${field.perId ? ', set for each ID' : ''}`;
  return [name, width, size < 2 ** bits ? `${values} (the sign bit stays 0)` : values];
}

function describeTime({ idsPerSecond, epoch, expiresAt }: Layout): string[][] {
  const rate = idsPerSecond < 100 ? Number(idsPerSecond.toPrecision(3)) : Math.floor(idsPerSecond);
  const last = expiresAt.getTime() - 1;
  return [
    ['IDs per second', `${grouped(rate)} on each node`],
    ['epoch', showTime(epoch)],
    ['last date', `${showTime(last)} (${relative(last, Date.now())})`],
  ];
}

function describeFit(maxId: bigint): string {
  if (maxId <= Number.MAX_SAFE_INTEGER) return 'BIGINT, and a JavaScript number';
  return `${maxId < 2n ** 63n ? 'BIGINT' : 'NUMERIC(39)'}, but not a JavaScript number`;
}
