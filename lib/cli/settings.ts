import { optionsFromSettings, type Lookup } from '../options/from-settings.js';
import { SnowflakeConfigError } from '../errors.js';
import { nameOf } from '../options/origins.js';
import { readLease } from '../options/lease-options.js';
import { readLayout } from '../options/resolve-options.js';
import { defineLayout } from '../layout/define-layout.js';
import { checkEncoding, ENCODINGS, type Encoding } from '../layout/encodings.js';
import { readInstant } from '../layout/instant.js';
import type { AnyLayout } from '../layout/layout.js';
import { readNode } from '../layout/node.js';
import { packNode, structureOf, type IdStructure } from '../layout/id-structure.js';
import type { LeaseTerms } from '../lease/terms.js';
import type { Setting } from '../options/settings.js';
import { Problems } from '../problems.js';
import { mayHoldPassword } from '../passwords.js';
import { isUnset, tidy } from '../typed-text.js';
import type { Call } from './command.js';
import { oneOf, type Flags } from './flags.js';
import { PROGRAM } from './help.js';

export const LAYOUT_FLAGS = ['layout', 'epoch', 'tick-ms'] as const;

const FLAG_OF: Partial<Record<Setting, keyof Flags>> = {
  SNOWFLAKE_LAYOUT: 'layout',
  SNOWFLAKE_EPOCH: 'epoch',
  SNOWFLAKE_TICK_MS: 'tick-ms',
  SNOWFLAKE_NODE: 'node',
  SNOWFLAKE_NAMESPACE: 'namespace',
};

type Given = Pick<Call, 'flags' | 'env'>;

/** The layout that the flags give, or else the variables. */
export function layoutOf(given: Given): { layout: AnyLayout; structure: IdStructure } {
  const options = optionsOf(given);
  const problems = new Problems();
  let layout = readLayout(options, problems)!;
  problems.throwIfAny();
  if (given.flags.name !== undefined) {
    const { timestamp, epoch, tickMs } = structureOf(layout)!;
    layout = defineLayout({
      name: given.flags.name,
      fields: layout.fields,
      ...(timestamp && { epoch: new Date(epoch), tickMs }),
    });
  }
  return { layout, structure: structureOf(layout)! };
}

/** The complete node that a command issues IDs on. It says how to keep the application off it. */
export function nodeOf(call: Call, structure: IdStructure, issuer: string): number {
  const options = optionsOf(call, 'SNOWFLAKE_NODE');
  const label = nameOf(options, 'node');
  const problems = new Problems();
  const values = readNode(label, options.node, structure, problems);
  problems.throwIfAny();
  const lacking = structure.nodeFields.filter(({ name }) => !Object.hasOwn(values, name));
  if (lacking.length > 0) {
    const fault = isUnset(options.node)
      ? '--node is missing'
      : `${label} lacks ${lacking.map(({ name }) => name).join(' and ')}`;
    throw new SnowflakeConfigError(
      `${fault}, and a node is never guessed. Choose one from 0 to ${structure.maxNodes - 1} that nothing else uses. If your services lease their nodes, keep them off it with "nodes exclude".`,
    );
  }
  const node = packNode(structure.nodeFields, values);
  if (label === 'SNOWFLAKE_NODE') {
    call.terminal.note(
      `Node ${node} comes from SNOWFLAKE_NODE. If an application runs on it too, IDs can repeat: give --node one of its own.`,
    );
  } else if (
    structure.timestamp &&
    structure.maxNodes > 1 &&
    !isUnset(call.env.SNOWFLAKE_STORE_URL)
  ) {
    call.terminal.note(
      `A store is set, so a service may lease node ${node} too, and IDs would then repeat. If you have not yet excluded the node, run this with the same settings: npx ${PROGRAM} nodes exclude ${node} --for ${issuer}`,
    );
  }
  return node;
}

export function namespaceOf(given: Given): string {
  const problems = new Problems();
  const { namespace } = readLease(optionsOf(given, 'SNOWFLAKE_NAMESPACE'), 1, problems);
  problems.throwIfAny();
  return namespace;
}

/** The terms for a command that writes. It heeds the fence even if the application has it off. */
export function termsOf(command: string, given: Given): LeaseTerms {
  const { structure } = layoutOf(given);
  if (command !== 'fence') needTimestamp(command, structure);
  const options = optionsOf(given, 'SNOWFLAKE_NAMESPACE', 'SNOWFLAKE_LEASE_MS');
  const problems = new Problems();
  const lease = readLease(options, structure.tickMs, problems);
  problems.throwIfAny();
  const isStrict = tidy(given.env.SNOWFLAKE_FENCE ?? '').toLowerCase() === 'strict';
  return { ...lease, structure, fenceMode: isStrict ? 'strict' : 'on' };
}

/** `undefined` stands for decimal. */
export function encodingOf({ flags }: Given, structure: IdStructure): Encoding | undefined {
  const encoding = oneOf('encoding', flags.encoding ?? 'decimal', ['decimal', ...ENCODINGS]);
  if (encoding === 'decimal') return undefined;
  checkEncoding(structure, encoding);
  return encoding;
}

/** As `readInstant`, and also `now`, or a month such as `2026-01` for its first moment. */
export function readTime(label: string, given: string): number {
  const text = tidy(given);
  if (text.toLowerCase() === 'now') return Date.now();
  return readInstant(label, /^\d{4}-\d\d$/.test(text) ? `${text}-01` : text);
}

export function needTimestamp(command: string, structure: IdStructure): void {
  if (structure.timestamp) return;
  throw new SnowflakeConfigError(
    `${command} needs a timestamp, but layout "${structure.name}" has none.`,
  );
}

/** Looks up a setting: its flag if that is given, or else its variable. */
export function lookupIn({ flags, env }: Given): Lookup {
  return (setting) => {
    const flag = FLAG_OF[setting];
    if (flag && (flags[flag] !== undefined || isUnset(env[setting]))) {
      return { name: `--${flag}`, value: flags[flag] };
    }
    // Commands print the namespace. An address in any other setting is cut short before it is shown.
    if (setting === 'SNOWFLAKE_NAMESPACE' && mayHoldPassword(env[setting]!)) {
      throw new SnowflakeConfigError(
        `${setting} seems to hold a password, so it is not shown. An address belongs in SNOWFLAKE_STORE_URL.`,
      );
    }
    return { name: setting, value: env[setting] };
  };
}

/** Reads the layout and only the `extra` settings: a wrong SNOWFLAKE_NODE must not stop `decode`. */
function optionsOf(given: Given, ...extra: Setting[]): Record<string, unknown> {
  const wanted = ['SNOWFLAKE_LAYOUT', 'SNOWFLAKE_EPOCH', 'SNOWFLAKE_TICK_MS', ...extra];
  const lookup = lookupIn(given);
  return {
    ...optionsFromSettings((name) =>
      wanted.includes(name) ? lookup(name) : { name, value: undefined },
    ),
  };
}
