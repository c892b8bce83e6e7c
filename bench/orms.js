// `npm run bench:orms`: each adapter against its bare ORM, on servers that it starts. Name ORMs to run
// only those, as in `npm run bench:orms -- mongoose`.
import { build } from 'esbuild';
import { fileURLToPath } from 'node:url';
import { mongoose, prisma, typeorm } from './orm-cases.js';
import { median } from './statistics.js';

const WARM_UP_MS = 3000;
const MEASURE_MS = 7000;
const TURN_CPU_MICROSECONDS = 2000;

/** The tests' own servers. They are written in TypeScript, so they are compiled here. */
async function loadServers() {
  const absolutePackages = {
    name: 'absolute-packages',
    setup: (bundler) =>
      bundler.onResolve({ filter: /^[^.]/ }, ({ path }) => ({
        path: import.meta.resolve(path),
        external: true,
      })),
  };
  const { outputFiles } = await build({
    stdin: {
      contents: `export * from './servers.ts'; export * from './mongodb.ts';`,
      resolveDir: fileURLToPath(new URL('../test/support', import.meta.url)),
    },
    bundle: true,
    format: 'esm',
    write: false,
    plugins: [absolutePackages],
  });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}

/** Microseconds for one of `count` calls, by the clock and in this process's CPU time. */
async function turn(call, count) {
  const [start, cpuAtStart] = [performance.now(), process.cpuUsage()];
  for (let i = 0; i < count; i++) await call();
  const { user, system } = process.cpuUsage(cpuAtStart);
  return { time: ((performance.now() - start) * 1000) / count, cpu: (user + system) / count };
}

/** Pairs of turns. The order is random, so that garbage collection cannot keep hitting one side. */
async function alternate(sides, callsPerTurn, ms) {
  const pairs = [];
  for (const end = performance.now() + ms; performance.now() < end;) {
    const pair = {};
    for (const side of Math.random() < 0.5 ? ['bare', 'adapter'] : ['adapter', 'bare']) {
      pair[side] = await turn(sides[side], callsPerTurn);
    }
    pairs.push(pair);
  }
  return pairs;
}

/** Half the width of the 95% confidence interval of the median. It assumes no distribution. */
function marginOf(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const rank = Math.max(0, Math.floor(sorted.length / 2 - 0.98 * Math.sqrt(sorted.length)));
  return (sorted.at(-1 - rank) - sorted[rank]) / 2;
}

async function report(name, sides) {
  const warmUp = await alternate(sides, 1, WARM_UP_MS);
  // Turns are short, so that both of a pair meet the same machine. They have equal numbers of calls,
  // because the first call after a change of sides is slower than the others.
  const count = Math.ceil(TURN_CPU_MICROSECONDS / median(warmUp.map(({ bare }) => bare.cpu)));
  const pairs = await alternate(sides, count, MEASURE_MS);
  const extra = (measure) => {
    const percents = pairs.map(({ bare, adapter }) => 100 * (adapter[measure] / bare[measure] - 1));
    const middle = median(percents);
    return `${middle < 0 ? '' : '+'}${middle.toFixed(1)}% ± ${marginOf(percents).toFixed(1)}`;
  };
  const time = Math.round(median(pairs.map(({ bare }) => bare.time)));
  console.log(`| ${[name, `${time} µs`, extra('time'), extra('cpu')].join(' | ')} |`);
}

const orms = { typeorm, prisma, mongoose };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(orms);
const unknown = chosen.find((name) => !(name in orms));
if (unknown)
  throw new Error(`There is no benchmark "${unknown}". Use typeorm, prisma or mongoose.`);

const { startMongodb, startPostgres } = await loadServers();
console.log('| Call | Bare ORM | Extra time | Extra CPU time |');
console.log('| --- | ---: | ---: | ---: |');
for (const name of chosen) {
  // Waiting for the disk would hide the adapter's share of an insert.
  const server = await (name === 'mongoose' ? startMongodb() : startPostgres(['-c', 'fsync=off']));
  try {
    await orms[name](server.url, report);
  } finally {
    await server.stop();
  }
}
