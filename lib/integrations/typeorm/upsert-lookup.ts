// MySQL and SQLite do not return the rows of an upsert, so their IDs are read afterwards.
import type { ObjectLiteral, QueryRunner } from 'typeorm';
import { kindOf } from './driver.js';
import { storedFormOf } from './id-columns.js';
import type { Insert, Table } from './insert-types.js';
import { columnsOf, declarationOf, valueOf } from './internals.js';

/** For each row of an insert, the stored value of each of `columns`. `undefined` if it is not known. */
export type StoredIds = (unknown[] | undefined)[];

/** Finds the rows by the IDs that were sent. A row that met another one is found only if it is alone. */
export async function lookUp(insert: Insert, runner: QueryRunner): Promise<StoredIds> {
  const { columns, rows } = insert;
  const by = Math.max(
    0,
    columns.findIndex(({ column }) => declarationOf(column).isPrimary),
  );
  const { column, path } = columns[by];
  const sent = rows.map((row) => valueOf(row, column));
  const ids = sent.map((id) => storedFormOf(id, column));
  const found = await selectIds(insert, runner, `stored.${path} IN (:...ids)`, { ids });
  if (found.length === 0 && rows.length === 1) return [await findUpdated(insert, runner)];
  const byId = new Map(found.map((each) => [String(each[by]), each]));
  return sent.map((id) => byId.get(String(id)));
}

/** MySQL may have met another unique key than the conflict target. So all text and integers must match. */
async function findUpdated(insert: Insert, runner: QueryRunner): Promise<unknown[] | undefined> {
  const { calls, columns, dataSource, entity, rows } = insert;
  const target = calls.orUpdate?.[1];
  if (!Array.isArray(target) || dataSource.options.type === 'postgres') return undefined;
  const known = columnsOf(entity)
    .filter((column) => /text|integer/.test(kindOf(column, dataSource) ?? ''))
    .filter((column) => !columns.some((it) => it.column === column))
    .map((column) => ({
      ...declarationOf(column),
      value: storedFormOf(valueOf(rows[0], column), column),
    }))
    .filter(
      ({ isInserted, value }) =>
        isInserted && (typeof value === 'string' || Number.isSafeInteger(value)),
    );
  if (target.length === 0 || !target.every((name) => known.some((it) => it.name === name)))
    return undefined;
  const where = known.map(({ path }, i) => `stored.${path} = :value${i}`).join(' AND ');
  const values = Object.fromEntries(known.map(({ value }, i) => [`value${i}`, String(value)]));
  const found = await selectIds(insert, runner, where, values);
  return found.length === 1 ? found[0] : undefined;
}

async function selectIds(
  { columns, entity }: Insert,
  runner: QueryRunner,
  where: string,
  values: ObjectLiteral,
): Promise<unknown[][]> {
  const query = runner.manager.createQueryBuilder(entity.target, 'stored').withDeleted().select([]);
  for (const { column, path } of columns)
    query.addSelect(`stored.${path}`, declarationOf(column).name);
  const records = await query.where(where, values).getRawMany<ObjectLiteral>();
  return records.map((record) => idsIn(record, columns));
}

export function idsIn(record: ObjectLiteral, columns: Table['columns']): unknown[] {
  return columns.map(({ column }) => {
    const { name, transformers } = declarationOf(column);
    if (record[name] === undefined) return undefined;
    return transformers.reduceRight<unknown>((value, each) => each.from(value), record[name]);
  });
}
