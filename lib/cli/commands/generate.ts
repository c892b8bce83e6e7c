import { SnowflakeConfigError } from '../../errors.js';
import { createGenerator } from '../../generator/create-generator.js';
import { Problems } from '../../problems.js';
import { digitsToNumber } from '../../typed-text.js';
import type { Command } from '../command.js';
import { encodingOf, LAYOUT_FLAGS, layoutOf, nodeOf } from '../settings.js';

const MAX_BATCH = 4096;

export const generate: Command = {
  name: 'generate',
  usage: '--node N [--count N]',
  summary: 'Print new IDs, one per line',
  details:
    'Give it a node that nothing else uses. Runs that follow one another never repeat\n' +
    'an ID unless the clock steps back between them. Runs at once need a node each.',
  flags: ['node', 'count', 'encoding', ...LAYOUT_FLAGS, 'name'],
  maxOperands: 0,
  examples: [
    '$0 generate --node 1023 --count 5',
    '$0 generate --node datacenter=31,worker=31 --encoding base62',
  ],
  async run(call) {
    const { flags, terminal } = call;
    const { layout, structure } = layoutOf(call);
    if (!structure.timestamp) {
      throw new SnowflakeConfigError(
        `Layout "${structure.name}" has no timestamp, so a second run would repeat the first. Use createGenerator() with a store.`,
      );
    }
    const problems = new Problems();
    const count = problems.integer('--count', digitsToNumber(flags.count ?? 1), 0);
    const encoding = problems.attempt(() => encodingOf(call, structure));
    const node = problems.attempt(() => nodeOf(call, structure));
    problems.throwIfAny();

    const ids = await createGenerator({
      layout,
      node,
      // The next run remembers nothing of this one, so no ID may be ahead of the clock.
      maxDriftMs: 0,
      onEvent: ({ message }) => {
        terminal.note(message);
        void terminal.flush().catch(() => {});
      },
    });
    try {
      for (let left = count!; left > 0;) {
        const batch = await ids.nextIdsAsync(Math.min(left, structure.sequence.size, MAX_BATCH));
        left -= batch.length;
        terminal.print(batch.map((id) => (encoding ? layout.format(id, encoding) : id)).join('\n'));
        await terminal.flush();
      }
    } finally {
      await ids.close();
    }
  },
};
