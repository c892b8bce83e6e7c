// A pin binds a namespace to a layout for good. Reservations keep IDs apart only while every
// generator turns a time into the same bits. With a later epoch, today's IDs would repeat those of
// an earlier day (rule P1 of docs/reviewers/protocol.md).
import { SnowflakeConfigError } from '../errors.js';
import { constantPositions } from '../layout/id-structure.js';
import { show, showTime } from '../show.js';
import {
  digest,
  isExclusion,
  nodeScope,
  pinScope,
  readRecord,
  unreadableRecord,
} from './record.js';
import { UnknownOutcome, type StoreLink } from './store-link.js';
import type { LeaseTerms, Place } from './terms.js';

const CONSTANTS_PIN = /^v1 [\da-f]{32}$/;
const VERSION_PIN = /^v1 (-?\d+) (\d+) [\da-f]{32}$/;

/** The namespace is pinned to another layout than ours. */
export class LayoutMismatch extends SnowflakeConfigError {}

interface Pin {
  readonly key: string;
  /** What our layout pins. */
  readonly value: string;
  readonly form: RegExp;
  /** How our layout differs from the one that pinned `stored`, and how to make them the same. */
  difference(stored: string): { ours: string; theirs: string; remedy: string };
}

/**
 * Whether the layout is pinned in the namespace. It only reads.
 *
 * @throws LayoutMismatch
 */
export async function isPinned(link: StoreLink, place: Place): Promise<boolean> {
  for (const pin of pinsOf(place)) {
    const stored = await link.readOne(pinScope(place), pin.key);
    if (stored === undefined) return false;
    compare(stored, pin, place);
  }
  return true;
}

/**
 * Pins the layout, unless it is pinned already.
 *
 * @throws LayoutMismatch
 */
export async function pinLayout(
  link: StoreLink,
  place: Place & Pick<LeaseTerms, 'fenceMode'>,
): Promise<void> {
  const scope = pinScope(place);
  // Without this mark, pins that are written after a wipe would look like those of an upgrade.
  if (place.fenceMode === 'strict')
    await link.compareAndSet(scope, markKey(place), undefined, 'v1');
  for (const pin of pinsOf(place)) {
    if (await link.compareAndSet(scope, pin.key, undefined, pin.value)) continue;
    const stored = await link.readOne(scope, pin.key);
    if (stored === undefined) {
      throw new UnknownOutcome('it refused to create a record that it does not have');
    }
    compare(stored, pin, place);
  }
}

/**
 * Whether a namespace without a fence record was in use, by generators that needed none (P2). If so,
 * the missing record is no sign of a wipe. It only reads.
 */
export async function wasUsedWithoutFence(link: StoreLink, place: Place): Promise<boolean> {
  const scope = pinScope(place);
  // The mark is written before the pin, so it must be read after it.
  if ((await link.readOne(scope, versionPin(place).key)) === undefined) return false;
  if ((await link.readOne(scope, markKey(place))) !== undefined) return false;
  const { values, history } = await link.read(nodeScope(place));
  // On a store with a history, a replica with the fence on always has a fence record.
  if (history && place.structure.timestamp) return false;
  return [...values.values()].map(readRecord).some((record) => record && !isExclusion(record));
}

function markKey({ structure }: Place): string {
  return `strict:${structure.version}`;
}

/** The epoch and tick that are pinned for our layout's version, whether or not they are ours. */
export async function readPin(
  link: StoreLink,
  place: Place,
): Promise<{ epoch: number; tickMs: number } | undefined> {
  const { key } = versionPin(place);
  const stored = await link.readOne(pinScope(place), key);
  return stored !== undefined && VERSION_PIN.test(stored) ? timeIn(stored) : undefined;
}

/** All versions share the pin of the constants, so two that start at once cannot both pass it. */
function pinsOf(place: Place): Pin[] {
  return [constantsPin(place), versionPin(place)];
}

function constantsPin({ structure }: Place): Pin {
  return {
    key: 'constants',
    value: `v1 ${digest(constantPositions(structure))}`,
    form: CONSTANTS_PIN,
    difference: () => ({
      ours: `layout "${structure.name}"`,
      theirs: 'a layout whose constants sit in other bits',
      remedy: 'Set the layout of the other services, in SNOWFLAKE_LAYOUT or the layout option',
    }),
  };
}

function versionPin({ structure }: Place): Pin {
  const fields = structure.fields.map(
    ({ name, bits, value, perId }) => `${name}:${bits}=${perId ? '?' : (value ?? '')}`,
  );
  return {
    key: `version:${structure.version}`,
    value: `v1 ${structure.epoch} ${structure.tickMs} ${digest(fields.join(','))}`,
    form: VERSION_PIN,
    difference(stored) {
      const { epoch, tickMs } = timeIn(stored);
      if (epoch !== structure.epoch) {
        return {
          ours: `the epoch ${showTime(structure.epoch)}`,
          theirs: `the epoch ${showTime(epoch)}`,
          remedy: `Set SNOWFLAKE_EPOCH, or the epoch option, to ${showTime(epoch)}`,
        };
      }
      if (tickMs !== structure.tickMs) {
        return {
          ours: `a tick of ${structure.tickMs} ms`,
          theirs: `a tick of ${tickMs} ms`,
          remedy: `Set SNOWFLAKE_TICK_MS, or the layout's tickMs, to ${tickMs}`,
        };
      }
      return {
        ours: `layout "${structure.name}"`,
        theirs: 'a layout whose fields differ',
        remedy: 'Set the layout of the other services, in SNOWFLAKE_LAYOUT or the layout option',
      };
    },
  };
}

function timeIn(stored: string): { epoch: number; tickMs: number } {
  const [, epoch, tickMs] = VERSION_PIN.exec(stored)!.map(Number);
  return { epoch, tickMs };
}

function compare(stored: string, pin: Pin, place: Place): void {
  if (stored === pin.value) return;
  if (!pin.form.test(stored)) throw unreadableRecord(pinScope(place), pin.key, stored);
  const { ours, theirs, remedy } = pin.difference(stored);
  throw new LayoutMismatch(
    `This service has ${ours}, but namespace ${show(place.namespace)} was started with ${theirs}. ` +
      `It is refused, because its IDs could repeat earlier ones. ${remedy}. ` +
      'If this is a second generator, whose IDs never mix with the others, give it a lease.namespace of its own. ' +
      'If the namespace has the wrong layout, follow "A wrong epoch was deployed" in docs/troubleshooting.md.',
  );
}
