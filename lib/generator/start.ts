import { LayoutExpiredError } from '../errors.js';
import { YEAR_MS } from '../layout/instant.js';
import { versionSortingAbove } from '../layout/range.js';
import { connect } from '../lease/connect.js';
import { Lease } from '../lease/lease.js';
import { showTime } from '../show.js';
import { classicSource } from './classic.js';
import { ClockSource, MAX_NAP_MS } from './clock-source.js';
import { CounterSource } from './counter-source.js';
import type { IdSource } from './generator.js';
import { newCursor } from './sequencer.js';
import type { ResolvedOptions } from '../options/resolve-options.js';

/** The source that `settings` call for, ready for its first ID. */
export async function startSource(settings: ResolvedOptions): Promise<IdSource> {
  const { structure, store } = settings;
  if (structure.timestamp) checkLayout(settings);
  if (!store) return ready(classicSource(settings), settings);

  const terms = { ...settings, store };
  const link = await connect(terms);
  if (!structure.timestamp) {
    const counter = new CounterSource(terms, link);
    await counter.start();
    return counter;
  }
  const source = new ClockSource(settings, newCursor());
  source.lease = new Lease(terms, link, source);
  await source.lease.start();
  return ready(source, settings).catch(async (error: unknown) => {
    await source.close();
    throw error;
  });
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

/**
 * Waits for the source's first tick: for the clock to reach it, or for a tick's length of real
 * time. Issuing ahead instead would let quick restarts run further and further into the future.
 */
async function ready(
  source: ClockSource,
  { structure, clock, maxDriftMs, emit, host }: ResolvedOptions,
): Promise<ClockSource> {
  const started = host.elapsed();
  const remainingMs = (): number => {
    const byClock = structure.startOf(source.firstTick) - clock();
    const byDrift = byClock - Math.floor(maxDriftMs / structure.tickMs) * structure.tickMs;
    return Math.max(Math.min(byClock, started + structure.tickMs - host.elapsed()), byDrift);
  };
  if (remainingMs() > 1000) {
    emit(
      'tick-waiting',
      `Waiting ${Math.ceil(remainingMs())} ms for a tick that no earlier process can have used.`,
    );
  }
  for (let ms; (ms = remainingMs()) > 0;) await host.sleep(Math.min(ms, MAX_NAP_MS));
  source.keepWatch();
  return source;
}
