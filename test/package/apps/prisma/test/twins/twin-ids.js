// The IDs of a twin test. Our twin gets IDs of one millisecond, which a number cannot tell apart. The
// serial twin gets small stand-ins in the same order, which nothing can round.
import { createGenerator } from 'nestjs-snowflake-id/core';

/** Keys up to this one date from before Snowflake IDs, and are the same in both twins. */
export const LAST_OLD_KEY = 20n;

/** The distance between stand-ins. The keys that the database makes fall between them. */
const STEP = 1_000_000n;

/** One value in the arguments of a call. It is `faulty` if our twin must refuse it. */
export class Given {
  constructor(ours, serial, faulty = false) {
    Object.assign(this, { ours, serial, faulty });
  }
}

export class TwinIds {
  static async start(seed) {
    const clock = () => Date.parse('2026-06-01');
    return new TwinIds(await createGenerator({ node: 7, clock }), seed);
  }

  constructor(generator, seed) {
    this.generator = generator;
    this.first = generator.nextBigInt();
    this.state = seed;
  }

  /** A whole number from 0 to `limit - 1`, which depends only on the seed. */
  below(limit) {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * limit);
  }

  pick = (choices) => choices[this.below(choices.length)];

  toSerial = (id) => (id <= LAST_OLD_KEY ? id : (id - this.first) * STEP);
  toOurs = (key) => (key <= LAST_OLD_KEY ? key : key / STEP + this.first);
  isStandIn = (key) => key <= LAST_OLD_KEY || key % STEP === 0n;

  unused() {
    return this.below(4) ? this.generator.nextBigInt() : BigInt(1 + this.below(20));
  }

  /** `id` as a string, a bigint or a number, and now and then misspelt. */
  give(id) {
    const isOld = id <= LAST_OLD_KEY;
    const form = this.below(100);
    if (form === 0) return new Given(this.pick([`00${id}`, `-${id}`]), 0n, true);
    if (form < (isOld ? 40 : 4)) return new Given(Number(id), this.toSerial(id), !isOld);
    return new Given(form % 3 ? String(id) : id, this.toSerial(id));
  }
}

/** A copy of `value` in which `change` has replaced each leaf. */
export function mapLeaves(value, change) {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, change));
  if (value?.constructor !== Object) return change(value);
  return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, mapLeaves(v, change)]));
}

export const argumentsFor = (twin, args) =>
  mapLeaves(args, (leaf) => (leaf instanceof Given ? leaf[twin] : leaf));

export function isFaulty(args) {
  let found = false;
  mapLeaves(args, (leaf) => (found ||= leaf instanceof Given && leaf.faulty));
  return found;
}
