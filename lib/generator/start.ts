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
import type { Settings } from './settings.js';

/** The source that `settings` call for, ready for its first ID. */
export async function startSource(settings: Settings): Promise<IdSource> {
  const { shape, store } = settings;
  if (shape.timestamp) checkLayout(settings);
  if (!store) return ready(classicSource(settings), settings);

  const terms = { ...settings, store };
  const link = await connect(terms);
  if (!shape.timestamp) {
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

function checkLayout({ shape, clock, emit }: Settings): void {
  const now = clock();
  const end = `Layout "${shape.name}" has timestamps only until ${showTime(shape.expiresAt)}`;
  const advice = 'Move to a layout with a later epoch or more timestamp bits.';
  if (now >= shape.expiresAt) {
    throw new LayoutExpiredError(`${end}, and the clock reads ${showTime(now)}. ${advice}`);
  }
  if (shape.expiresAt - now < YEAR_MS) emit('layout-expiring', `${end}. ${advice}`);
  const old = versionSortingAbove(shape, now);
  if (old) {
    emit(
      'config-warning',
      `New IDs of layout "${shape.name}" sort below those of its previous version "${old.name}". They stay unique, but ordering by ID is no longer ordering by time.`,
    );
  }
}

/**
 * Waits for the source's first tick: for the clock to reach it, or for a tick's length of real
 * time. Issuing ahead instead would let quick restarts run further and further into the future.
 */
async function ready(
  source: ClockSource,
  { shape, clock, maxDriftMs, emit, host }: Settings,
): Promise<ClockSource> {
  const started = host.elapsed();
  const remainingMs = (): number => {
    const byClock = shape.startOf(source.firstTick) - clock();
    const byDrift = byClock - Math.floor(maxDriftMs / shape.tickMs) * shape.tickMs;
    return Math.max(Math.min(byClock, started + shape.tickMs - host.elapsed()), byDrift);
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
