// Runs the searches of searches.js, and fails unless each ends as it must.
//
//   node model/check.js                    the searches that CI runs
//   node model/check.js --full             those, and the large ones
//   node model/check.js failover overlap   only the searches with these names
//   node model/check.js --trace failover/R2   the steps that lead to that duplicate
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { searches } from './searches.js';
import { search, trace } from './spin.js';

const { values: flags, positionals: names } = parseArgs({
  allowPositionals: true,
  options: { full: { type: 'boolean' }, trace: { type: 'boolean' } },
});

const all = searches.flatMap(({ name, settings, full, breaks = {}, finds = 'duplicate' }) => [
  { name, settings, full, expected: 'safe' },
  ...Object.entries(breaks).map(([change, changed]) => ({
    name: `${name}/${change}`,
    // The shortcuts assume the rules, so a duplicate is looked for without them.
    settings: { ...settings, SHORTCUTS: 0, SEEKS_DUPLICATE: 1, ...changed },
    full,
    expected: finds,
  })),
]);

const unknown = names.find((name) => !all.some((run) => run.name === name));
if (unknown) {
  console.error(
    `There is no search "${unknown}". These exist:\n${all.map(({ name }) => name).join('\n')}`,
  );
  process.exit(2);
}
const chosen = all.filter(({ name, full }) =>
  names.length > 0 ? names.includes(name) : flags.full || !full,
);

if (flags.trace) {
  for (const { name, settings } of chosen) console.log(`${name}\n${await trace(settings)}`);
} else {
  // A large search needs most of the memory, so those run one at a time.
  const workers = chosen.some(({ full }) => full) ? 1 : Math.min(availableParallelism(), 4);
  await Promise.all(Array.from({ length: workers }, work));
}

async function work() {
  while (chosen.length > 0) {
    const { name, settings, full, expected } = chosen.shift();
    const { verdict, states, seconds, megabytes, output } = await search(settings, {
      isLarge: full,
    });
    const figures = `${states.toLocaleString('en')} states, ${seconds} s, ${Math.round(megabytes)} MB`;
    console.log(
      `${verdict === expected ? 'ok  ' : 'FAIL'} ${name.padEnd(34)} ${verdict.padEnd(10)} ${figures}`,
    );
    if (verdict === expected) continue;
    console.log(`     Expected: ${expected}.${verdict === 'failed' ? `\n${output}` : ''}`);
    process.exitCode = 1;
  }
}
