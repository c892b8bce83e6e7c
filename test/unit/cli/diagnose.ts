import { expect } from '@jest/globals';
import { createGenerator, optionsFromConfig } from 'nestjs-snowflake-id/core';
import { cli, objectsIn } from './command-line.js';

type Settings = Record<string, string>;

/** What `doctor --json` finds, by the name of each check. */
export async function findings(env: Settings, ...flags: string[]) {
  const { status, stdout } = await cli(['doctor', '--json', ...flags], { env });
  return Object.fromEntries([
    ['exit', status],
    ...objectsIn(stdout).map((line) => [line.check, line]),
  ]);
}

/** Starts a generator from settings, as the module does. */
export async function startFrom(env: Settings) {
  const overrides = { onEvent: () => {}, spreadSequence: false, lease: { startTimeoutMs: 0 } };
  return createGenerator(optionsFromConfig(env, overrides));
}

/** Runs `doctor` and then a real start-up, and expects both to have the `outcome`. */
export async function diagnose(outcome: 'starts' | 'fails', env: Settings) {
  const found = await findings(env);
  const started = await startFrom(env).then(
    (ids) => ids.close().then(() => 'starts'),
    () => 'fails',
  );
  expect(started).toBe(outcome);
  expect(found).toMatchObject({ exit: outcome === 'starts' ? 0 : 1 });
  return found;
}

/** A finding whose advice matches `advice`. */
export const flagged = (status: 'warning' | 'problem', advice: RegExp) => ({
  status,
  advice: expect.arrayContaining([expect.stringMatching(advice)]),
});
