import { isRecord, type Problems } from '../problems.js';
import { show } from '../show.js';
import { digitsToNumber, isUnset, tidy } from '../typed-text.js';
import { splitNode, type IdStructure } from './id-structure.js';

/** More than any layout has fields. */
const MAX_ENTRIES = 128;

/**
 * The values that `given` sets for the node fields. `7` or `'7'` sets all of them, and
 * `{ datacenter: 1 }` or `'datacenter=1'` sets some. A value that is too large is never cut to fit.
 */
export function readNode(
  label: string,
  given: unknown,
  structure: IdStructure,
  problems: Problems,
): Record<string, number> {
  if (isUnset(given)) return {};
  const node = digitsToNumber(given);
  if (typeof node === 'number') {
    if (fits(node, structure.maxNodes)) return splitNode(structure.nodeFields, Math.abs(node));
    problems.add(
      `${label} is ${node}, but layout "${structure.name}" has nodes 0 to ${structure.maxNodes - 1}.`,
    );
    return {};
  }
  const entries = typeof node === 'string' ? splitPairs(node) : entriesOf(node);
  if (entries && entries.length <= MAX_ENTRIES)
    return readFields(label, entries, structure, problems);
  const example = structure.nodeFields.map(({ name }) => `${name}=1`).join(',');
  problems.add(
    `${label} is ${show(given)}, but must be a whole number from 0 to ${structure.maxNodes - 1}` +
      (example ? `, or give fields as in "${example}".` : '.'),
  );
  return {};
}

function readFields(
  label: string,
  entries: [string, unknown][],
  structure: IdStructure,
  problems: Problems,
): Record<string, number> {
  const values: Record<string, number> = {};
  for (const [name, given] of entries) {
    const field = structure.nodeFields.find(
      (field) => field.name.toLowerCase() === name.toLowerCase(),
    );
    const value = digitsToNumber(given);
    if (!field) {
      const names = structure.nodeFields.map((field) => field.name).join(', ') || 'none';
      problems.add(
        `${label} names the field ${show(name)}, but the node fields of layout "${structure.name}" are: ${names}.`,
      );
    } else if (Object.hasOwn(values, field.name)) {
      problems.add(`${label} sets ${field.name} twice.`);
    } else if (fits(value, field.size)) {
      values[field.name] = Math.abs(value as number);
    } else if (isUnset(value)) {
      // The field would be leased, and so take the nodes of other regions.
      problems.add(
        `${label} names ${field.name}, but gives it no value. If a variable should supply the value, check that it is set. To lease that field, leave its name out.`,
      );
    } else {
      problems.add(
        `${label} sets ${field.name} to ${show(value)}, but in layout "${structure.name}" it is 0 to ${field.size - 1}.`,
      );
    }
  }
  return values;
}

function fits(value: unknown, size: number): boolean {
  return typeof value === 'number' && Number.isInteger(value) && value >= 0 && value < size;
}

function entriesOf(node: unknown): [string, unknown][] | undefined {
  // A promise, Map or Date has no entries, so it would be taken to mean "lease every field".
  const isPlain = isRecord(node) && Object.prototype.toString.call(node) === '[object Object]';
  return isPlain ? Object.entries(node) : undefined;
}

/** The names and values in text such as `datacenter=1,worker=7`, if it has that form. */
export function splitPairs(text: string): [string, string][] | undefined {
  const pairs = tidy(text)
    .split(',')
    .filter((pair) => pair.trim())
    .slice(0, MAX_ENTRIES + 1)
    .map((pair) => pair.split('=', 3).map(tidy));
  const wellFormed = pairs.length > 0 && pairs.every((pair) => pair.length === 2);
  return wellFormed ? (pairs as [string, string][]) : undefined;
}
