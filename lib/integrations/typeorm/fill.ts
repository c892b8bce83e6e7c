import type { ObjectLiteral } from 'typeorm';
import type { SnowflakeGenerator } from '../../generator/generator.js';
import { readId } from '../../layout/id.js';
import type { IdType } from '../../nest/id-type.js';
import { PATIENCE_MS, type Refusals } from '../../nest/refusals.js';
import type { ColumnMetadata } from './id-columns.js';

/** A column that has passed its checks, and where its IDs come from. */
export interface Fill {
  readonly column: ColumnMetadata;
  readonly generator: Pick<SnowflakeGenerator, 'nextId' | 'nextIdAsync' | 'status'>;
  readonly refusals: Refusals;
  readonly as: IdType;
}

/**
 * Gives `row` an ID unless it has one. The async call waits where a sync one would throw, and is
 * served first come first served, so the rows of one insert get their IDs in order.
 */
export async function fillRow(row: ObjectLiteral, fill: Fill): Promise<void> {
  const { column, as } = fill;
  const given: unknown = column.getEntityValue(row);
  // A number this large has already lost digits, and would be stored as some other ID.
  if (typeof given === 'number') readId(given);
  if (!isMissing(given)) return;

  unshareEmbedded(row, column);
  const id = await nextId(fill);
  // An async listener or subscriber may have set one meanwhile.
  if (isMissing(column.getEntityValue(row))) {
    column.setEntityValue(row, as === 'bigint' ? BigInt(id) : id);
  }
}

/** Waits for ticks however many rows are ahead, but not for long if no ID can be issued at all. */
async function nextId({ generator, refusals }: Fill): Promise<string> {
  const patience = new AbortController();
  const timer = setInterval(() => generator.status().canIssue || patience.abort(), PATIENCE_MS);
  try {
    return await refusals.idOrRefusal(generator, patience.signal);
  } finally {
    clearInterval(timer);
  }
}

function isMissing(value: unknown): boolean {
  return value === undefined || value === null;
}

const parents = new WeakMap<object, object>();

/** Rows that share one embedded object would share its ID, so each after the first gets a copy. */
function unshareEmbedded(row: ObjectLiteral, column: ColumnMetadata): void {
  let parent = row;
  for (const embedded of column.embeddedMetadata?.embeddedMetadataTree ?? []) {
    let child: ObjectLiteral = parent[embedded.propertyName] ?? embedded.create();
    if ((parents.get(child) ?? parent) !== parent) {
      child = Object.assign(Object.create(Object.getPrototypeOf(child)), child);
    }
    parents.set(child, parent);
    parent = parent[embedded.propertyName] = child;
  }
}
