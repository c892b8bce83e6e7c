import { SnowflakeConfigError } from '../errors.js';
import { show } from '../show.js';
import { tidy } from '../typed-text.js';
import { defineLayout } from './define-layout.js';
import { structureOf } from './id-structure.js';
import type { AnyLayout } from './layout.js';

const sonyflakeFields = [
  { name: 'timestamp', bits: 39 },
  { name: 'sequence', bits: 8 },
  { name: 'machine', bits: 16 },
] as const;

/**
 * The well-known layouts.
 *
 * @example
 * layouts.discord.decode('175928847299117063').date; // 2016-04-30T11:18:25.796Z
 */
export const layouts = Object.freeze({
  /** The default: 1,024 nodes, each with 4,096 IDs a millisecond, until 2080. */
  twitter: defineLayout({
    name: 'twitter',
    epoch: 1288834974657,
    fields: [
      { name: 'timestamp', bits: 41 },
      { name: 'datacenter', bits: 5 },
      { name: 'worker', bits: 5 },
      { name: 'sequence', bits: 12 },
    ],
  }),
  /** As `twitter`, but from 2015, and with all 64 bits in use. */
  discord: defineLayout({
    name: 'discord',
    epoch: 1420070400000,
    fields: [
      { name: 'timestamp', bits: 42 },
      { name: 'worker', bits: 5 },
      { name: 'process', bits: 5 },
      { name: 'sequence', bits: 12 },
    ],
  }),
  /** 8,192 shards, each with 1,024 IDs a millisecond, until 2046. */
  instagram: defineLayout({
    name: 'instagram',
    epoch: 1314220021721,
    fields: [
      { name: 'timestamp', bits: 41 },
      { name: 'shard', bits: 13 },
      { name: 'sequence', bits: 10 },
    ],
  }),
  /** 65,536 machines, each with 256 IDs every 10 ms, from 2014. */
  sonyflake: defineLayout({
    name: 'sonyflake',
    epoch: 1409529600000,
    tickMs: 10,
    fields: sonyflakeFields,
  }),
  /** As `sonyflake`, but from 2025. */
  sonyflakeV2: defineLayout({
    name: 'sonyflakeV2',
    epoch: 1735689600000,
    tickMs: 10,
    fields: sonyflakeFields,
  }),
  /** 128 bits, with room for a MAC address as the node. */
  boundary: defineLayout({
    name: 'boundary',
    epoch: 0,
    fields: [
      { name: 'timestamp', bits: 64 },
      { name: 'worker', bits: 48 },
      { name: 'sequence', bits: 16 },
    ],
  }),
  /** Mastodon's, from 1970. It has no node bits, so two generators would repeat each other's IDs. */
  mastodon: defineLayout({
    name: 'mastodon',
    epoch: 0,
    fields: [
      { name: 'timestamp', bits: 48 },
      { name: 'sequence', bits: 16 },
    ],
  }),
  /** The default of Java's tsid-creator, from 2020. A TSID's text is the `base32` encoding. */
  tsid: defineLayout({
    name: 'tsid',
    epoch: 1577836800000,
    fields: [
      { name: 'timestamp', bits: 42 },
      { name: 'node', bits: 10 },
      { name: 'sequence', bits: 12 },
    ],
  }),
  /** Every ID is exact as a JavaScript number: 256 nodes, each with 4,096 IDs a second. */
  safe53: defineLayout({
    name: 'safe53',
    epoch: 1735689600000,
    tickMs: 1000,
    fields: [
      { name: 'timestamp', bits: 31 },
      { name: 'sequence', bits: 12 },
      { name: 'node', bits: 8 },
      { name: 'version', bits: 2, value: 0 },
    ],
  }),
});

/** The name of a preset in `layouts`. */
export type LayoutName = keyof typeof layouts;

/**
 * The layout that an option gives or names, in any letter case. `label` names it in an error.
 *
 * @throws SnowflakeConfigError
 */
export function resolveLayout(label: string, given: unknown): AnyLayout {
  if (structureOf(given)) return given as AnyLayout;
  const wanted = typeof given === 'string' ? tidy(given).toLowerCase() : undefined;
  const preset = Object.values(layouts).find(({ name }) => name.toLowerCase() === wanted);
  if (preset) return preset;
  throw new SnowflakeConfigError(
    `${label} is ${show(given)}, which is not a layout. Use one of ${Object.keys(layouts).join(', ')}, or the result of defineLayout().`,
  );
}
