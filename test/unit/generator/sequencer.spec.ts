import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { ClockSource } from '../../../lib/generator/clock-source.js';
import { newCursor, Sequencer } from '../../../lib/generator/sequencer.js';
import { processHost } from '../../../lib/host.js';
import { resolveOptions } from '../../../lib/options/resolve-options.js';
import { START, tinyLayout } from '../../support/clocked-generator.js';
import { seeded } from '../../support/layout-model.js';

const sequencerFor = ({ structure, pace, runtime }, cursor = newCursor()) =>
  new Sequencer(structure, pace, runtime.host, { node: 1, cursor });

const action = fc.oneof(
  { weight: 12, arbitrary: fc.constant(['next'] as const) },
  {
    weight: 3,
    arbitrary: fc.tuple(fc.constant('clock' as const), fc.integer({ min: -3, max: 3 })),
  },
  fc.tuple(fc.constant('sibling' as const), fc.integer({ min: -3, max: 3 })),
  fc.tuple(fc.constant('span' as const), fc.integer({ min: -3, max: 9 }), fc.nat(2)),
  fc.tuple(fc.constant('taken' as const), fc.integer({ min: -1, max: 9 })),
  fc.constant(['undo'] as const),
);

describe('the fast path of the sequencer', () => {
  /** Where the cursor is after each action, with or without the fast path. */
  function trace(actions, maxDriftMs: number, fast: boolean) {
    let [now, elapsed, counted] = [START, 0, 0];
    const options = resolveOptions(
      { layout: tinyLayout(), node: 1, clock: () => START, maxDriftMs, lease: { durationMs: 6 } },
      { ...processHost, elapsed: () => elapsed++ },
    );
    const cursor = newCursor();
    const [sequencer, sibling] = [sequencerFor(options, cursor), sequencerFor(options, cursor)];
    const run = {
      next: () => (fast && sequencer.countOn(now) ? (counted++, 0) : sequencer.advance(now)),
      clock: (ms) => void (now += ms),
      sibling: (ms) => sibling.advance(now + ms),
      span: (ms, node) =>
        sequencer.moveTo({
          node,
          holder: `${node}`,
          floor: now - 2,
          reserveStart: now + ms - 1,
          ceiling: now + ms,
        }),
      taken: (ms) => sequencer.giveUpAfter(now + ms),
      undo: () =>
        sequencer.allOrNone(() => {
          sequencer.advance(now + 1);
          throw new Error();
        }),
      stop: () => sequencer.stop(),
    };
    const steps = [...actions, ['stop'], ['next']].map(([name, ...args]) => {
      let outcome;
      try {
        outcome = run[name](...args);
      } catch (error) {
        outcome = error.name;
      }
      if (sequencer.followsClock(now)) expect(sequencer.excessDriftMs(now)).toBe(0);
      return [outcome, sequencer.node, cursor.tick, cursor.sequence].join();
    });
    return { steps, counted };
  }

  it('does what the plain one does, whatever happens between two calls', () => {
    let counted = 0;
    const actions = fc.array(action, { minLength: 10, maxLength: 60 });
    const property = fc.property(actions, fc.constantFrom(Infinity, 1), (actions, maxDriftMs) => {
      const fast = trace(actions, maxDriftMs, true);
      counted += fast.counted;
      expect(fast.steps).toEqual(trace(actions, maxDriftMs, false).steps);
    });
    fc.assert(property, { ...seeded, numRuns: 200 });
    expect(counted).toBeGreaterThan(200);
  });
});

describe('a caller who asks without pause, in virtual time', () => {
  it.each([0.3, 0.6, 0.75])('gets every ID of each tick, if they take %p of it', (busyMs) => {
    let elapsed = 0;
    const options = resolveOptions(
      { node: 1, clock: () => Math.floor(START + elapsed) },
      // A real nap overruns, too.
      { ...processHost, elapsed: () => elapsed, block: (ms) => void (elapsed += ms + 0.1) },
    );
    const source = new ClockSource(sequencerFor(options), options.runtime);
    for (let i = 0; i < 60 * 4096; i++) {
      source.nextBigInt();
      elapsed += busyMs / 4096;
    }
    void source.release();
    expect(elapsed).toBeLessThan(62);
  });
});
