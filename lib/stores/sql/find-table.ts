import { SnowflakeConfigError } from '../../errors.js';
import { show } from '../../show.js';
import { unlessRefused, type Place, type SqlDialect } from './sql-dialect.js';

export interface Table {
  /** Qualified and quoted, so that no `SET search_path` or `USE` can redirect a statement. */
  readonly name: string;
  readonly warnings: string[];
}

/** Finds the table on the first call that gets an answer, and gives that one from then on. */
export function tableFinder(sql: SqlDialect, options: unknown): () => Promise<Table> {
  const given = placeIn(options, sql);
  let table: Promise<Table> | undefined;
  if (given) table = Promise.resolve({ name: nameIn(given, sql), warnings: [] });
  return () =>
    (table ??= find(sql).catch((error: unknown) => {
      table = undefined;
      throw error;
    }));
}

/**
 * A pooled connection may point elsewhere than a new one: on purpose, or because a request left it
 * so. The server cannot say which, so a table that exists decides, and then the likelier place.
 */
async function find(sql: SqlDialect): Promise<Table> {
  const places = [...new Set(await sql.places())].filter((place) => place !== undefined);
  if (places.length < 2) return { name: nameIn(places[0], sql), warnings: [] };

  const used: string[] = [];
  for (const place of places) if (await hasTable(place, sql)) used.push(place);
  const place = used[0] ?? places[0];
  const isClear = used.length === 1 && place === places[0];
  const warning =
    `The pool's connections lead to ${sql.option} ${places.map(show).join(' or ')}. This generator uses the table snowflake_nodes in ${show(place)}, ` +
    `and IDs could repeat if another uses the other. Pass { ${sql.option} } to ${sql.store}().`;
  return { name: nameIn(place, sql), warnings: isClear ? [] : [warning] };
}

async function hasTable(place: string, sql: SqlDialect): Promise<boolean> {
  const select = `SELECT 1 FROM ${nameIn(place, sql)} LIMIT 0`;
  return (await unlessRefused(sql, () => sql.read(select))) !== undefined;
}

function nameIn(place: Place, sql: SqlDialect): string {
  return place === undefined ? 'snowflake_nodes' : `${sql.quote(place)}.snowflake_nodes`;
}

function placeIn(options: unknown, { store, option }: SqlDialect): Place {
  const refuse = (given: string): never => {
    throw new SnowflakeConfigError(
      `${store}() was given ${given}, but its second argument is { ${option} }, with the name of a ${option}.`,
    );
  };
  if (typeof options === 'string') refuse('text');
  const { [option]: place, ...others } = Object(options) as Record<string, unknown>;
  const [other] = Object.keys(others);
  if (other !== undefined) refuse(`the option ${show(other)}`);
  if (place === undefined) return undefined;
  const isName = typeof place === 'string' && place.trim() !== '' && !place.includes('\0');
  return isName ? place : refuse(`${show(place)} as its ${option}`);
}
