import { emitTo } from '../events.js';
import { ClockSource } from '../generator/clock-source.js';
import { generatorOver, type ManagedGenerator } from '../generator/managed-generator.js';
import { newCursor, Sequencer, type Cursor } from '../generator/sequencer.js';
import { checkOptions } from '../options/check-options.js';
import { deploymentOf } from '../options/deployment.js';
import { OptionReader } from '../options/option-reader.js';
import { processHost, type Host } from '../host.js';
import { WATCHERS, type ManualClock } from './manual-clock.js';

/**
 * The real algorithm, on a host where nothing varies between runs. It has no store and starts no
 * timer. Generators that are given the same `cursors` never repeat one another's IDs.
 *
 * @throws SnowflakeConfigError
 */
export function repeatableGenerator(
  options: Record<string, unknown>,
  clock: ManualClock,
  cursors: Map<string, Cursor>,
): ManagedGenerator {
  const reader = new OptionReader({ ...options, clock: clock.now });
  const checked = checkOptions(reader, deploymentOf({}));
  reader.problems.throwIfAny();
  const { layout, structure, candidates, pace, onEvent } = checked!;
  const node = candidates.nodeAt(0);

  const key = JSON.stringify([structure.fields, structure.epoch, structure.tickMs, node]);
  // A counter's first value is 1, as it is in a new store.
  const cursor = cursors.get(key) ?? { ...newCursor(), ...(!structure.timestamp && { tick: 0 }) };
  cursors.set(key, cursor);

  const runtime = {
    emit: emitTo(onEvent),
    host: repeatableHost(clock, structure.tickMs),
    // Without a timestamp, all IDs are the sequence of tick 0.
    clock: structure.timestamp ? clock.now : () => structure.epoch,
  };
  const sequencer = new Sequencer(structure, pace, runtime.host, { node, cursor });
  const managed = generatorOver(new ClockSource(sequencer, runtime), layout, runtime);
  // A test that asks for an ID after its module has closed should hear of it.
  const generator = { ...managed, retire: managed.close };
  if (structure.timestamp) return generator;
  return { ...generator, status: () => ({ ...generator.status(), expiresAt: null }) };
}

/** One count for all hosts, since their generators may share a cursor. */
let elapsedMs = 0;

function repeatableHost(clock: ManualClock, tickMs: number): Host {
  let seed = 1;
  return {
    ...processHost,
    // Every tick looks long over, so a tick that is used up is followed by the next without a wait.
    elapsed: () => (elapsedMs += tickMs),
    block() {},
    // The only timer is the one that samples the clock. One that repeats would never let
    // jest.runAllTimers() finish, and this clock can say when it moves.
    after(_ms, callback) {
      clock[WATCHERS].add(callback);
      return () => void clock[WATCHERS].delete(callback);
    },
    // Park and Miller's minimal standard generator.
    random: () => (seed = (seed * 48_271) % 0x7fffffff) / 0x7fffffff,
  };
}
