import { LayoutExpiredError, LeaseError } from '../errors.js';
import { YEAR_MS } from '../layout/instant.js';
import { versionSortingAbove } from '../layout/range.js';
import { Lease } from '../lease/lease.js';
import { pinLayout } from '../lease/pin.js';
import { reasonOf, StoreLink, UnknownOutcome } from '../lease/store-link.js';
import type { ResolvedOptions } from '../options/resolve-options.js';
import { showTime } from '../show.js';
import { openStore } from '../stores/address/open-store.js';
import type { NodeStore } from '../stores/node-store.js';
import { ClockSource } from './clock-source.js';
import { CounterSource } from './counter-source.js';
import type { IdSource } from './generator.js';
import { generatorOver, type ManagedGenerator } from './managed-generator.js';
import { Sequencer } from './sequencer.js';
import { storelessSequencer } from './storeless.js';

/** The generator that `options` call for, ready for its first ID. */
export async function startGenerator(options: ResolvedOptions): Promise<ManagedGenerator> {
  for (const warning of options.warnings) options.emit('config-warning', warning);
  if (options.structure.timestamp) checkLayout(options);
  const opened = options.storeUrl ? await openStore(options.storeUrl) : undefined;
  const closeStore = async (): Promise<void> => opened?.close();
  try {
    return generatorOver(
      await startSource(options, opened?.store ?? options.store),
      options,
      closeStore,
    );
  } catch (error) {
    await closeStore();
    if (!opened || !(error instanceof UnknownOutcome)) throw error;
    throw new LeaseError(
      `The ${opened.kind} store in SNOWFLAKE_STORE_URL (or storeUrl) is unreachable or refused a call: ${reasonOf(error)}.`,
      { cause: error.cause },
    );
  }
}

async function startSource(options: ResolvedOptions, store?: NodeStore): Promise<IdSource> {
  if (!store) return startClock(options, await storelessSequencer(options));
  const link = await connect(store, options);
  if (!options.structure.timestamp) return CounterSource.start(options, link);
  const sequencer = new Sequencer(options);
  return startClock(options, sequencer, await Lease.acquire(options, link, sequencer));
}

/** A link to a store in which the layout is pinned, as it must be before anything is reserved. */
async function connect(store: NodeStore, options: ResolvedOptions): Promise<StoreLink> {
  const link = new StoreLink(store, options.clock, options.host);
  await link.retry(() => pinLayout(link, options.namespace, options.structure));
  for (const warning of await link.warnings()) options.emit('store-unsafe', warning);
  return link;
}

async function startClock(
  options: ResolvedOptions,
  sequencer: Sequencer,
  lease?: Lease,
): Promise<ClockSource> {
  let source: ClockSource | undefined;
  try {
    source = new ClockSource(options, sequencer, lease);
    await source.ready();
    return source;
  } catch (error) {
    source?.stop();
    await (source ?? lease)?.release();
    throw error;
  }
}

function checkLayout({ structure, clock, emit }: ResolvedOptions): void {
  const now = clock();
  const end = `Layout "${structure.name}" has timestamps only until ${showTime(structure.expiresAt)}`;
  const advice = 'Move to a layout with a later epoch or more timestamp bits.';
  if (now >= structure.expiresAt) {
    throw new LayoutExpiredError(`${end}, and the clock reads ${showTime(now)}. ${advice}`);
  }
  if (structure.expiresAt - now < YEAR_MS) emit('layout-expiring', `${end}. ${advice}`);
  const old = versionSortingAbove(structure, now);
  if (old) {
    emit(
      'config-warning',
      `New IDs of layout "${structure.name}" sort below those of its previous version "${old.name}". They stay unique, but ordering by ID is no longer ordering by time.`,
    );
  }
}
