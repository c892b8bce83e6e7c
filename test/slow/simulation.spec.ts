import { execFileSync } from 'node:child_process';
import { expect, it } from '@jest/globals';
import { buildSync } from 'esbuild';

// SIMULATION_SEEDS=17 replays one run, and SIMULATION_SEEDS=1-10000 makes a long search.
const [FIRST, LAST = FIRST] = (process.env.SIMULATION_SEEDS ?? '1-1000').split('-');
const DAY_MS = 86_400_000;

const MUST_OCCUR = [
  ['tick of 1 ms', 'tick of 10 ms', 'tick of 1000 ms', 'counter layout', 'second version'],
  ['fixed node', 'partial node', 'leased node', 'node reused', 'node shared', 'tick borrowed'],
  ['nextId', 'nextBigInt', 'nextIds', 'nextIdAsync', 'nextIdsAsync', 'batch across a gap'],
  ['local clock stepped back', 'local clock stepped forward', 'pause', 'crash'],
  ['store clock stepped back', 'store clock stepped forward'],
  ['request lost', 'request refused', 'request late', 'request repeated', 'reply late'],
  ['write stored, reply lost', 'write stored, error returned', 'write stored, false returned'],
  ['write stored after its error', 'ID after the release'],
  ['acknowledged write lost', 'unacknowledged write lost', 'wipe', 'store-fenced'],
  ['restore', 'fence by hand', 'node taken early', 'store-waiting', 'command refused'],
  ['node excluded', 'node held', 'node included', 'ID of another issuer'],
  ['wait for fence', 'wait for earlier IDs', 'inclusion undone', 'exclusion written back'],
  ['ID above a fence', 'ID under a fence', 'counter above a fence'],
  ['dump loaded', 'fence held back', 'fence for a shorter lease', 'value from the operator'],
  ['lease-lost', 'lease-waiting', 'lease-recovered', 'lease-released', 'release-failed'],
  ['store-unreachable', 'clock-skew', 'clock-regression', 'start refused', 'recovered'],
  ['LeaseError', 'SequenceExhaustedError', 'ClockRegressionError', 'GeneratorClosedError'],
].flat();

it(
  'generators under random faults never repeat or lower an ID, and recover once the faults stop',
  () => {
    // In a process of its own, the search is ten times as fast as it is under Jest.
    const [{ text }] = buildSync({
      entryPoints: ['test/support/simulation/search.ts'],
      bundle: true,
      platform: 'node',
      format: 'esm',
      write: false,
    }).outputFiles;
    const args = ['--input-type=module', '-', FIRST, LAST];
    const seen = JSON.parse(execFileSync(process.execPath, args, { input: text }).toString());
    if (process.env.SIMULATION_SEEDS) console.info(seen);
    else expect(MUST_OCCUR.filter((what) => !(seen[what] >= 10))).toEqual([]);
  },
  process.env.SIMULATION_SEEDS ? DAY_MS : 600_000,
);
