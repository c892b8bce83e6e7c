import { realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { SnowflakeConfigError } from '../errors.js';
import { show, showCause } from '../show.js';
import { mayHoldPassword } from '../passwords.js';
import { flagsOf, type Command } from './command.js';
import { decode } from './commands/decode.js';
import { doctor } from './commands/doctor.js';
import { nodesExclude, nodesInclude } from './commands/exclusions.js';
import { fence } from './commands/fence.js';
import { generate } from './commands/generate.js';
import { layout } from './commands/layout.js';
import { nodes } from './commands/nodes.js';
import { publicIdDecode, publicIdEncode, publicIdKey } from './commands/public-id.js';
import { range } from './commands/range.js';
import { serve } from './commands/serve.js';
import { sqlFunctions, sqlGenerator, sqlPartitions } from './commands/sql.js';
import { loadEnvFile, notingEnvFile } from './env-file.js';
import { readArguments, required, type Arguments } from './flags.js';
import { commandHelp, overview, PROGRAM } from './help.js';
import { OutputClosed, Terminal, type Stdio } from './terminal.js';

const COMMANDS = [
  decode,
  generate,
  serve,
  range,
  layout,
  sqlFunctions,
  sqlPartitions,
  sqlGenerator,
  doctor,
  nodes,
  nodesExclude,
  nodesInclude,
  fence,
  publicIdKey,
  publicIdEncode,
  publicIdDecode,
];

/** Runs one command line. Resolves to its exit status: 0, 1 for a failure, or 2 for a usage error. */
export async function run(args: readonly string[], stdio: Stdio): Promise<number> {
  const terminal = new Terminal(stdio);
  let command: Command | undefined;
  let isUsageError = false;
  try {
    const given = withHelpAsFlag(readArguments(args));
    // The last match, so that "nodes exclude" wins over "nodes".
    command = COMMANDS.findLast(({ name }) =>
      name.split(' ').every((w, i) => w === given.words[i]),
    );
    await dispatch(command, given, terminal, stdio.env);
    await terminal.flush();
  } catch (error) {
    if (!(error instanceof OutputClosed)) terminal.fail(showCause(error));
    isUsageError = error instanceof SnowflakeConfigError;
    if (isUsageError) terminal.note(`See: ${PROGRAM} ${command ? `${command.name} ` : ''}--help`);
    await terminal.showProgress();
  }
  return isUsageError ? 2 : Number(terminal.failed);
}

function withHelpAsFlag(given: Arguments): Arguments {
  const [first, ...words] = given.words;
  return first === 'help' ? { ...given, words, flags: { help: true } } : given;
}

async function dispatch(
  command: Command | undefined,
  given: Arguments,
  terminal: Terminal,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const { flags, words } = given;
  if (flags.version) return terminal.print(version());
  if (flags.help) return terminal.print(command ? commandHelp(command) : overview(COMMANDS));
  refuseStrayPassword(given);
  if (!command) throw noSuchCommand(words[0]);
  const operands = words.slice(command.name.split(' ').length);
  checkArguments(command, given, operands);
  const hasFile = flags.dotenv !== undefined;
  if (hasFile) loadEnvFile(required(flags, 'dotenv'), env, terminal);
  await command.run({
    flags,
    operands,
    env: hasFile ? env : notingEnvFile(env, terminal),
    terminal,
  });
}

/** Error messages repeat the wrong value, so an address in the wrong place is refused before them. */
function refuseStrayPassword({ flags, words, unknown }: Arguments): void {
  const { store: _store, ...others } = flags;
  if ([...words, ...unknown, ...Object.values(others).map(String)].some(mayHoldPassword)) {
    throw new SnowflakeConfigError(
      'An argument seems to hold a password, so it is not shown. Only --store takes an address.',
    );
  }
}

function noSuchCommand(word: string | undefined): SnowflakeConfigError {
  if (word === undefined) return new SnowflakeConfigError(`${overview(COMMANDS)}\n`);
  const names = COMMANDS.map(({ name }) => name);
  const family = names.filter((name) => name.startsWith(`${word} `));
  if (family.length > 0) return new SnowflakeConfigError(`Use one of: ${family.join(', ')}.`);
  const advice = /^\d+$/.test(word)
    ? 'Put "decode" before an ID.'
    : `Use one of: ${names.join(', ')}.`;
  return new SnowflakeConfigError(`Unknown command ${show(word)}. ${advice}`);
}

function checkArguments(command: Command, given: Arguments, operands: readonly string[]): void {
  const known = flagsOf(command).map((name) => `--${name}`);
  const typed = [...given.unknown, ...Object.keys(given.flags).map((name) => `--${name}`)];
  const stray = typed.find((flag) => !known.includes(flag));
  if (stray) {
    throw new SnowflakeConfigError(
      `${command.name} has no option ${show(stray)}. It has: ${known.join(', ')}.`,
    );
  }
  if (operands.length > command.maxOperands) {
    throw new SnowflakeConfigError(
      `Too many arguments for "${command.name} ${command.usage}". Put quotes around a value that has spaces.`,
    );
  }
}

function version(): string {
  const load = createRequire(realpathSync(process.argv[1]));
  return (load(`${PROGRAM}/package.json`) as { version: string }).version;
}
