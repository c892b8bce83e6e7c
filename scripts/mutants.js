// Shows that the tests can fail. In copies of the project, one for each core, breaks one rule at a
// time, and expects the tests named for it to notice.
// Usage: node scripts/mutants.js [text that a mutant's name contains]
import { execFile } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { MUTANTS } from './mutant-list.js';
import { staleMutants } from './stale-mutants.js';

const COPIED = ['lib', 'test', 'docs', 'package.json', 'jest.config.js', 'tsconfig.json'];
const JEST = ['--experimental-vm-modules', 'node_modules/jest/bin/jest.js'];
const FLAGS = ['--runInBand', '--forceExit', '--testTimeout=30000', '--json'];
/** A mutant hangs if its tests take this long, plus twice as long as they take without it. */
const PATIENCE_MS = 45_000;

const scratch = mkdtempSync(join(tmpdir(), 'snowflake-mutants-'));
const running = new AbortController();
process.on('exit', () => {
  running.abort();
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});
process.on('SIGINT', () => process.exit(130));

function stop(message) {
  console.error(message);
  process.exit(1);
}

function copyProject() {
  const copy = mkdtempSync(join(scratch, 'copy-'));
  for (const name of COPIED) cpSync(name, join(copy, name), { recursive: true });
  symlinkSync(resolve('node_modules'), join(copy, 'node_modules'), 'junction');
  return copy;
}

/** Does `work(item, copy)` for each item, in whichever copy is free. */
async function shareOut(items, work) {
  const queue = items.values();
  const drain = async (copy) => {
    for (const item of queue) await work(item, copy);
  };
  await Promise.all(copies.map(drain));
}

/** The results of the `named` tests, from one start of Jest, or `undefined` if the time ran out. */
async function runTests(copy, named, timeout) {
  const titles = new Set(named.map(({ title }) => title.replace(/[^\w ]/g, '.')));
  const specs = new Set(named.map(({ spec }) => spec));
  const report = join(copy, 'report.json');
  const args = [...JEST, ...FLAGS, `--outputFile=${report}`, `--cacheDirectory=${copy}-cache`];
  args.push('-t', [...titles].join('|'), '--runTestsByPath', ...specs);
  writeFileSync(report, '');
  const options = {
    cwd: copy,
    timeout,
    killSignal: 'SIGKILL',
    signal: running.signal,
    maxBuffer: Infinity,
  };
  const error = await new Promise((done) => execFile(process.execPath, args, options, done));
  if (error?.killed) return undefined;

  const text = readFileSync(report, 'utf8');
  if (!text) stop(`Jest gave no result. ${error?.message}`);
  const { testResults, numRuntimeErrorTestSuites } = JSON.parse(text);
  if (numRuntimeErrorTestSuites > 0) stop(`A spec did not load. ${error?.message}`);
  return testResults.flatMap(({ name, assertionResults }) =>
    assertionResults.map((result) => ({ ...result, spec: relative(copy, name) })),
  );
}

const resultsOf = ({ spec, title }, results) =>
  results.filter(
    (result) => result.spec === spec && result.fullName.toLowerCase().includes(title.toLowerCase()),
  );
const hasFailed = ({ status }) => status === 'failed';

/** The results with no mutant. A test that fails there, or does not exist, can prove nothing. */
async function runUnchanged(named) {
  const results = [];
  await shareOut(new Set(named.map(({ spec }) => spec)), async (spec, copy) => {
    const inSpec = named.filter((test) => test.spec === spec);
    results.push(...(await runTests(copy, inSpec)));
  });
  const broken = results.find(hasFailed);
  if (broken) stop(`"${broken.fullName}" fails with no mutant:\n${broken.failureMessages[0]}`);
  const absent = named.find((test) => resultsOf(test, results).length === 0);
  if (absent) stop(`${absent.spec} has no test "${absent.title}". Update scripts/mutant-list.js.`);
  return results;
}

/** Prints the verdict on a mutant, and returns whether each test named for it failed. */
async function isCaught({ name, file, from, to, caughtBy }, copy) {
  const usualMs = caughtBy
    .flatMap((test) => resultsOf(test, unchanged))
    .reduce((sum, { duration }) => sum + duration, 0);
  const path = join(copy, file);
  const original = readFileSync(path, 'utf8');
  writeFileSync(path, original.split(from).join(to));
  const results = await runTests(copy, caughtBy, PATIENCE_MS + 2 * usualMs);
  writeFileSync(path, original);

  if (!results) {
    console.log(`HUNG     ${name}\n         Name a test that ends, and fails.`);
    return false;
  }
  const missed = caughtBy.filter((test) => !resultsOf(test, results).some(hasFailed));
  console.log(`${missed.length > 0 ? 'SURVIVED' : 'caught  '} ${name}`);
  for (const { spec, title } of missed) console.log(`         missed by ${spec}: ${title}`);
  return missed.length === 0;
}

const mutants = MUTANTS.filter(({ name }) => name.includes(process.argv[2] ?? ''));
if (mutants.length === 0) stop(`No mutant's name contains "${process.argv[2]}".`);
const stale = staleMutants(mutants);
if (stale.length > 0) stop(`Update scripts/mutant-list.js.\n${stale.join('\n')}`);

const copies = Array.from(
  { length: Math.min(availableParallelism(), mutants.length) },
  copyProject,
);
const unchanged = await runUnchanged(mutants.flatMap(({ caughtBy }) => caughtBy));
let caught = 0;
await shareOut(mutants, async (mutant, copy) => {
  if (await isCaught(mutant, copy)) caught++;
});
console.log(`${caught} of ${mutants.length} mutants were caught.`);
process.exitCode = caught === mutants.length ? 0 : 1;
