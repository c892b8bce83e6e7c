import { isExclusion, nodeScope, processOf, recordOf } from '../../lease/record.js';
import type { StoreLink } from '../../lease/store-link.js';
import type { Place } from '../../lease/terms.js';
import { show } from '../../show.js';
import type { Call } from '../command.js';
import { stateOf } from '../commands/nodes.js';
import { PROGRAM } from '../help.js';
import { describeOtherLayout } from '../other-layout.js';
import { needNode, noteSharedNode, readAllOf } from '../settings.js';
import { withStore } from '../store.js';

/** The node that the SQL function will use. It cannot lease, so a store must keep services off the node. */
export async function nodeForSqlGenerator(call: Call): Promise<number> {
  const settings = readAllOf(call, 'node', 'storeUrl', 'lease.namespace');
  const { candidates, terms, storeUrl } = settings;
  needNode(call, settings);
  const node = candidates.nodeAt(0);
  if (storeUrl) await withStore(call, (link) => checkNodeIsSetAside(link, terms, node));
  else noteSharedNode(call, node);
  return node;
}

async function checkNodeIsSetAside(link: StoreLink, place: Place, node: number): Promise<void> {
  const otherLayout = await describeOtherLayout(link, place);
  if (otherLayout) throw new Error(otherLayout);
  const { now, values } = await link.read(nodeScope(place), String(node));
  const text = values.get(String(node));
  const record = recordOf(text);
  // A counter's node is never leased, so it is enough that no service has counted on it.
  if (!place.structure.timestamp) {
    if (text === undefined) return;
    throw new Error(`A service has counted on node ${node}. Choose a node that none has used.`);
  }
  if (record && isExclusion(record)) return;
  const risk =
    record && stateOf(record, now) === 'held'
      ? `is held by ${processOf(record.holder)}, so IDs would repeat. Choose another node, and exclude it first`
      : 'is not excluded, so a service could lease it and repeat its IDs. Exclude it first';
  throw new Error(
    `Node ${node} in namespace ${show(place.namespace)} ${risk}, with the same settings: npx ${PROGRAM} nodes exclude ${node} --for sql-generator`,
  );
}
