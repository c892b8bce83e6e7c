import { existsSync, readFileSync } from 'node:fs';

/** One line for each way in which a mutant does not fit the code. It runs no test, so it is quick. */
export function staleMutants(mutants) {
  return mutants.flatMap(({ name, file, from, caughtBy }) => {
    const paths = [file, ...caughtBy.map(({ spec }) => spec)];
    const faults = paths
      .filter((path) => !existsSync(path))
      .map((path) => `${path} does not exist`);
    if (caughtBy.length === 0) faults.push('it names no test');
    if (existsSync(file)) {
      const count = readFileSync(file, 'utf8').split(from).length - 1;
      if (count !== 1) faults.push(`${file} has this ${count} times, not once: ${from}`);
    }
    return faults.map((fault) => `Mutant "${name}": ${fault}`);
  });
}
