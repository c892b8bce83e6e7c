import type { Model } from './models.js';

type Row = Record<string, unknown>;

/** Turns the IDs in a result into strings. Rows are changed in place, so they stay plain objects. */
export function idsToStrings(model: Model, result: unknown): unknown {
  if (typeof result !== 'object' || result === null) return result;
  const rows = (Array.isArray(result) ? result : [result]) as Row[];
  if (rows.length === 0) return result;
  for (const field of model.ids) columnToStrings(rows, field);
  // Every row of a result has the same keys.
  for (const key in rows[0]) {
    const inner =
      key === '_min' || key === '_max' || key === '_sum' ? model : model.relations.get(key);
    if (inner) for (const row of rows) idsToStrings(inner, row[key]);
  }
  return result;
}

function columnToStrings(rows: Row[], field: string): void {
  // Neighbouring rows often share a foreign key, and comparing is much faster than converting.
  let last = 0n;
  let text = '0';
  for (const row of rows) {
    const value = row[field];
    // A number here is a count or an average, and stays as it is.
    if (typeof value === 'bigint') {
      if (value !== last) text = (last = value).toString();
      row[field] = text;
    } else if (Array.isArray(value)) row[field] = value.map(String);
  }
}
