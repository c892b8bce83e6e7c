// Reads the flags of `npm run soak`, runs the stores side by side, and gives the verdict.
import { parseArgs } from 'node:util';
import { DATABASE_NAMES, hasDumps } from '../support/failover-cluster.js';
import { StoreRun } from './store-run.js';

const FLAGS = {
  ids: ['1e9', 'IDs to issue at least, on all stores together'],
  failovers: ['200', 'Failovers that must lose writes, on all stores together'],
  wipes: ['45', 'Wipes, on all stores together'],
  restores: ['30', 'Restores of a dump, on the SQL stores together'],
  minutes: ['40', 'Stop after this long, even if those figures are not reached'],
  stores: ['postgres,mariadb,redis', `Any of ${DATABASE_NAMES.join(', ')}`],
  fence: ['default', 'With "off", the run passes only if it finds duplicates on each store'],
  seed: ['1', 'Decides what happens to which process'],
  nodes: ['4', 'Nodes on each store, at least 2'],
  'lease-ms': ['5000', 'The length of a lease'],
  batch: ['4000', 'IDs that each process asks for, 50 times a second'],
};
const PROGRESS_MS = 60_000;

const show = (number) => number.toLocaleString('en-US');

function exitWithUsage(problem) {
  const lines = Object.entries(FLAGS).map(
    ([name, [usual, meaning]]) => `  --${name.padEnd(10)} ${meaning} (default: ${usual})`,
  );
  console.error([problem, 'Usage: npm run soak -- [FLAG VALUE]...', ...lines].join('\n'));
  process.exit(2);
}

function readFlags() {
  const options = Object.fromEntries(
    Object.entries(FLAGS).map(([name, [usual]]) => [name, { type: 'string', default: usual }]),
  );
  const { values } = parseArgs({ options });
  const wholeNumber = (name, least) => {
    const value = Number(values[name]);
    if (Number.isSafeInteger(value) && value >= least) return value;
    throw new Error(
      `--${name} is "${String(values[name])}", but must be a whole number from ${least}.`,
    );
  };
  const oneOf = (name, value, choices) => {
    if (choices.includes(value)) return value;
    throw new Error(`--${name} has "${value}", but takes only ${choices.join(', ')}.`);
  };
  return {
    ids: wholeNumber('ids', 1),
    failovers: wholeNumber('failovers', 0),
    wipes: wholeNumber('wipes', 0),
    restores: wholeNumber('restores', 0),
    minutes: wholeNumber('minutes', 1),
    stores: values.stores.split(',').map((store) => oneOf('stores', store, DATABASE_NAMES)),
    fence: oneOf('fence', values.fence, ['default', 'off']),
    seed: wholeNumber('seed', 0),
    nodes: wholeNumber('nodes', 2),
    leaseMs: wholeNumber('lease-ms', 600),
    batch: wholeNumber('batch', 1),
  };
}

function figuresOf({ fleet, counts }) {
  return {
    IDs: fleet.ledger.ids,
    Duplicates: fleet.ledger.duplicates().count,
    Rounds: counts.rounds,
    'Failovers that lost writes': counts.failovers,
    'Wipes that lost writes': counts.wipes,
    'Restores that lost writes': counts.restores,
    'Reservations lost': counts.lostReservations,
    'Processes that got a node': fleet.counts.processes,
    'Of those, killed': fleet.counts.kills,
    Pauses: fleet.counts.pauses,
    'Calls refused': fleet.counts.refusals,
  };
}

function printTable(runs) {
  const columns = runs.map(figuresOf);
  const print = (title, cells) =>
    console.log(title.padEnd(27) + cells.map((cell) => cell.padStart(15)).join(''));
  print('', [...runs.map(({ store }) => store), 'all']);
  for (const title of Object.keys(columns[0])) {
    const row = columns.map((figures) => figures[title]);
    print(title, [...row, row.reduce((sum, figure) => sum + figure)].map(show));
  }
}

function failuresOf({ fleet, isComplete, settings }) {
  const { count, lowest } = fleet.ledger.duplicates();
  const failures = fleet.faults.slice(0, 5);
  if (!isComplete)
    failures.push(
      'It stopped before it reached its share of --ids, --failovers, --wipes and --restores.',
    );
  if (settings.fence !== 'off' && count > 0) failures.push(`IDs repeated, starting at ${lowest}.`);
  if (settings.fence === 'off' && count === 0) failures.push('No ID repeated without the fence.');
  return failures;
}

let flags;
try {
  flags = readFlags();
} catch (error) {
  exitWithUsage(error.message);
}
const { stores, minutes } = flags;
const shareOf = (store) => ({
  ids: flags.ids / stores.length,
  failovers: flags.failovers / stores.length,
  wipes: flags.wipes / stores.length,
  restores: hasDumps(store) ? flags.restores / stores.filter(hasDumps).length : 0,
});
const runs = stores.map((store) => new StoreRun(store, { ...flags, ...shareOf(store) }));

let isInterrupted = false;
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => (isInterrupted = true));
const seconds = () => Math.round(process.uptime());
setInterval(() => {
  const progress = runs.map(
    ({ store, fleet, counts }) =>
      `${store} ${show(fleet.ledger.ids)} IDs, ${counts.failovers} failovers, ${counts.wipes} wipes, ${counts.restores} restores`,
  );
  console.log(`${seconds()} s: ${progress.join('; ')}`);
}, PROGRESS_MS).unref();

console.log(`Node ${process.versions.node}, with ${JSON.stringify(flags)}`);
await Promise.all(runs.map((run) => run.run(() => isInterrupted || seconds() >= minutes * 60)));

printTable(runs);
const failures = runs.flatMap((run) => failuresOf(run).map((text) => `${run.store}: ${text}`));
const peakMb = Math.ceil(process.resourceUsage().maxRSS / 1024);
console.log(`It took ${seconds()} s. The process that checks the IDs used at most ${peakMb} MB.`);
console.log(failures.length === 0 ? 'Passed.' : ['Failed.', ...failures].join('\n'));
process.exitCode = failures.length === 0 ? 0 : 1;
