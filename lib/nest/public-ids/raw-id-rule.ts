import { identify, timestampIn } from '../../layout/decode.js';
import { structureOf } from '../../layout/id-structure.js';
import { YEAR_MS } from '../../layout/instant.js';
import type { AnyLayout } from '../../layout/layout.js';
import { GENERATOR, type SnowflakeService } from '../snowflake.service.js';

/** Shorter numbers are too common to take for an ID, even if a row has such a key. */
export const MIN_DIGITS = 10;

const DIGITS = new RegExp(`^[1-9]\\d{${MIN_DIGITS - 1},}$`);
const DAY_MS = 86_400_000;
/** Any small number is a valid ID from just after the epoch, so these IDs need more evidence. */
const EARLY_MS = 30 * DAY_MS;
const JUST_ISSUED_MS = 60_000;
/** The longest phone number. */
const PHONE_DIGITS = 15;

/** A layout, and the generator that issues its IDs in this process, if there is one. */
export interface IdSource {
  readonly layout: AnyLayout;
  readonly snowflake?: SnowflakeService;
}

/**
 * Whether `digits` is an ID of `source`, as far as a number alone can show. `isNamed` says that it
 * stands in a property that is named like an ID.
 */
export function isRawId(digits: string, source: IdSource, isNamed: boolean): boolean {
  const times = timesOf(digits, source.layout);
  const now = Math.max(Date.now(), clockOf(source));
  if (!times || times.issued > now + DAY_MS) return false;

  const isEarly = times.issued < times.epoch + EARLY_MS;
  const mayBeTime = isUnixTime(Number(digits), now);
  if ((!isEarly && !mayBeTime) || isJustIssued(digits, source)) return true;
  // After a year, early IDs are rare, and a number of their size is more likely someone else's.
  return !mayBeTime && now - times.epoch < YEAR_MS && (isNamed || digits.length > PHONE_DIGITS);
}

/** Whether `digits` has the node of this process's generator, and a time within a minute of its next ID's. */
export function isJustIssued(digits: string, source: IdSource): boolean {
  const times = timesOf(digits, source.layout);
  if (!times || !source.snowflake) return false;
  const { node, driftMs } = source.snowflake.status();
  const age = clockOf(source) + driftMs - times.issued;
  return Math.abs(age) < JUST_ISSUED_MS && source.layout.decode(digits).node === node;
}

/** `undefined` if `digits` is no ID of `layout`, or has no timestamp. */
function timesOf(digits: string, layout: AnyLayout): { issued: number; epoch: number } | undefined {
  if (!DIGITS.test(digits) || !layout.isValid(digits)) return undefined;
  const { id, version } = identify(structureOf(layout)!, digits);
  return version.timestamp ? { issued: timestampIn(version, id), epoch: version.epoch } : undefined;
}

/** A test's generator has a clock of its own. */
function clockOf({ snowflake }: IdSource): number {
  return snowflake?.[GENERATOR]?.now?.() ?? Date.now();
}

/** Whether `key` is a name such as `id`, `_id`, `orderId` or `order_ids`. */
export function isNamedLikeId(key: string): boolean {
  return /(^|[^a-z])ids?$/i.test(key) || /[a-z](Id|ID)s?$/.test(key);
}

/** In seconds, milliseconds or microseconds, within ten years of now. */
function isUnixTime(value: number, now: number): boolean {
  return [value * 1000, value, value / 1000].some((ms) => Math.abs(ms - now) < 10 * YEAR_MS);
}
