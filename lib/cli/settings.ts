import { statSync } from 'node:fs';
import { SnowflakeConfigError } from '../errors.js';
import { processHost } from '../host.js';
import { defineLayout } from '../layout/define-layout.js';
import { checkEncoding, ENCODINGS, type Encoding } from '../layout/encodings.js';
import { structureOf, type IdStructure } from '../layout/id-structure.js';
import { readInstant } from '../layout/instant.js';
import type { AnyLayout } from '../layout/layout.js';
import type { LeaseTerms } from '../lease/terms.js';
import { checkOptions, type CheckedOptions } from '../options/check-options.js';
import { deploymentOf } from '../options/deployment.js';
import { checkNotCut, readEnvFile } from '../options/env-file.js';
import { lostSettings, unreadSettings, type UnreadSetting } from '../options/lost-settings.js';
import { OptionReader } from '../options/option-reader.js';
import { SETTINGS, type Option } from '../options/option-table.js';
import { unloadedSettings } from '../options/options-from-config.js';
import { resolveOptions, type ResolvedOptions } from '../options/resolve-options.js';
import { optionsFromSettings, type Given, type Options } from '../options/settings.js';
import { isUnset, tidy } from '../typed-text.js';
import type { Call } from './command.js';
import { oneOf, required, type Flags } from './flags.js';

export const LAYOUT_FLAGS = ['layout', 'epoch', 'tick-ms'] as const;

const FLAG_OF: Partial<Record<Option, keyof Flags>> = {
  layout: 'layout',
  epoch: 'epoch',
  tickMs: 'tick-ms',
  node: 'node',
  storeUrl: 'store',
  'lease.namespace': 'namespace',
};

const LAYOUT_OPTIONS: Option[] = ['layout', 'epoch', 'tickMs'];

type Input = Pick<Call, 'flags' | 'env'>;

/** Looks up a setting: its flag if that is given, or else its variable. */
export function lookupIn({ flags, env }: Input): (setting: string) => Given {
  const envText = flags.dotenv ? readEnvFile(flags.dotenv) : '';
  return (setting) => {
    const flag = FLAG_OF[SETTINGS.get(setting)!];
    if (!flag || (flags[flag] === undefined && !isUnset(env[setting]))) {
      return checkNotCut({ name: setting, value: env[setting] }, envText);
    }
    return { name: `--${flag}`, value: flag === 'store' ? storeUrlIn(flags) : flags[flag] };
  };
}

/** The options that the module would make from the same settings, with `overrides` as its code. */
export function resolveSettings(input: Input, overrides: Options = {}): ResolvedOptions {
  const options = optionsFromSettings(lookupIn(input), overrides, unreadIn(input));
  return resolveOptions(options, processHost, { env: input.env });
}

/** Reads only the layout and the `wanted` settings: a wrong SNOWFLAKE_NODE must not stop `decode`. */
export function readSettings(input: Input, ...wanted: Option[]): CheckedOptions {
  return checkedBy(readerOf(input, wanted), input);
}

/** As `readSettings`, for a command that a lost setting would send to the wrong records. */
export function readAllOf(input: Input, ...wanted: Option[]): CheckedOptions {
  const reader = readerOf(input, wanted);
  for (const message of lostSettings(reader.options)) reader.problems.add(message);
  reader.problems.throwIfAny();
  return checkedBy(reader, input);
}

/** The layout that the flags give, or else the variables. */
export function layoutOf(input: Input): { layout: AnyLayout; structure: IdStructure } {
  const reader = readerOf(input, []);
  let layout = reader.layout()!;
  reader.problems.throwIfAny();
  if (input.flags.name !== undefined) {
    const { timestamp, epoch, tickMs } = structureOf(layout)!;
    layout = defineLayout({
      name: input.flags.name,
      fields: layout.fields,
      ...(timestamp && { epoch: new Date(epoch), tickMs }),
    });
  }
  return { layout, structure: structureOf(layout)! };
}

/** The terms for a command that writes. It heeds the fence even if the application has it off. */
export function termsOf(command: string, input: Input): LeaseTerms {
  const { terms } = readAllOf(
    input,
    'storeUrl',
    'lease.namespace',
    'lease.durationMs',
    'lease.fence',
  );
  if (command !== 'fence') needTimestamp(command, terms.structure);
  return terms.fenceMode === 'off' ? { ...terms, fenceMode: 'on' } : terms;
}

/** @throws SnowflakeConfigError unless the command was given a complete node. */
export function needNode(input: Input, { structure, lack }: CheckedOptions): void {
  const isMissing = structure.maxNodes > 1 && isUnset(lookupIn(input)('SNOWFLAKE_NODE').value);
  if (!isMissing && !lack) return;
  throw new SnowflakeConfigError(
    `${isMissing ? '--node is missing' : lack}, and a node is never guessed. Choose one from 0 to ${structure.maxNodes - 1} that nothing else uses.`,
  );
}

/** For a command that issues IDs on a node that no store checks. */
export function noteSharedNode({ flags, env, terminal }: Call, node: number): void {
  if (flags.node !== undefined || isUnset(env.SNOWFLAKE_NODE)) return;
  terminal.note(
    `Node ${node} comes from SNOWFLAKE_NODE. If an application runs on it too, IDs can repeat: give --node one of its own.`,
  );
}

/** `undefined` stands for decimal. */
export function encodingOf({ flags }: Input, structure: IdStructure): Encoding | undefined {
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

export function isDirectory(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** `--store` also takes a bare directory. */
function storeUrlIn(flags: Flags): string | undefined {
  if (flags.store === undefined) return undefined;
  const text = tidy(required(flags, 'store'));
  return /^\.{0,2}[/\\][^@=]*$/.test(text) || isDirectory(text) ? `file:${text}` : text;
}

function checkedBy(reader: OptionReader, { env }: Input): CheckedOptions {
  const checked = checkOptions(reader, deploymentOf(env));
  reader.problems.throwIfAny();
  return checked!;
}

function readerOf(input: Input, more: Option[]): OptionReader {
  const wanted = [...LAYOUT_OPTIONS, ...more];
  const lookup = lookupIn(input);
  const options = optionsFromSettings(
    (name) => (wanted.includes(SETTINGS.get(name)!) ? lookup(name) : { name, value: undefined }),
    {},
    unreadIn(input).filter(({ option }) => wanted.includes(option)),
  );
  return new OptionReader(options as Options);
}

/** An empty flag, such as `--epoch=`, says that the setting is left out on purpose. */
function unreadIn({ flags, env }: Input): UnreadSetting[] {
  const unloaded = flags.dotenv ? [] : unloadedSettings(env, 'add --dotenv .env');
  return [...unreadSettings(env), ...unloaded].filter(({ option }) => {
    const flag = FLAG_OF[option];
    return !flag || flags[flag] === undefined;
  });
}
