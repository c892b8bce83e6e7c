// Start-up, in order. This is the only file that sees all of the options: it hands each part of the
// generator the few values that the part needs.
import { LayoutExpiredError, SnowflakeConfigError, SnowflakeError } from '../errors.js';
import { ClockSource } from '../generator/clock-source.js';
import { CounterSource } from '../generator/counter-source.js';
import type { IdSource } from '../generator/generator.js';
import { generatorOver, type ManagedGenerator } from '../generator/managed-generator.js';
import { Sequencer } from '../generator/sequencer.js';
import type { Runtime } from '../host.js';
import type { IdStructure } from '../layout/id-structure.js';
import { YEAR_MS } from '../layout/instant.js';
import { versionSortingAbove } from '../layout/range.js';
import { Lease } from '../lease/lease.js';
import { StartUp, type StoreWait } from '../lease/start-up.js';
import { StoreLink } from '../lease/store-link.js';
import { describeDeployment } from '../options/deployment.js';
import type { ResolvedOptions } from '../options/resolve-options.js';
import { show, showTime } from '../show.js';
import { openStore, type OpenStore } from '../connect/open-store.js';
import type { NodeStore } from '../stores/node-store.js';
import { storeAway } from '../stores/store-away.js';
import { openRisks } from './store-risks.js';
import { storelessSequencer } from './storeless.js';

/** The generator that `options` call for, ready for its first ID. */
export async function startGenerator(options: ResolvedOptions): Promise<ManagedGenerator> {
  const { layout, structure, runtime } = options;
  for (const warning of options.warnings) runtime.emit('config-warning', warning);
  checkLayout(structure, runtime);
  const opened = options.storeUrl ? await openStore(options.storeUrl) : undefined;
  for (const warning of opened?.warnings ?? []) runtime.emit('config-warning', warning);
  const closeStore = async (): Promise<void> => opened?.close();
  try {
    const store = opened?.store ?? options.store;
    const source = await (store ? startOnStore(options, store, opened) : startStoreless(options));
    return generatorOver(source, layout, runtime, closeStore);
  } catch (error) {
    await closeStore();
    throw error;
  }
}

/** Throws if the layout has run out, and warns of what will be wrong with its IDs. */
export function checkLayout(
  structure: IdStructure,
  { clock, emit }: Pick<Runtime, 'clock' | 'emit'>,
): void {
  if (!structure.timestamp) return;
  const now = clock();
  const end = `Layout "${structure.name}" has timestamps only until ${showTime(structure.expiresAt)}`;
  const advice = 'move to a layout with a later epoch or more timestamp bits';
  if (now >= structure.expiresAt) {
    throw new LayoutExpiredError(
      `${end}, and the clock reads ${showTime(now)}. Check the clock first. If it is right, ${advice}.`,
    );
  }
  if (structure.expiresAt - now < YEAR_MS) {
    emit('layout-expiring', `${end}, and gives no ID after that. Before then, ${advice}.`);
  }
  const old = versionSortingAbove(structure, now);
  if (old) {
    emit(
      'config-warning',
      `New IDs of layout "${structure.name}" sort below those of its previous version "${old.name}". They stay unique, but ordering by ID is no longer ordering by time.`,
    );
  }
}

/** The layout as the line at start-up names it, so that a replica that differs stands out. */
export function describeLayout({ name, timestamp, epoch }: IdStructure): string {
  return `layout "${name}"${timestamp ? `, epoch ${showTime(epoch)}` : ''}`;
}

export function describeSetUp({ structure, deployment }: ResolvedOptions): string {
  return `${describeLayout(structure)}; ${describeDeployment(deployment)}`;
}

async function startStoreless(options: ResolvedOptions): Promise<IdSource> {
  const { structure, candidates, pace, runtime } = options;
  const sequencer = await storelessSequencer(structure, candidates.nodeAt(0), pace, runtime);
  return startClock(sequencer, runtime);
}

async function startOnStore(
  options: ResolvedOptions,
  store: NodeStore,
  opened: OpenStore | undefined,
): Promise<IdSource> {
  const { structure, terms, candidates, pace, runtime, startTimeoutMs, storeKind: kind } = options;
  const link = new StoreLink(store, runtime);
  const wait: StoreWait = {
    storeName: opened ? `the ${kind} store in SNOWFLAKE_STORE_URL (or storeUrl)` : 'the node store',
    adviceIfSilent: opened?.adviceIfSilent,
    timeoutMs: startTimeoutMs,
    // The link wraps whatever a store throws, so any other error is no fault of the store.
    storeAway: (error) => (error instanceof SnowflakeError ? storeAway(error) : undefined),
  };
  const startUp = new StartUp(link, terms, wait, runtime);
  const location = await startUp.run(() => link.location());
  for (const risk of openRisks(await link.risks(), terms.fenceMode, options.deployment)) {
    if (risk.stopsStartUp) throw new SnowflakeConfigError(risk.message);
    runtime.emit('store-unsafe', risk.message);
  }
  const setUp =
    `in namespace ${show(terms.namespace)} (${kind ?? 'custom'} store, ${describeSetUp(options)})` +
    (location ? `. Records: ${location}` : '');
  const keepConnectionUp = (onReconnect: () => void): void =>
    opened?.keepUp?.({
      maxAgeMs: terms.timing.connectionMs,
      onReconnect,
      onWarning: (message) => runtime.emit('store-unsafe', message),
    });

  if (!structure.timestamp) {
    const counter = new CounterSource(link, terms, candidates.nodeAt(0), runtime);
    await counter.acquire(startUp, setUp);
    keepConnectionUp(() => {});
    return counter;
  }
  const sequencer = new Sequencer(structure, pace, runtime.host);
  const lease = new Lease(link, terms, candidates, sequencer, runtime);
  await lease.acquire(startUp, setUp);
  keepConnectionUp(() => lease.renewAgain());
  return startClock(sequencer, runtime, lease);
}

async function startClock(
  sequencer: Sequencer,
  runtime: Runtime,
  lease?: Lease,
): Promise<ClockSource> {
  let source: ClockSource | undefined;
  try {
    source = new ClockSource(sequencer, runtime, lease);
    await source.ready();
    return source;
  } catch (error) {
    source?.stop();
    await (source ?? lease)?.release();
    throw error;
  }
}
