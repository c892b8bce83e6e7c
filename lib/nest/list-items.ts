import { isRecord } from '../problems.js';

/**
 * The items of a list as requests carry one: `1,2`, `['1', '2']`, or a mix of both. It stops after
 * `limit` items, so that a huge list costs no more than a long one.
 */
export function listItems(value: unknown, limit: number): unknown[] {
  const items: unknown[] = [];
  for (const entry of entriesOf(value)) {
    if (items.length === limit) break;
    if (typeof entry !== 'string') items.push(entry);
    else for (const item of entry.split(',', limit - items.length)) items.push(item);
  }
  return items;
}

function entriesOf(value: unknown): readonly unknown[] {
  if (Array.isArray(value)) return value;
  // Past 20 repeats of a key, the qs parser gives { 0: ..., 1: ... } in place of an array.
  const indexed =
    isRecord(value) && '0' in value && Object.keys(value).every((key, i) => key === String(i));
  return indexed ? Object.values(value) : [value];
}
