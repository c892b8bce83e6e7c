// Has Spin turn the model into a C program for one search, and runs that program.
import { execFile } from 'node:child_process';
import { cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const MODEL = fileURLToPath(new URL('.', import.meta.url));
// Every state is stored whole: there is no BITSTATE or HC here, which could skip states.
// NOREDUCE, because partial-order reduction cannot see what the C code reads.
const FLAGS = [
  '-w',
  '-DSAFETY',
  '-DNOREDUCE',
  '-DNOCOMP',
  '-DNOFAIR',
  '-DNOBOUNDCHECK',
  '-DMEMLIM=8000',
];
// A state with no next step is no error here. The sizes are of the stack and the hash table.
const OPTIONS = ['-n', '-E'];
const SMALL = ['-m500000', '-w22'];
const LARGE = ['-m5000000', '-w26'];
const FINDINGS = [
  {
    verdict: 'duplicate',
    sign: /assertion violated.*isGiven/,
    text: 'Duplicate: the watched tick now has a second user.',
  },
  {
    verdict: 'too-far',
    sign: /assertion violated.*isTooFar/,
    text: 'Too far: the fence now ends more than four leases ahead.',
  },
];
const findingIn = (output) => FINDINGS.find(({ sign }) => sign.test(output));
const INCOMPLETE = /Search not completed|depth too small|out of memory|reached -DMEMLIM/;

/** Resolves to `safe`, a finding's verdict or `failed`, with Spin's figures and its output. */
export function search(settings, { isLarge }) {
  return inScratchFolder(async (run) => {
    await build(run, settings, [isLarge ? '-O2' : '-O1']);
    const output = await run('./pan', ...OPTIONS, ...(isLarge ? LARGE : SMALL));
    const isSafe = /errors: 0\n/.test(output) && !INCOMPLETE.test(output);
    return {
      verdict: findingIn(output)?.verdict ?? (isSafe ? 'safe' : 'failed'),
      states: Number(/(\S+) states, stored/.exec(output)?.[1]),
      megabytes: Number(/(\S+)\s+memory usage/.exec(output)?.[1]),
      seconds: Number(/elapsed time (\S+)/.exec(output)?.[1]),
      output,
    };
  });
}

/** The steps of a shortest way to a finding. */
export function trace(settings) {
  return inScratchFolder(async (run) => {
    await build(run, { ...settings, TRACE: 1 }, ['-O2', '-DBFS']);
    const output = await run('./pan', ...OPTIONS);
    const finding = findingIn(output);
    if (!finding) return output;
    const [steps] = (await run('./pan', '-r', '-S')).split(/^pan:1:/m);
    return steps + finding.text;
  });
}

async function build(run, settings, flags) {
  const defines = Object.entries(settings).map(([name, value]) => `-D${name}=${value}`);
  await run('spin', ...defines, '-a', 'protocol.pml');
  await run('gcc', ...FLAGS, ...flags, '-o', 'pan', 'pan.c');
}

async function inScratchFolder(work) {
  const cwd = await mkdtemp(join(tmpdir(), 'snowflake-model-'));
  const run = async (program, ...args) => {
    try {
      return (await promisify(execFile)(program, args, { cwd, maxBuffer: Infinity })).stdout;
    } catch (error) {
      const missing = `${program} is not installed. On Debian or Ubuntu: apt-get install spin gcc`;
      throw new Error(error.code === 'ENOENT' ? missing : `${error.message}\n${error.stdout}`);
    }
  };
  try {
    await cp(MODEL, cwd, { recursive: true });
    return await work(run);
  } finally {
    await rm(cwd, { recursive: true });
  }
}
