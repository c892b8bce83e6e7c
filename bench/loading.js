// How much a package adds to the start-up of a process that has already loaded Nest.
import { execFileSync } from 'node:child_process';
import { median } from './statistics.js';

const script = `
  require('@nestjs/common');
  require('@nestjs/core');
  // Otherwise, whichever package happens to fill the heap pays for collecting Nest's garbage.
  gc();
  setTimeout(() => {
    const before = process.cpuUsage();
    require(process.argv[1]);
    const { user, system } = process.cpuUsage(before);
    console.log((user + system) / 1000);
  }, 100);
`;

function loadOnce(name) {
  const options = { cwd: new URL('.', import.meta.url), encoding: 'utf8' };
  return Number(
    execFileSync(
      process.execPath,
      ['--expose-gc', '--input-type=commonjs', '-e', script, name],
      options,
    ),
  );
}

/** The median CPU time of requiring each package, in ms. They take turns, in fresh processes. */
export function timeLoading(names, rounds) {
  const runs = Array.from({ length: rounds }, () => names.map(loadOnce));
  return names.map((_, i) => median(runs.map((run) => run[i])));
}
