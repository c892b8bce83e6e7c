// MySQL and SQLite do not return the rows of an upsert, so their IDs are read afterwards.
import type { ObjectLiteral, QueryRunner, SelectQueryBuilder } from 'typeorm';
import { isMysql, kindOf } from './driver.js';
import { isEmpty, storedFormOf } from './id-columns.js';
import type { Insert, Table } from './insert-types.js';
import { columnsOf, declarationOf, keyOf, valueOf } from './internals.js';

/** For each row of an insert, the stored value of each of `columns`. `undefined` if it is not known. */
export type StoredIds = (unknown[] | undefined)[];

/** Finds the rows by the IDs that were sent. After a conflict, only an upsert of one row finds its row. */
export async function lookUp(insert: Insert, runner: QueryRunner): Promise<StoredIds> {
  const { columns, rows } = insert;
  const by = Math.max(
    0,
    columns.findIndex(({ column }) => declarationOf(column).isPrimary),
  );
  const { column, path } = columns[by];
  const sent = rows.map((row) => valueOf(row, column));
  const ids = sent.map((id) => storedFormOf(id, column));
  const records = await selectIds(insert, runner)
    .where(`stored.${path} IN (:...ids)`, { ids })
    .getRawMany<ObjectLiteral>();
  const found = records.map((record) => idsIn(record, columns));
  if (found.length === 0 && rows.length === 1) return [await findUpdated(insert, runner)];
  const byId = new Map(found.map((each) => [String(each[by]), each]));
  return sent.map((id) => byId.get(String(id)));
}

/**
 * Finds the updated row by the conflict target. MySQL may have updated a row by another unique key,
 * so the row counts only if it also holds all the text and integers that were sent.
 */
async function findUpdated(insert: Insert, runner: QueryRunner): Promise<unknown[] | undefined> {
  const target = insert.calls.orUpdate?.[1];
  if (!Array.isArray(target) || insert.dataSource.options.type === 'postgres') return undefined;
  const query = selectIds(insert, runner);
  const tests = new Map<string, string>();
  for (const { name, path, value } of comparableValuesOf(insert)) {
    query.setParameter(`value${tests.size}`, value);
    tests.set(name, `stored.${path} = :value${tests.size}`);
  }
  if (target.length === 0 || !target.every((name) => tests.has(name))) return undefined;
  const mustConfirm = runner.isTransactionActive && isMysql(insert.dataSource);
  const key = keyOf(insert.entity).map((column) => `stored.${declarationOf(column).path}`);
  // As text, a key of any type goes back unchanged.
  if (mustConfirm)
    key.forEach((path, i) => query.addSelect(`CONCAT(${path}, '')`, `snowflake_key${i}`));
  const records = await query
    .addSelect(`CASE WHEN ${[...tests.values()].join(' AND ')} THEN 1 END`, 'snowflake_matches')
    .where(target.map((name) => tests.get(name)).join(' AND '))
    .limit(2)
    .getRawMany<ObjectLiteral>();
  let record = records.length === 1 ? records[0] : undefined;
  // A transaction's snapshot may show a row that has since been replaced, and a locking read does not.
  // It goes by the key alone, so that it takes no lock that the upsert does not hold.
  if (record?.snowflake_matches && mustConfirm) {
    const where = key.map((path, i) => `${path} = :snowflake_key${i}`).join(' AND ');
    key.forEach((_, i) => query.setParameter(`snowflake_key${i}`, records[0][`snowflake_key${i}`]));
    record = await query.where(where).setLock('pessimistic_write').getRawOne();
  }
  return record?.snowflake_matches ? idsIn(record, insert.columns) : undefined;
}

/** The text and the integers that the first row has sent, apart from its new IDs. */
function comparableValuesOf({
  columns,
  dataSource,
  entity,
  rows,
}: Insert): { name: string; path: string; value: string }[] {
  return columnsOf(entity).flatMap((column) => {
    const { name, path, isInserted } = declarationOf(column);
    const kind = kindOf(column, dataSource);
    if (!isInserted || (kind !== 'text' && kind !== 'integer')) return [];
    if (isEmpty(rows[0], column) || columns.some((it) => it.column === column)) return [];
    const given = valueOf(rows[0], column);
    if (typeof given === 'function') return [];
    const value = storedFormOf(given, column);
    return typeof value === 'string' || Number.isSafeInteger(value)
      ? { name, path, value: String(value) }
      : [];
  });
}

function selectIds(
  { columns, entity }: Insert,
  runner: QueryRunner,
): SelectQueryBuilder<ObjectLiteral> {
  const query = runner.manager
    .createQueryBuilder(entity.target, 'stored')
    .withDeleted()
    .cache(false)
    .select([]);
  for (const { column, path } of columns)
    query.addSelect(`stored.${path}`, declarationOf(column).name);
  return query;
}

export function idsIn(record: ObjectLiteral, columns: Table['columns']): unknown[] {
  return columns.map(({ column }) => {
    const { name, transformers } = declarationOf(column);
    if (record[name] === undefined) return undefined;
    return transformers.reduceRight<unknown>((value, each) => each.from(value), record[name]);
  });
}
