// How much a package adds to the start-up of a process that has already loaded Nest.
import { execFileSync } from 'node:child_process';
import { median } from './statistics.js';

const script = `
  import '@nestjs/common';
  import '@nestjs/core';
  const before = process.cpuUsage();
  await import(process.argv[1]);
  const { user, system } = process.cpuUsage(before);
  console.log((user + system) / 1000);
`;

function loadOnce(name) {
  const options = { cwd: new URL('.', import.meta.url), encoding: 'utf8' };
  return Number(
    execFileSync(process.execPath, ['--input-type=module', '-e', script, name], options),
  );
}

/** The median CPU time of importing each package, in ms. They take turns, in fresh processes. */
export function timeLoading(names, rounds) {
  const runs = Array.from({ length: rounds }, () => names.map(loadOnce));
  return names.map((_, i) => median(runs.map((run) => run[i])));
}
