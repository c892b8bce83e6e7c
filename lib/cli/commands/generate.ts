import { SnowflakeConfigError } from '../../errors.js';
import type { SnowflakeEvent } from '../../events.js';
import type { ResolvedOptions } from '../../options/resolve-options.js';
import { startGenerator } from '../../start/start-generator.js';
import { perIdFields, type IdStructure } from '../../layout/id-structure.js';
import { splitPairs } from '../../layout/node.js';
import { readPerId } from '../../layout/per-id.js';
import { Problems } from '../../problems.js';
import { show } from '../../show.js';
import { digitsToNumber, isUnset } from '../../typed-text.js';
import type { Call, Command } from '../command.js';
import {
  encodingOf,
  LAYOUT_FLAGS,
  layoutOf,
  needNode,
  noteSharedNode,
  readAllOf,
  resolveSettings,
} from '../settings.js';

const MAX_BATCH = 4096;

export const generate: Command = {
  name: 'generate',
  usage: '[--count N]',
  summary: 'Print new IDs, one per line',
  details:
    'With a store, it leases a node as a service does. Without one, give it a --node that\n' +
    'nothing else uses, not even another run at the same time.',
  flags: ['store', 'namespace', 'node', 'with', 'count', 'encoding', ...LAYOUT_FLAGS, 'name'],
  maxOperands: 0,
  examples: [
    '$0 generate --node 1023 --count 5',
    '$0 generate --store "$DATABASE_URL" --count 5',
    '$0 generate --node datacenter=31,worker=31 --encoding base62',
    "$0 generate --layout 'timestamp:41,node:6,sequence:8,shard:8=?' --epoch 2026-01-01 --node 63 --with shard=5",
  ],
  async run(call) {
    const { flags, terminal } = call;
    const { layout, structure } = layoutOf(call);
    const problems = new Problems();
    const count = problems.integer('--count', digitsToNumber(flags.count ?? 1), 0);
    const encoding = problems.attempt(() => encodingOf(call, structure));
    const values = problems.attempt(() => readWith(flags.with, structure));
    const options = problems.attempt(() => optionsOf(call));
    problems.throwIfAny();

    const ids = await startGenerator(options!);
    try {
      const { nextIdsAsync } = values ? ids.with(values) : ids;
      for (let left = count!; left > 0;) {
        const batch = await nextIdsAsync(Math.min(left, structure.sequence.size, MAX_BATCH));
        left -= batch.length;
        terminal.print(batch.map((id) => (encoding ? layout.format(id, encoding) : id)).join('\n'));
        await terminal.flush();
      }
    } finally {
      await ids.close();
    }
  },
};

function optionsOf(call: Call): ResolvedOptions {
  const settings = readAllOf(call, 'node', 'storeUrl');
  if (!settings.storeUrl) needNode(call, settings);
  const options = resolveSettings(call, {
    onEvent({ message }: SnowflakeEvent) {
      call.terminal.note(message);
      void call.terminal.showProgress();
    },
  });
  if (options.storeUrl) return options;
  noteSharedNode(call, options.candidates.nodeAt(0));
  // The next run remembers nothing of this one, so no ID may be ahead of the clock.
  return { ...options, pace: { ...options.pace, maxDriftMs: 0 } };
}

/** The values that `--with` gives, or `undefined` for a layout that takes none. */
function readWith(
  text: string | undefined,
  structure: IdStructure,
): Record<string, number> | undefined {
  const names = perIdFields(structure).map(({ name }) => name);
  if (names.length === 0 && isUnset(text)) return undefined;
  const pairs = splitPairs(text ?? '') ?? [];
  const values = Object.fromEntries(
    pairs.map(([typed, value]) => [
      names.find((name) => name.toLowerCase() === typed.toLowerCase()) ?? typed,
      digitsToNumber(value) as number,
    ]),
  );
  if (names.length > 0 && (pairs.length === 0 || pairs.length > Object.keys(values).length)) {
    throw new SnowflakeConfigError(
      `--with is ${isUnset(text) ? 'missing' : show(text)}, but layout "${structure.name}" needs one value for each per-ID field, as in --with ${names.map((name) => `${name}=1`).join(',')}.`,
    );
  }
  readPerId('--with', values, structure);
  return values;
}
