import { parseArgs } from 'node:util';
import { SnowflakeConfigError } from '../errors.js';
import { show } from '../show.js';
import { tidy } from '../typed-text.js';

/** Every flag: the placeholder for its value (none for a switch), and its line in the help. */
export const FLAGS = {
  layout: ['L', 'A preset, or fields as name:bits,... (SNOWFLAKE_LAYOUT)'],
  epoch: ['TIME', 'The start of tick 0 (SNOWFLAKE_EPOCH)'],
  'tick-ms': ['N', 'The length of a tick (SNOWFLAKE_TICK_MS)'],
  name: ['NAME', 'The name that the layout has in a urn'],
  node: ['N', '7, or datacenter=1,worker=7 (SNOWFLAKE_NODE)'],
  with: ['VALUES', 'The per-ID fields of the layout, as in shard=5'],
  namespace: ['NAME', 'The namespace of the leases (SNOWFLAKE_NAMESPACE)'],
  encoding: ['E', 'decimal (default), base32, base62, hex, uuid or urn'],
  count: ['N', 'How many IDs (default 1)'],
  dialect: ['D', 'postgres (default), or mysql, which is also for MariaDB'],
  prefix: ['NAME', 'Replaces "snowflake" in names; may be schema.name'],
  table: ['T', 'A table, or schema.table. Letter case counts'],
  column: ['NAME', 'The column or field that holds the IDs (default id)'],
  find: ['', 'Decode the IDs in any text, such as a log'],
  extend: ['', 'mysql only: add to a table that has its first partitions'],
  from: ['TIME', 'The start, which is included'],
  to: ['TIME', 'The end, which is not included'],
  by: ['PERIOD', 'day or month, in UTC'],
  store: ['URL', 'The address of a store, or a directory'],
  port: ['N', 'The port to listen on (default 6464)'],
  host: ['H', 'The address to listen on (default 127.0.0.1)'],
  socket: ['PATH', 'Listen on a Unix socket instead'],
  for: ['NAME', 'Who uses the nodes, such as billing-java'],
  above: ['N', 'Without a timestamp: the highest sequence in use'],
  force: ['', 'Accept a lease of over ten minutes'],
  all: ['', 'Also list nodes whose lease has ended'],
  json: ['', 'Print JSON, one object per line'],
  dotenv: ['FILE', 'Load settings from a .env file. The environment wins'],
  help: ['', 'Show this help'],
  version: ['', 'Show the version'],
} as const;

type FlagName = keyof typeof FLAGS;

export type Flags = {
  readonly [Name in FlagName]?: (typeof FLAGS)[Name][0] extends '' ? true : string;
};

export interface Arguments {
  readonly flags: Flags;
  readonly words: readonly string[];
  /** Flags that no command has, as typed but without their values, which may be secret. */
  readonly unknown: readonly string[];
}

/** @throws SnowflakeConfigError if a flag lacks its value, or a switch has one. */
export function readArguments(args: readonly string[]): Arguments {
  const options = Object.fromEntries(
    Object.entries(FLAGS).map(([name, [value]]) => [name, { type: value ? 'string' : 'boolean' }]),
  ) as Record<string, { type: 'string' | 'boolean' }>;
  // Not strict, since parseArgs' own messages repeat what was typed, and that may be a password.
  const { tokens } = parseArgs({
    args: [...args],
    options: {
      ...options,
      help: { type: 'boolean', short: 'h' },
      version: { type: 'boolean', short: 'v' },
    },
    strict: false,
    tokens: true,
  });
  const flags: Record<string, string | true> = {};
  const words: string[] = [];
  const unknown: string[] = [];
  for (const [position, token] of tokens.entries()) {
    // "-12" and "-psecret" come as one token for each character.
    if (token.index === tokens[position - 1]?.index) continue;
    if (token.kind === 'positional' || /^-\d/.test(args[token.index])) {
      words.push(args[token.index]);
    } else if (token.kind === 'option' && Object.hasOwn(FLAGS, token.name)) {
      if (token.name === 'dotenv' && flags.dotenv) {
        throw new SnowflakeConfigError('--dotenv is given twice, but takes only one file.');
      }
      flags[token.name] = valueOf(token.name as FlagName, token.value, token.inlineValue);
    } else if (token.kind === 'option') {
      unknown.push(token.rawName);
    }
  }
  return { flags, words, unknown };
}

function valueOf(name: FlagName, value?: string, inline?: boolean): string | true {
  const [placeholder] = FLAGS[name];
  if (!placeholder) {
    if (value === undefined) return true;
    throw new SnowflakeConfigError(`--${name} takes no value.`);
  }
  if (value !== undefined && (inline || !value.startsWith('--'))) return value;
  throw new SnowflakeConfigError(`--${name} needs a value: --${name} ${placeholder}.`);
}

/** @throws SnowflakeConfigError unless the flag was given. */
export function required(
  flags: Flags,
  name: 'table' | 'from' | 'to' | 'by' | 'store' | 'for' | 'dotenv' | 'host' | 'socket',
): string {
  const value = flags[name];
  if (value?.trim()) return value;
  throw new SnowflakeConfigError(`--${name} is ${value === undefined ? 'missing' : 'empty'}.`);
}

/** @throws SnowflakeConfigError unless `given` is one of `choices`, in any letter case. */
export function oneOf<T extends string>(flag: FlagName, given: string, choices: readonly T[]): T {
  const choice = choices.find((choice) => choice === tidy(given).toLowerCase());
  if (choice) return choice;
  throw new SnowflakeConfigError(`--${flag} is ${show(given)}. Use one of: ${choices.join(', ')}.`);
}
