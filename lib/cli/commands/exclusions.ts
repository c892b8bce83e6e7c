import { SnowflakeConfigError } from '../../errors.js';
import type { IdStructure } from '../../layout/id-structure.js';
import { checkExclusionName, Exclusions, type OnWait } from '../../lease/exclusions.js';
import { isExclusion, isReleased, processOf, type NodeRecord } from '../../lease/record.js';
import { reasonOf, UnknownOutcome } from '../../lease/store-link.js';
import type { LeaseTerms } from '../../lease/terms.js';
import { show, showCause, showTime } from '../../show.js';
import { tidy } from '../../typed-text.js';
import type { Call, Command } from '../command.js';
import { duration } from '../display/quantities.js';
import { required } from '../flags.js';
import { LAYOUT_FLAGS, termsOf } from '../settings.js';
import { RUNTIME } from '../store.js';
import { withStoreToWrite } from '../writing.js';

/** Each node gets a record that is never deleted, so a slip must not write millions of them. */
const MAX_NODES = 1024;

const WAITS = {
  fence: 'Waiting for a fence to end, because the store is new or may have forgotten a lease.',
  'earlier IDs': "Waiting until the node's last IDs are old enough for a clock that is behind.",
};

export const nodesExclude: Command = {
  name: 'nodes exclude',
  usage: 'RANGE --for NAME',
  summary: 'Keep nodes for an issuer that cannot lease, such as a Java service',
  details:
    'RANGE is one node, such as 7, or several, such as 0-15. No service will lease them.\n' +
    'A node that is in use is left alone, and the exit status is then 1. It is safe to\n' +
    'run the command again. Start the other issuer only after the command has succeeded.\n' +
    'If the store may have lost writes, the command raises a fence and waits for its end.',
  flags: ['for', 'store', 'namespace', ...LAYOUT_FLAGS],
  maxOperands: 1,
  examples: ['$0 nodes exclude 0-15 --for billing-java --store "$DATABASE_URL"'],
  async run(call) {
    const { terminal } = call;
    const terms = termsOf('nodes exclude', call);
    const nodes = readNodes(call.operands[0], terms.structure);
    const name = tidy(required(call.flags, 'for'));
    checkExclusionName('--for', name);
    const onWait: OnWait = (leftMs, cause) => {
      terminal.note(`${WAITS[cause]} Time left: ${duration(Math.ceil(leftMs / 1000) * 1000)}.`);
      return terminal.showProgress();
    };
    await changeEach(call, terms, nodes, async (exclusions, node) => {
      const { outcome, before } = await exclusions.exclude(node, name, onWait);
      if (outcome === 'held') {
        terminal.fail(`Node ${node} was not excluded. ${describeHolder(before)}`);
      } else if (outcome === 'already-excluded') {
        terminal.print(`Node ${node} was already excluded for ${name}.`);
      } else {
        terminal.print(`Node ${node} is now excluded for ${name}. ${describeEarlierUse(before)}`);
      }
    });
    if (terminal.failed) {
      terminal.note(
        `Do not let ${name} use a node that was not excluded. Choose other nodes, or restart each holder so that it moves to another node, and run this command again.`,
      );
    }
  },
};

export const nodesInclude: Command = {
  name: 'nodes include',
  usage: 'RANGE',
  summary: 'Give excluded nodes back, so that services can lease them',
  details:
    'Stop the other issuer first. The nodes become free one lease later, in case its clock\n' +
    'was ahead. The length of a lease comes from SNOWFLAKE_LEASE_MS. To undo this command,\n' +
    'run "nodes exclude" with the same name.',
  flags: ['store', 'namespace', ...LAYOUT_FLAGS],
  maxOperands: 1,
  examples: ['$0 nodes include 0-15 --store "$DATABASE_URL"'],
  async run(call) {
    const terms = termsOf('nodes include', call);
    const nodes = readNodes(call.operands[0], terms.structure);
    await changeEach(call, terms, nodes, async (exclusions, node) => {
      const { outcome, holder, ceiling } = await exclusions.include(node);
      call.terminal.print(
        outcome === 'included'
          ? `Node ${node} is no longer excluded for ${processOf(holder)}. It can be leased after ${showTime(ceiling)}.`
          : `Node ${node} was not excluded, and is left as it is.`,
      );
    });
  },
};

/** Shows each result at once, so that a run that is cut short has still said what it did. */
function changeEach(
  call: Call,
  terms: LeaseTerms,
  nodes: readonly number[],
  change: (exclusions: Exclusions, node: number) => Promise<void>,
): Promise<void> {
  return withStoreToWrite(call, terms, async (link) => {
    const exclusions = new Exclusions(link, terms, RUNTIME);
    for (const node of nodes) {
      try {
        await change(exclusions, node);
      } catch (error) {
        const cause =
          error instanceof UnknownOutcome
            ? `The store failed: ${reasonOf(error)}. That node may or may not have been changed. It is safe to run the command again.`
            : showCause(error);
        throw new Error(`Stopped at node ${node}. ${cause}`);
      }
      await call.terminal.showProgress();
    }
  });
}

function readNodes(text: string | undefined, { name, maxNodes }: IdStructure): number[] {
  const match = /^(\d+)(?:\s*(?:\p{Pd}|\.\.)\s*(\d+))?$/u.exec(tidy(text ?? ''));
  const given = `RANGE is ${text === undefined ? 'missing' : show(text)}`;
  const [first, last] = [Number(match?.[1]), Number(match?.[2] ?? match?.[1])];
  if (!match || first > last) {
    throw new SnowflakeConfigError(
      `${given}. Give one node, such as 7, or the lowest and the highest, such as 0-15. Use whole nodes, as in the first column of "nodes".`,
    );
  }
  if (last >= maxNodes) {
    throw new SnowflakeConfigError(
      `${given}, but layout "${name}" has only the nodes 0 to ${maxNodes - 1}.`,
    );
  }
  if (last - first >= MAX_NODES) {
    throw new SnowflakeConfigError(
      `${given}, but one run takes at most ${MAX_NODES} nodes. To keep services off so many, set SNOWFLAKE_LEASE_RANGE.`,
    );
  }
  return Array.from({ length: last - first + 1 }, (_, i) => first + i);
}

function describeHolder(record: NodeRecord): string {
  const [holder, until] = [processOf(record.holder), showTime(record.ceiling)];
  if (isExclusion(record)) return `It is already excluded for ${holder}.`;
  return isReleased(record)
    ? `${holder} has released it, but its IDs may be dated up to ${until}. Try again after that.`
    : `It is reserved by ${holder} until ${until}.`;
}

/** An exclusion protects only the future. A backfill also needs to know about the past. */
function describeEarlierUse({ ceiling }: NodeRecord): string {
  return ceiling === 0
    ? 'The store has no record of earlier use.'
    : `It may have earlier IDs, dated up to ${showTime(ceiling)}.`;
}
