// `npm run bench`: prints the tables of docs/benchmarks.md. `-- --chart FILE` also draws the chart,
// and `-- --only calls|sustained|routes|heap` runs one part.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { timeGroup } from './calls.js';
import { groups } from './cases.js';
import { drawChart } from './chart.js';
import { compareRoutes } from './routes.js';
import { median } from './statistics.js';

const ROUNDS = 5;
// Two server processes can differ by a few percent for their whole lives.
const ROUTE_ROUNDS = 9;

const { values: flags } = parseArgs({
  options: { chart: { type: 'string' }, only: { type: 'string' } },
});

function inProcess(file) {
  const path = fileURLToPath(new URL(file, import.meta.url));
  return JSON.parse(execFileSync(process.execPath, ['--expose-gc', path]));
}

function printGroup(group, rows) {
  const fastestPeer = Math.min(...rows.filter(({ kind }) => kind === 'peers').map(({ ns }) => ns));
  console.log(
    `\n| ${group} | ns each | Speed against the fastest peer | Duplicates in a million |`,
  );
  console.log('| --- | ---: | ---: | ---: |');
  for (const { kind, name, ns, duplicates } of rows) {
    const cells = [
      kind === 'ours' ? `**${name}**` : name,
      Math.round(ns),
      `${(fastestPeer / ns).toFixed(2)}×`,
    ];
    console.log(`| ${cells.join(' | ')} | ${duplicates?.toLocaleString('en') ?? ''} |`);
  }
}

const percent = (share) => `${(share * 100).toFixed(1)}%`;

const parts = {
  async calls() {
    const rowsByGroup = {};
    for (const group of Object.keys(groups))
      printGroup(group, (rowsByGroup[group] = await timeGroup(group, ROUNDS)));
    if (flags.chart) writeFileSync(flags.chart, drawChart(rowsByGroup));
  },
  sustained() {
    const runs = Array.from({ length: ROUNDS }, () => inProcess('sustained.js'));
    const [ofLimit, cores, clockCores] = ['ofLimit', 'cores', 'clockCores'].map((key) =>
      median(runs.map((run) => run[key])),
    );
    console.log(
      `\nSustained: ${percent(ofLimit)} of the layout's limit, on ${percent(cores)} of a core. Date.now() alone, at that rate: ${percent(clockCores)}`,
    );
  },
  async routes() {
    for (const { ours, theirs, ratio, rate } of await compareRoutes(ROUTE_ROUNDS)) {
      console.log(
        `\nA route with ${ours}: ${Math.round(rate)} requests a second, ${percent(ratio)} of one with ${theirs}`,
      );
    }
  },
  heap() {
    console.log(`\nHeap growth over 100 million IDs: ${inProcess('heap.js').growth} bytes`);
  },
};

if (flags.only && !parts[flags.only])
  throw new Error(`--only takes ${Object.keys(parts).join(', ')}.`);
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`);
for (const part of flags.only ? [flags.only] : Object.keys(parts)) await parts[part]();
