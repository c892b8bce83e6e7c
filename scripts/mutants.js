// Shows that the tests can fail. In a copy of the project, breaks one rule of the reservation
// protocol at a time, and expects the tests named for it to notice.
// Usage: node scripts/mutants.js [text that a mutant's name contains]
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { MUTANTS } from './mutant-list.js';

const COPIED = ['lib', 'test', 'package.json', 'jest.config.js', 'tsconfig.json'];
const JEST = ['--experimental-vm-modules', 'node_modules/jest/bin/jest.js', '--runInBand'];
const RUN_LIMIT_MS = 600_000;

const mutants = MUTANTS.filter(({ name }) => name.includes(process.argv[2] ?? ''));
const copy = mkdtempSync(join(tmpdir(), 'snowflake-mutants-'));
process.on('exit', () => rmSync(copy, { recursive: true, force: true }));
process.on('SIGINT', () => process.exit(130));

function stop(message) {
  console.error(message);
  process.exit(1);
}

/** The tests that failed. A spec that does not even load has none, and so catches no mutant. */
function failuresIn(specs, title = '') {
  const pattern = title.replace(/[^\w ]/g, '.');
  const args = [...JEST, '--json', `--cacheDirectory=${join(copy, 'cache')}`, '-t', pattern];
  const run = spawnSync(process.execPath, [...args, '--runTestsByPath', ...specs], {
    cwd: copy,
    encoding: 'utf8',
    timeout: RUN_LIMIT_MS,
    maxBuffer: Infinity,
  });
  if (!run.stdout) stop(`Jest gave no result: ${run.error ?? run.signal ?? run.stderr}`);
  const { testResults, numRuntimeErrorTestSuites } = JSON.parse(run.stdout);
  if (numRuntimeErrorTestSuites > 0) stop(`A spec did not load:\n${run.stderr}`);
  return testResults
    .flatMap(({ assertionResults }) => assertionResults)
    .filter(({ status }) => status === 'failed');
}

/** The tests that should have caught the mutant, and did not. */
function missedBy({ file, from, to, caughtBy }) {
  const path = join(copy, file);
  const original = readFileSync(path, 'utf8');
  writeFileSync(path, original.split(from).join(to));
  const missed = caughtBy.filter(({ spec, title }) => failuresIn([spec], title).length === 0);
  writeFileSync(path, original);
  return missed;
}

if (mutants.length === 0) stop(`No mutant's name contains "${process.argv[2]}".`);
for (const name of COPIED) cpSync(name, join(copy, name), { recursive: true });
symlinkSync(resolve('node_modules'), join(copy, 'node_modules'), 'junction');

const stale = mutants.filter(
  ({ file, from }) => readFileSync(file, 'utf8').split(from).length !== 2,
);
if (stale.length > 0) {
  const lines = stale.map(({ name, file, from }) => `  ${name}: ${file}: ${from}`);
  stop(
    `These patterns must occur exactly once. Update scripts/mutant-list.js.\n${lines.join('\n')}`,
  );
}

const specs = new Set(mutants.flatMap(({ caughtBy }) => caughtBy.map(({ spec }) => spec)));
const [broken] = failuresIn(specs);
if (broken) stop(`"${broken.fullName}" fails with no mutant, so a failure would prove nothing.`);

let survivors = 0;
for (const mutant of mutants) {
  const missed = missedBy(mutant);
  console.log(`${missed.length > 0 ? 'SURVIVED' : 'caught  '} ${mutant.name}`);
  for (const { spec, title } of missed) console.log(`         missed by ${spec}: ${title}`);
  if (missed.length > 0) survivors++;
}
console.log(`${mutants.length - survivors} of ${mutants.length} mutants were caught.`);
process.exitCode = survivors > 0 ? 1 : 0;
