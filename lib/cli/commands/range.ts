import { SnowflakeConfigError } from '../../errors.js';
import { range as rangeOf } from '../../layout/range.js';
import { showTime } from '../../show.js';
import type { Command } from '../command.js';
import { LAYOUT_FLAGS, layoutOf, needTimestamp, readTime } from '../settings.js';

export const range: Command = {
  name: 'range',
  usage: 'FROM TO',
  summary: 'Print the bounds of the IDs that were made in a period',
  details:
    'FROM is included and TO is not. A time is ISO 8601 (UTC unless it names a zone),\n' +
    'Unix ms, or "now".',
  flags: ['json', ...LAYOUT_FLAGS],
  maxOperands: 2,
  examples: ['$0 range 2026-01-01 2026-02-01', '$0 range --json 2026-01-01T09:00+01:00 now'],
  run(call) {
    const { flags, operands, terminal } = call;
    const { structure } = layoutOf(call);
    needTimestamp('range', structure);
    if (operands.length < 2) {
      throw new SnowflakeConfigError('range needs two times, as in: range 2026-01-01 2026-02-01');
    }
    const { gte, lt } = rangeOf(
      structure,
      readTime('FROM', operands[0]),
      readTime('TO', operands[1]),
    );
    terminal.print(flags.json ? JSON.stringify({ gte, lt }) : `id >= ${gte} AND id < ${lt}`);
    if (gte === lt) {
      terminal.note(
        `No ID is in this range. TO is not included, and layout "${structure.name}" runs from ${showTime(structure.epoch)} to ${showTime(structure.expiresAt)}.`,
      );
    }
  },
};
