import { describe, expect, it } from '@jest/globals';
import { Simulation } from './simulation.js';

// SIMULATION_SEEDS=17 replays one run, and SIMULATION_SEEDS=1-20000 makes a long search.
const [FIRST, LAST = FIRST] = (process.env.SIMULATION_SEEDS ?? '1-200').split('-').map(Number);
const DAY_MS = 86_400_000;

const MUST_OCCUR = [
  ['tick of 1 ms', 'tick of 10 ms', 'tick of 1000 ms', 'counter layout', 'second version'],
  ['fixed node', 'partial node', 'leased node', 'node reused', 'node shared', 'tick borrowed'],
  ['nextId', 'nextBigInt', 'nextIds', 'nextIdAsync', 'nextIdsAsync', 'batch across a gap'],
  ['local clock stepped back', 'local clock stepped forward', 'pause', 'crash'],
  ['store clock stepped back', 'store clock stepped forward'],
  ['request lost', 'request refused', 'request late', 'request repeated', 'reply late'],
  ['write stored, reply lost', 'write stored, error returned', 'write stored, false returned'],
  ['write stored after its error'],
  ['lease-lost', 'lease-waiting', 'lease-recovered', 'lease-released', 'release-failed'],
  ['store-unreachable', 'clock-skew', 'clock-regression', 'start refused', 'recovered'],
  ['LeaseError', 'SequenceExhaustedError', 'ClockRegressionError', 'GeneratorClosedError'],
].flat();

describe('generators under random faults', () => {
  it(
    'never repeat or lower an ID, and recover once the faults stop',
    async () => {
      const seen: Record<string, number> = {};
      const saw = (what: string, times = 1) => void (seen[what] = (seen[what] ?? 0) + times);
      for (let seed = FIRST; seed <= LAST; seed++) {
        await new Simulation(seed, saw).run().catch((cause: Error) => {
          throw new Error(`SIMULATION_SEEDS=${seed} fails: ${cause.message}`, { cause });
        });
      }
      if (process.env.SIMULATION_SEEDS) console.info(seen);
      else expect(MUST_OCCUR.filter((what) => !(seen[what] >= 10))).toEqual([]);
    },
    process.env.SIMULATION_SEEDS ? DAY_MS : 600_000,
  );

  it('issue the same IDs from the same seed, so that a failure can be replayed', async () => {
    const history = async (seed: number) => {
      const simulation = new Simulation(seed);
      await simulation.run();
      return [...simulation.ledger.issuers];
    };
    expect(await history(1)).toEqual(await history(1));
    expect(await history(1)).not.toEqual(await history(4));
  });
});
