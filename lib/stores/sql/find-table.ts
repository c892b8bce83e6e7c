import { mustBe, readOptions } from '../../read-options.js';
import { show } from '../../show.js';
import { unlessRefused, type Place, type SqlDialect, type Table } from './sql-dialect.js';

interface FoundTable extends Table {
  /** Set if another generator could choose another table. */
  readonly warning?: string;
}

/** Each call looks for the table, since an earlier one may hang. The first answer holds for good. */
export function tableFinder(sql: SqlDialect, options: unknown): () => Promise<FoundTable> {
  const given = readOptions(`${sql.store}()`, options ?? {}, { [sql.option]: readPlace });
  const place = given[sql.option];
  let table: FoundTable | undefined = place === undefined ? undefined : tableIn(place, sql);
  return async () => table ?? find(sql).then((found) => (table ??= found));
}

/**
 * A pooled connection may use another schema or database than a new connection does. The
 * application may have meant that, or a request may have left it so, and the server cannot say
 * which. So prefer the place that already has the table, and otherwise take the likelier place.
 */
async function find(sql: SqlDialect): Promise<FoundTable> {
  const places = [...new Set(await sql.places())].filter((place) => place !== undefined);
  if (places.length < 2) return tableIn(places[0], sql);

  const withTable: string[] = [];
  for (const place of places) if (await hasTable(place, sql)) withTable.push(place);
  const place = withTable[0] ?? places[0];
  if (withTable.length === 1 && place === places[0]) return tableIn(place, sql);
  const warning =
    `Some connections of the pool use the ${sql.option} ${places.map(show).join(', and others use ')}. ` +
    `This generator uses the table snowflake_nodes in ${show(place)}. IDs could repeat if another generator chooses the other ${sql.option}. ` +
    `Pass { ${sql.option} } to ${sql.store}(), with the same name in every service.`;
  return { ...tableIn(place, sql), warning };
}

async function hasTable(place: string, sql: SqlDialect): Promise<boolean> {
  const select = `SELECT 1 FROM ${tableIn(place, sql).name} LIMIT 0`;
  return (await unlessRefused(sql, () => sql.read(select))) !== undefined;
}

function tableIn(place: Place, sql: SqlDialect): Table {
  const name = place === undefined ? 'snowflake_nodes' : `${sql.quote(place)}.snowflake_nodes`;
  return { place, name };
}

function readPlace(place: unknown, option: string): Place {
  if (place === undefined) return undefined;
  if (typeof place === 'string' && place.trim() !== '' && !place.includes('\0')) return place;
  throw mustBe(option, place, `the name of a ${option}`);
}
