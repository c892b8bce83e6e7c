import { splitNode, type IdStructure } from '../../layout/id-structure.js';
import { loadFence } from '../../lease/fence.js';
import { readPin } from '../../lease/pin.js';
import {
  isExclusion,
  isReleased,
  nodeScope,
  processOf,
  readRecord,
  unreadableRecord,
  type NodeRecord,
} from '../../lease/record.js';
import { show, showCause, showTime } from '../../show.js';
import type { Command } from '../command.js';
import { columns } from '../display/columns.js';
import { relative } from '../display/quantities.js';
import { describeOtherLayout } from '../other-layout.js';
import { LAYOUT_FLAGS, readSettings } from '../settings.js';
import { withStore } from '../store.js';

/** One node, as `--json` prints it. */
interface Entry {
  node: number;
  fields: Record<string, number>;
  holder: string;
  ceiling: number;
  /** Without a timestamp, nodes are shared and no lease ends, so `held` and `until` are left out. */
  held?: boolean;
  until?: string;
  /** An excluded node is also `held`, by the issuer that `holder` names. */
  excluded?: true;
}

export const nodes: Command = {
  name: 'nodes',
  usage: '[--store URL]',
  summary: 'Show who holds which node, and until when',
  details:
    'It only reads. Without --store, it uses SNOWFLAKE_STORE_URL. It loads the driver\n' +
    'from the project in the working directory, and waits 10 seconds for an answer.\n' +
    'See also "nodes exclude" and "nodes include".',
  flags: ['store', 'namespace', 'all', 'json', ...LAYOUT_FLAGS],
  maxOperands: 0,
  examples: [
    '$0 nodes --store "$DATABASE_URL"',
    '$0 nodes --store ./snowflake-nodes --namespace orders --all --json',
  ],
  async run(call) {
    const { flags, terminal } = call;
    const { structure, terms: place } = readSettings(call, 'lease.namespace');
    const scope = nodeScope(place);
    // A damaged pin or fence is no reason to hide the nodes.
    const report = (error: unknown): void => terminal.note(showCause(error));
    await withStore(call, async (link) => {
      const { now, values } = await link.read(scope);
      const otherLayout = await describeOtherLayout(link, place).catch(report);
      if (otherLayout) terminal.note(`${otherLayout} Until then, this list may be wrong.`);
      const entries = [...values].flatMap(([key, text]) => {
        const record = /^\d{1,16}$/.test(key) && readRecord(text);
        if (!record) terminal.fail(unreadableRecord(scope, key, text).message);
        return record ? entryOf(Number(key), record, structure, now) : [];
      });
      const listed = entries
        .filter(({ held }) => flags.all || held !== false)
        .sort((a, b) => a.node - b.node);
      if (flags.json) return listed.forEach((entry) => terminal.print(JSON.stringify(entry)));

      for (const line of table(listed, structure, now)) terminal.print(line);
      terminal.print(summary(entries, listed, place.namespace, now));
      if (!structure.timestamp) return;
      const pin = await readPin(link, place);
      if (pin) terminal.print(`The namespace is pinned to the epoch ${showTime(pin.epoch)}.`);
      const fence = await loadFence(link, place).catch(report);
      const until = fence ? fence.record.until : 0;
      if (until >= now) {
        terminal.print(`A fence stands until ${showTime(until)} (${relative(until, now)}).`);
      }
    });
  },
};

export function stateOf(record: NodeRecord, now: number): 'free' | 'held' | 'excluded' {
  if (isExclusion(record)) return 'excluded';
  // Behind a fence, the ceiling of a node that was released is still in the future.
  return record.ceiling < now || isReleased(record) ? 'free' : 'held';
}

function entryOf(node: number, record: NodeRecord, structure: IdStructure, now: number): Entry {
  const { ceiling } = record;
  const fields = splitNode(structure.nodeFields, node);
  const entry = { node, fields, holder: processOf(record.holder), ceiling };
  if (!structure.timestamp) return entry;
  const state = stateOf(record, now);
  return {
    ...entry,
    held: state !== 'free',
    until: showTime(ceiling),
    ...(state === 'excluded' && { excluded: true }),
  };
}

function table(entries: Entry[], structure: IdStructure, now: number): string[] {
  if (entries.length === 0) return [];
  const parts = structure.nodeFields.length > 1 ? structure.nodeFields.map(({ name }) => name) : [];
  const titles = structure.timestamp
    ? ['state', 'holder', 'until']
    : ['last holder', 'reserved up to'];
  const rows = entries.map((entry) => [
    ...[entry.node, ...parts.map((name) => entry.fields[name])].map(String),
    ...stateCells(entry, now),
  ]);
  return [...columns([['node', ...parts, ...titles], ...rows]), ''];
}

function stateCells({ holder, ceiling, held, until, excluded }: Entry, now: number): string[] {
  if (!until) return [holder, String(ceiling)];
  if (excluded) return ['excluded', holder];
  return [held ? 'held' : 'free', holder, `${until} (${relative(ceiling, now)})`];
}

function summary(entries: Entry[], listed: Entry[], namespace: string, now: number): string {
  const where = `in namespace ${show(namespace)}`;
  if (entries.length === 0) {
    return `No node has been reserved ${where}. Check the database, --namespace and --layout.`;
  }
  const excluded = entries.filter((entry) => entry.excluded).length;
  const inUse = entries.filter(({ held }) => held !== false).length - excluded;
  const hidden = entries.length - listed.length;
  return (
    `${inUse === 1 ? '1 node is' : `${inUse} nodes are`} in use ${where}` +
    (excluded > 0 ? `, and ${excluded} ${excluded === 1 ? 'is' : 'are'} excluded` : '') +
    `. The store's clock reads ${showTime(now)}.` +
    (hidden > 0 ? `\nAdd --all for ${hidden} more whose lease has ended.` : '')
  );
}
