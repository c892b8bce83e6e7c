// Subscribers are told neither how an insert was built nor what it returns, so this wraps the builder.
import type { DataSource, EntityMetadata, InsertResult, ObjectLiteral } from 'typeorm';
import { idColumnsOf, isGiven, isMade, storedFormOf, type StoredColumn } from './id-columns.js';
import { declarationOf, entityOf, keyOf, setValue, valueOf } from './internals.js';
import {
  runUpsert,
  whenWritingSql,
  type Builder,
  type Insert,
  type Run,
  type Table,
} from './upserts.js';
import { wrap } from './wrap.js';

/** The builder has no getters, so the arguments of these calls are kept. Only 0.3 has onConflict. */
const RECORDED = [
  'into',
  'values',
  'orIgnore',
  'orUpdate',
  'onConflict',
  'returning',
  'updateEntity',
];

/** Where a builder keeps them. A WeakMap would slow every insert. */
const CALLS = Symbol('calls');
type Recorder = Builder & { [CALLS]?: Insert['calls'] };

const tables = new WeakMap<EntityMetadata, Table>();

export function guardInserts(dataSource: DataSource): void {
  for (const entity of dataSource.entityMetadatas) {
    const columns = idColumnsOf(entity).filter(
      (it): it is StoredColumn => !!it.column && it.isFilled,
    );
    const key = columns.find(({ column }) => declarationOf(column).isPrimary)?.column;
    if (columns.length > 0) tables.set(entity, { dataSource, entity, columns, key });
  }

  const builder: Recorder = dataSource.createQueryBuilder().insert();
  for (const name of RECORDED) {
    wrap(builder, name, (self, args, original) => {
      const result = original.apply(self, args);
      (self[CALLS] ??= {})[name] = args;
      return result;
    });
  }
  wrap(builder, 'clone', (self, args, original) => {
    const clone = original.apply(self, args) as Recorder;
    clone[CALLS] = { ...self[CALLS] };
    return clone;
  });
  wrap(builder, 'execute', (self, _, original) =>
    execute(self, () => original.call(self) as Promise<InsertResult>),
  );
}

function execute(builder: Recorder, run: Run): Promise<InsertResult> {
  const entity = entityOf(builder);
  const table = entity && tables.get(entity);
  const calls = builder[CALLS];
  const values = calls?.values?.[0] as ObjectLiteral | ObjectLiteral[] | undefined;
  if (!table || !calls || !values) return run();

  const rows = Array.isArray(values) ? values : [values];
  const mayConflict = rows.length > 0 && (calls.orUpdate ?? calls.onConflict ?? calls.orIgnore);
  if (calls.into?.[1]) listNewIds(builder, calls.into[1] as string[], rows, table);
  const { dataSource, columns, key } = table;
  const insert = { dataSource, entity, columns, key, builder, calls: { ...calls }, rows };
  const mayMixRows = rows.length > 1 && dataSource.options.type !== 'postgres';
  const write = mayMixRows ? () => runInOrder(insert, run) : run;
  const written = mayConflict ? runUpsert(insert, write) : write();
  return written.then((result) => reportNewKeys(insert, result, !mayConflict));
}

/** Code for a serial key also reads it from `generatedMaps`, `raw[0]` or `raw.insertId`. */
function reportNewKeys(insert: Insert, result: InsertResult, storedAll: boolean): InsertResult {
  const { calls, key, rows } = insert;
  const first = key && rows.find((row) => isMade(row, key));
  if (!first) return result;
  const { generatedMaps, raw } = result;
  const { name } = declarationOf(key);
  // After a conflict, only the database can say which rows `raw` has. SQL in returning() is final too.
  const fillsRaw = storedAll && Array.isArray(raw) && typeof calls.returning?.[0] !== 'string';
  rows.forEach((row, i) => {
    const id = valueOf(row, key);
    if (generatedMaps[i] && (storedAll || isMade(row, key))) setValue(generatedMaps[i], key, id);
    if (fillsRaw) (raw[i] ??= {})[name] ??= storedFormOf(id, key);
  });
  if (raw?.insertId === 0) raw.insertId = storedFormOf(valueOf(first, key), key);
  return result;
}

/** Code for a serial key leaves the key out of `into(Order, columns)`. */
function listNewIds(builder: Builder, listed: string[], rows: ObjectLiteral[], table: Table): void {
  if (listed.length === 0) return;
  const added = table.columns.filter(({ column }) => !rows.some((row) => isGiven(row, column)));
  builder.into(table.entity.target, [...new Set([...listed, ...added.map(({ path }) => path)])]);
}

/**
 * On MySQL, TypeORM reads defaults back in the order of the keys, and copies them to the rows in the
 * order of the call, key and all. This gives each row its own again.
 */
async function runInOrder(insert: Insert, run: Run): Promise<InsertResult> {
  const { builder, dataSource, entity, rows } = insert;
  const key = keyOf(entity);
  const keyIn = (row: ObjectLiteral): string => key.map((column) => valueOf(row, column)).join();
  let sent: string[] = [];
  const result = await whenWritingSql(builder, run, (write) => {
    sent = rows.map(keyIn);
    return write();
  });

  const { generatedMaps, identifiers } = result;
  const places = new Map(generatedMaps.map((map, i) => [keyIn(map), i]));
  if (places.size !== rows.length || !sent.every((each) => places.has(each))) return result;
  result.generatedMaps = sent.map((each) => generatedMaps[places.get(each)!]);
  result.identifiers = sent.map((each) => identifiers[places.get(each)!]);
  rows.forEach((row, i) => {
    if (keyIn(row) !== sent[i])
      dataSource.manager.merge(entity.target, row, result.generatedMaps[i]);
  });
  return result;
}
