// The records in a store, as text. docs/reviewers/protocol.md specifies them, and their form never changes.
import { createHash } from 'node:crypto';
import { hostname } from 'node:os';
import { LeaseError } from '../errors.js';
import type { Host } from '../host.js';
import { show } from '../show.js';
import type { Place } from './terms.js';

/** What a store keeps for one node. Stored as `v1 <ceiling> <holder>`. */
export interface NodeRecord {
  /** Reserved up to and including this: Unix ms, or a sequence value if there is no timestamp. */
  readonly ceiling: number;
  /**
   * `<token> <host>:<pid>`. Only the token matters; the rest is for people. A renewal that leaves
   * the ceiling as it is puts a count before the token, and a release makes the token `0`.
   */
  readonly holder: string;
}

/** What a store keeps for one layout version. Stored as `v1`, and then these in order. */
export interface FenceRecord {
  /** A digest of the store's history, if it tells one. */
  readonly history: string | undefined;
  /** When the latest loss was seen, or the end of the fence before it if that is later. Or 0. */
  readonly seenAt: number;
  /** All time up to and including this counts as used, on every node. */
  readonly until: number;
  /** The longest lease under which a ceiling may still be standing. */
  readonly leaseMs: number;
  /** The longest lease that has been used since `since`. It replaces `leaseMs` in time. */
  readonly recentMs: number;
  /** When `recentMs` began to count, or 0. It is `seenAt` in the fence of an empty store. */
  readonly since: number;
}

/** The ceiling of a node that is kept for another issuer: the last second of the year 9999. */
const EXCLUDED_CEILING = 253_402_300_799_000;
const TOKEN_LENGTH = 24;

/** The scope of a namespace's pins and fences. */
export function pinScope({ namespace }: Place): string {
  return `pins:${namespace}`;
}

/** The scope of a layout version's node records. Each key in it is a node, in decimal. */
export function nodeScope({ namespace, structure }: Place): string {
  return `nodes:${structure.version}:${namespace}`;
}

/** The scope that has a copy of each exclusion, so that replicas need not read every node. */
export function exclusionScope({ namespace, structure }: Place): string {
  return `excluded:${structure.version}:${namespace}`;
}

/** The key of a layout version's fence, in the scope of the pins. */
export function fenceKey({ structure }: Place): string {
  return `fence:${structure.version}`;
}

export function newHolder(host: Host): string {
  const machine = hostname()
    .replace(/[^!-~]/g, '?')
    .slice(0, 100);
  return `${host.token()} ${machine}:${process.pid}`;
}

/** The part of a holder that is for people: its host and process ID, or an exclusion's name. */
export function processOf(holder: string): string {
  return holder.slice(holder.indexOf(' ') + 1);
}

export function isHeldBy(record: NodeRecord | undefined, { holder }: NodeRecord): boolean {
  return record?.holder.endsWith(holder) ?? false;
}

/** The holder that a release writes. */
export function releasedBy({ holder }: NodeRecord): string {
  return `0 ${processOf(holder)}`;
}

export function isReleased({ holder }: NodeRecord): boolean {
  return holder.startsWith('0 ');
}

/** An exclusion's token ends with the node's earlier ceiling, in hexadecimal. */
export function newExclusion(host: Host, name: string, earlierCeiling: number): NodeRecord {
  const holder = `${host.token()}${earlierCeiling.toString(16)} ${name}`;
  return { ceiling: EXCLUDED_CEILING, holder };
}

export function ceilingBeforeExclusion({ holder }: NodeRecord): number {
  return parseInt(holder.slice(TOKEN_LENGTH, holder.indexOf(' ')), 16) || 0;
}

export function isExclusion({ ceiling }: NodeRecord): boolean {
  return ceiling === EXCLUDED_CEILING;
}

/** Whether this is an exclusion for `name`, lifted or not. A generator's name ends in a process ID. */
export function wasExcludedFor(record: NodeRecord, name: string): boolean {
  const isLifted = record.holder.indexOf(' ') > TOKEN_LENGTH && !/:\d+$/.test(name);
  return processOf(record.holder) === name && (isExclusion(record) || isLifted);
}

export function writeRecord({ ceiling, holder }: NodeRecord): string {
  return `v1 ${ceiling} ${holder}`;
}

/** The record, or `undefined` if this release cannot read it. `writeRecord` gives `text` back. */
export function readRecord(text: string): NodeRecord | undefined {
  const match = /^v1 (0|[1-9]\d{0,15}) ([\da-f]+ [!-~]+)$/.exec(text);
  if (!match || !Number.isSafeInteger(Number(match[1]))) return undefined;
  return { ceiling: Number(match[1]), holder: match[2] };
}

/** As `readRecord`, for a node that may have no record yet: then nothing on it is reserved. */
export function recordOf(text: string | undefined): NodeRecord | undefined {
  return text === undefined ? { ceiling: 0, holder: '' } : readRecord(text);
}

export function writeFence(fence: FenceRecord): string {
  const { history = '-', seenAt, until, leaseMs, recentMs, since } = fence;
  return `v1 ${history} ${seenAt} ${until} ${leaseMs} ${recentMs} ${since}`;
}

/** The fence, or `undefined` if this release cannot read it. */
export function readFence(text: string): FenceRecord | undefined {
  const match = /^v1 (?:-|([\da-f]{32})) ((?:\d{1,16} ){4}\d{1,16})$/.exec(text);
  if (!match) return undefined;
  const [seenAt, until, leaseMs, recentMs, since] = match[2].split(' ').map(Number);
  return { history: match[1], seenAt, until, leaseMs, recentMs, since };
}

export function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}

export function unreadableRecord(scope: string, key: string, text: string): LeaseError {
  const record = `The store's record ${show(key)} in scope ${show(scope)}`;
  return new LeaseError(
    Number(/^v(\d+) /.exec(text)?.[1]) > 1
      ? `${record} is in a newer format (${show(text)}), and was left as it is. Upgrade nestjs-snowflake-id.`
      : `${record} is damaged (${show(text)}), and was left as it is. No ID comes from it. Stop every generator, wait for two leases, and then delete that one record.`,
  );
}
