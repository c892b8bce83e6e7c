import { countValues, packNode, splitNode, type IdStructure } from '../layout/id-structure.js';
import { readNode } from '../layout/node.js';
import type { Candidates } from '../lease/terms.js';
import type { OptionReader } from './option-reader.js';

/** Without a range, the leased fields take this many of their values. */
const USUAL_COUNT = 1024;

/** The nodes that `node` and `lease.range` leave open: one, if `node` is complete. */
export interface NodeChoice {
  readonly candidates: Candidates;
  /** What `node` leaves to be leased, as the start of a sentence. */
  readonly lack: string | undefined;
}

export function readNodeChoice(reader: OptionReader, structure: IdStructure): NodeChoice {
  const { problems } = reader;
  const { name, value } = reader.given('node');
  const before = problems.count;
  const values = readNode(name, value, structure, problems);
  const isLeasing = structure.timestamp && problems.count === before;
  const leased = structure.nodeFields.filter(
    (field) => isLeasing && !Object.hasOwn(values, field.name),
  );
  const fixed = leased.length === 0;
  const [low, high] = readRange(reader, structure, fixed ? undefined : countValues(leased) - 1);
  const lack =
    value === undefined
      ? 'No node is set'
      : `${name} lacks ${leased.map((field) => field.name).join(' and ')}`;
  const nodeAt = (index: number): number =>
    packNode(structure.nodeFields, { ...values, ...splitNode(leased, low + index) });
  return { candidates: { count: high - low + 1, fixed, nodeAt }, lack: fixed ? undefined : lack };
}

/** @param last The highest value of the leased fields, if any are leased. */
function readRange(reader: OptionReader, structure: IdStructure, last?: number): number[] {
  const range = reader.read('lease.range');
  const { name, isSetting } = reader.given('lease.range');
  if (range && !structure.timestamp) {
    // The setting may be meant for another generator of the application.
    const hasOwnNode = isSetting && reader.given('node').value !== undefined;
    if (!hasOwnNode || reader.given('layout').isSetting) {
      reader.problems.add(
        `${name} is ${range.join('-')}, but layout "${structure.name}" has no timestamp, so it leases no node, and two stores would count the same IDs. ` +
          'Remove the range, and give each store a node of its own. Without a node, this service counts on node 0.',
      );
    }
  }
  if (last === undefined) return [0, 0];
  const [low, high] = range ?? [0, Math.min(last, USUAL_COUNT - 1)];
  if (low > last || (high > last && high !== Infinity)) {
    reader.problems.add(
      `${name} is ${low}-${high === Infinity ? '' : high}, but the values that can be leased in layout "${structure.name}" are 0-${last}. ` +
        (low > last ? 'Choose a range inside those.' : `Make it end at ${last}.`),
    );
  }
  return [low, Math.min(high, last)];
}
