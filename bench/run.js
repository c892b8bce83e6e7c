// `npm run bench`: prints the figures of docs/reviewers/benchmarks.md. `-- --chart FILE` also draws the chart,
// and each `--only NAME` picks a part, or the tables of calls whose heading contains NAME.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { timeGroup } from './calls.js';
import { groups } from './cases.js';
import { drawChart } from './chart.js';
import { timeLoading } from './loading.js';
import { compareRoutes } from './routes.js';
import { median } from './statistics.js';

const ROUNDS = 5;
// Two server processes can differ by a few percent for their whole lives.
const ROUTE_ROUNDS = 9;
const LOADING_ROUNDS = 21;

const { values: flags } = parseArgs({
  options: { chart: { type: 'string' }, only: { type: 'string', multiple: true } },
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

const groupsNamed = (name) =>
  Object.keys(groups).filter(
    (group) => name === 'calls' || group.toLowerCase().includes(name.toLowerCase()),
  );

const parts = {
  loading() {
    const [ours, theirs] = timeLoading(['nestjs-snowflake-id', '@nestjs/config'], LOADING_ROUNDS);
    console.log(
      `\nLoading after Nest: ${ours.toFixed(1)} ms of CPU time, ${(ours / theirs).toFixed(2)}× that of @nestjs/config`,
    );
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

const names = flags.only ?? ['calls', ...Object.keys(parts)];
const unknown = names.find((name) => !parts[name] && groupsNamed(name).length === 0);
if (unknown) {
  const choices = ['calls', ...Object.keys(parts), ...Object.keys(groups)];
  throw new Error(`--only ${unknown} matches none of: ${choices.join('; ')}.`);
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`);
const rowsByGroup = {};
for (const group of new Set(names.flatMap(groupsNamed))) {
  rowsByGroup[group] = await timeGroup(group, ROUNDS);
  printGroup(group, rowsByGroup[group]);
}
if (flags.chart) writeFileSync(flags.chart, drawChart(rowsByGroup));
for (const name of names) await parts[name]?.();
