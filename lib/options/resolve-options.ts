// The last step from options to a generator, for the module, the commands and `doctor` alike: check
// the options once, and refuse a set-up that can repeat IDs.
import { SnowflakeConfigError } from '../errors.js';
import { emitTo } from '../events.js';
import type { Host, Runtime } from '../host.js';
import { hideAddress } from '../passwords.js';
import { isRecord } from '../problems.js';
import { show } from '../show.js';
import { checkOptions, type CheckedOptions } from './check-options.js';
import {
  deploymentOf,
  fileStoreRisk,
  storelessRisk,
  type Deployment,
  type Risk,
} from './deployment.js';
import { lostSettings, type UnreadSetting } from './lost-settings.js';
import { OptionReader } from './option-reader.js';

export interface ResolvedOptions extends CheckedOptions {
  readonly runtime: Runtime;
  readonly deployment: Deployment;
  /** What is odd about the options, but no reason to stop. */
  readonly warnings: readonly string[];
}

/** What the caller knows of the process that the options are for. */
export interface Surroundings {
  readonly env?: NodeJS.ProcessEnv;
  readonly unread?: readonly UnreadSetting[];
}

/** @throws SnowflakeConfigError that lists everything wrong with the options. */
export function resolveOptions(
  options: unknown,
  host: Host,
  { env = process.env, unread }: Surroundings = {},
): ResolvedOptions {
  if (!isRecord(options)) {
    throw new SnowflakeConfigError(
      `The options are ${show(hideAddress(options))}, but must be an object such as { node: 1 }.`,
    );
  }
  const reader = new OptionReader(options);
  const { problems } = reader;
  const deployment = deploymentOf(env);
  const checked = checkOptions(reader, deployment);
  const warnings: string[] = [];
  for (const risk of checked ? risksOf(reader, checked, deployment) : []) {
    if (risk?.stopsStartUp) problems.add(risk.message);
    else if (risk) warnings.push(risk.message);
  }
  for (const message of lostSettings(options, unread)) problems.add(message);
  problems.throwIfAny();
  const { clock, onEvent } = checked!;
  return { ...checked!, deployment, warnings, runtime: { clock, host, emit: emitTo(onEvent) } };
}

const refusal = (message: string): Risk => ({ message, stopsStartUp: true });
const warning = (message: string): Risk => ({ message, stopsStartUp: false });

function* risksOf(
  reader: OptionReader,
  checked: CheckedOptions,
  deployment: Deployment,
): Generator<Risk | undefined> {
  const { structure, directory, isStoreWaived, lack, pace } = checked;
  const tick = reader.given('tickMs');
  if (tick.isSetting && !reader.given('layout').isSetting && tick.value !== structure.tickMs) {
    yield warning(`${tick.name} has no effect, because the layout in your code has its own tick.`);
  }
  if (directory) yield fileStoreRisk(directory, deployment);
  // A store that is wrong has its own message.
  if (reader.options.store || (reader.given('storeUrl').value && !isStoreWaived)) return;

  if (pace.borrowMs > 0) {
    yield refusal(
      'borrowMs needs a store: without one, a restart would repeat the borrowed ticks.',
    );
  }
  if (!structure.timestamp) {
    yield refusal(
      `Layout "${structure.name}" has no timestamp, so it needs a store to remember how far it has counted.`,
    );
  } else if (lack) {
    yield refusal(
      `${lack}, and a node is never guessed. Set SNOWFLAKE_STORE_URL (which optionsFromConfig reads), storeUrl or store, so that each replica leases a free node. ` +
        'Use the address of your database, or file:.snowflake on your own machine. ' +
        `If only one process will ever run, you can instead set node or SNOWFLAKE_NODE, from 0 to ${structure.maxNodes - 1}.`,
    );
  } else if (!isStoreWaived) {
    yield fixedNodeRisk(reader, checked, deployment);
  }
  const leaseOptions = [
    'lease.namespace',
    'lease.durationMs',
    'lease.range',
    'lease.fence',
  ] as const;
  if (leaseOptions.some((option) => reader.given(option).value !== undefined)) {
    yield warning('The lease settings have no effect, because no store is set.');
  }
}

function fixedNodeRisk(
  reader: OptionReader,
  { structure, candidates }: CheckedOptions,
  deployment: Deployment,
): Risk | undefined {
  const { name, value } = reader.given('node');
  if (value !== undefined) {
    return storelessRisk(`${name} fixes the node at ${candidates.nodeAt(0)}`, deployment);
  }
  const subject = `Layout "${structure.name}" has no node bits`;
  return (
    storelessRisk(subject, deployment) ??
    warning(
      `${subject}, so IDs repeat if two generators run at once. Set a store, which refuses the second. If there can never be two, set the store's address to "none".`,
    )
  );
}
