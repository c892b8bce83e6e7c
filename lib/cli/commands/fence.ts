import { SnowflakeConfigError } from '../../errors.js';
import type { IdStructure } from '../../layout/id-structure.js';
import { countAbove, valuesPerMs } from '../../lease/counter-fence.js';
import { Fence, type View } from '../../lease/fence.js';
import { reasonOf, UnknownOutcome } from '../../lease/store-link.js';
import { show, showTime } from '../../show.js';
import { tidy } from '../../typed-text.js';
import type { Command } from '../command.js';
import { duration, relative } from '../display/quantities.js';
import { LAYOUT_FLAGS, termsOf } from '../settings.js';
import { RUNTIME } from '../store.js';
import { withStoreToWrite } from '../writing.js';

export const fence: Command = {
  name: 'fence',
  usage: '[--store URL]',
  summary: 'Keep IDs unique after the store was restored from a backup, or wiped',
  details:
    'Run it once, before replicas reconnect. It marks the near future as used on every\n' +
    'node, so that new leases begin after all those that the store has forgotten.\n' +
    'Set SNOWFLAKE_LEASE_MS to the longest lease that any replica has.\n' +
    'A layout with no timestamp and under 42 sequence bits needs --above. Stop every\n' +
    'replica first, and then give the highest sequence that was issued.',
  flags: ['store', 'namespace', 'force', 'above', ...LAYOUT_FLAGS],
  maxOperands: 0,
  examples: ['$0 fence --store "$DATABASE_URL"'],
  async run(call) {
    const { flags, terminal } = call;
    const terms = { ...termsOf('fence', call), fenceMode: 'on' as const };
    const highest = readHighest(flags.above, terms.structure);
    await withStoreToWrite(call, terms, async (link) => {
      const fence = new Fence(link, terms, RUNTIME, flags.force ? 'forced command' : 'command');
      if (highest === undefined) {
        return terminal.print(describeFence(await fence.raiseByHand().catch(explain)));
      }
      await countAbove(link, terms, fence, highest).catch(explain);
      terminal.print(
        `Every node now counts on above ${highest}, or above its own ceiling if that is higher. You can start replicas now.\n` +
          'A replica that ran while you looked for that value can repeat IDs. If one did, stop it and do this again.\n' +
          'Do not put this command in a start script. After a wipe, its old value would repeat IDs.',
      );
    });
  },
};

function readHighest(given: string | undefined, structure: IdStructure): number | undefined {
  const { name, timestamp, sequence } = structure;
  if (given === undefined && (timestamp || valuesPerMs(structure) > 0)) return undefined;
  if (timestamp) {
    throw new SnowflakeConfigError(`Layout "${name}" has a timestamp, so leave --above out.`);
  }
  const text = tidy(given ?? '');
  if (/^\d+$/.test(text) && Number(text) < sequence.size) return Number(text);
  throw new SnowflakeConfigError(
    `--above is ${given === undefined ? 'missing' : show(given)}. Layout "${name}" has no timestamp, so stop every replica, and then give the highest sequence that was issued on any node, from 0 to ${sequence.size - 1}. "decode" shows the sequence of an ID.`,
  );
}

function describeFence({ now, fence }: View): string {
  const twoLeases = `two leases (${duration(2 * fence.leaseMs)})`;
  return [
    `The fence is raised until ${showTime(fence.until)} (${relative(fence.until, now)}).`,
    `It assumes a lease of ${fence.leaseMs} ms. You can start replicas now, unless one of these is true:`,
    '',
    '- A replica had a longer lease. Set SNOWFLAKE_LEASE_MS to it, and run this command again.',
    `- Some replicas have the fence off. Stop those for ${twoLeases}.`,
    `- A fence already stood when the records were lost. Stop all replicas for ${twoLeases}.`,
    '  If so, the replicas logged "a fence was raised" shortly before the loss.',
    '- You had excluded nodes, and the command "nodes" no longer shows them. Exclude them again.',
    '',
    'Do not put this command in a start script. Each run adds at least half a lease to the fence.',
  ].join('\n');
}

function explain(error: unknown): never {
  if (!(error instanceof UnknownOutcome)) throw error;
  throw new Error(
    `The store failed: ${reasonOf(error)}. The fence may not have been raised, so run the command again before you start any replica.`,
  );
}
