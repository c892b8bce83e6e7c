// Subscribers are told neither how an insert was built nor what it returns, and a call can turn them
// off. So this wraps the builder.
import {
  InsertQueryBuilder,
  type DataSource,
  type EntityMetadata,
  type EntityTarget,
  type InsertResult,
  type ObjectLiteral,
} from 'typeorm';
import { SnowflakeConfigError } from '../../errors.js';
import { idColumnsOf, isEmpty, isGiven, storedFormOf, type StoredColumn } from './id-columns.js';
import type { Builder, FastPath, Insert, Table } from './insert-types.js';
import { declarationOf, entityOf, keyOf, setValue, valueOf } from './internals.js';
import { isMade, markStored, withdrawOnFailure } from './made-ids.js';
import {
  fastPathOf,
  reportWithoutMerge,
  skipMerge,
  takesFastPath,
  watchManagerInserts,
} from './fast-path.js';
import { runUpsert, whenWritingSql, type Run } from './upserts.js';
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
  'callListeners',
];

/** Where a builder keeps them. A WeakMap would slow every insert. */
const CALLS = Symbol('calls');
type Recorder = Builder & { [CALLS]?: Insert['calls'] };

/** Checks the IDs that `rows` have, and fills the rest. It returns a promise only if it must wait. */
export type Fill = (
  entity: EntityMetadata,
  rows: readonly ObjectLiteral[],
) => Promise<void> | undefined;

/** `source` is absent until the entity's data source has been given a generator. */
type KnownTable = Table & { source?: { dataSource: DataSource; fill: Fill; fastPath?: FastPath } };

const tables = new WeakMap<EntityMetadata, KnownTable>();

export function tableOf(entity: EntityMetadata): KnownTable {
  let table = tables.get(entity);
  if (!table) {
    const columns = idColumnsOf(entity).filter(
      (it): it is StoredColumn => !!it.column && it.isFilled,
    );
    const key = columns.find(({ column }) => declarationOf(column).isPrimary)?.column;
    tables.set(entity, (table = { entity, columns, key, source: undefined }));
  }
  return table;
}

export function guardInserts(dataSource: DataSource, fill: Fill): void {
  for (const table of dataSource.entityMetadatas.map(tableOf)) {
    table.source = { dataSource, fill, fastPath: fastPathOf(table, dataSource) };
  }
  watchManagerInserts(dataSource.manager);
  // The data source may come from another copy of TypeORM than the one that is imported here.
  wrapBuilder(dataSource.createQueryBuilder().insert());
}

/** On MongoDB, `insert()` has no builder and calls no subscriber. It goes through these two. */
export function guardMongoInserts(dataSource: DataSource, fill: Fill): void {
  for (const entity of dataSource.entityMetadatas) tableOf(entity).source = { dataSource, fill };
  for (const name of ['insertOne', 'insertMany']) {
    wrap(dataSource.manager, name, async (manager, args, original) => {
      const { metadata } = manager.getRepository(args[0] as EntityTarget<ObjectLiteral>);
      const rows = [args[1] as ObjectLiteral].flat();
      await tableOf(metadata).source?.fill(metadata, rows);
      // As the driver's own ObjectIds do, these IDs stay after a failure. Some rows may have been stored.
      rows.forEach(markStored);
      return original.apply(manager, args);
    });
  }
}

/** So that an insert can tell the user if no generator was ever connected. */
export function watchInserts(): void {
  wrapBuilder(Object.create(InsertQueryBuilder.prototype));
}

function wrapBuilder(builder: Recorder): void {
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
  wrap(builder, 'execute', (self, _, original) => {
    try {
      return execute(self, () => original.call(self) as Promise<InsertResult>);
    } catch (error) {
      return Promise.reject(error);
    }
  });
}

function execute(builder: Recorder, run: Run): Promise<InsertResult> {
  const entity = entityOf(builder);
  const calls = builder[CALLS];
  const values = calls?.values?.[0] as ObjectLiteral | ObjectLiteral[] | undefined;
  if (!entity || !calls) return run();

  const { columns, key, source } = tableOf(entity);
  const rows = Array.isArray(values) ? values : values ? [values] : [];
  if (!source) return columns.length > 0 ? runWithoutGenerator(builder, run, columns, rows) : run();
  const { dataSource, fill, fastPath } = source;
  const insert = {
    dataSource,
    entity,
    columns,
    key,
    fastPath,
    builder,
    calls: { ...calls },
    rows,
  };
  if (calls.into?.[1]) listNewIds(insert, calls.into[1] as string[]);
  if (!values) return run();
  if (takesFastPath(insert)) return runFastPath(insert, run);
  // Turning listeners off ourselves would be faster, but the insert would then overtake earlier ones.
  const hasListeners = !calls.callListeners || calls.callListeners[0] === true;
  return hasListeners ? runInsert(insert, run) : runWithoutListeners(insert, run, fill);
}

function runInsert(insert: Insert, run: Run): Promise<InsertResult> {
  const { calls, columns, dataSource, rows } = insert;
  if (columns.length === 0) return run();
  const mayConflict = rows.length > 0 && (calls.orUpdate ?? calls.onConflict ?? calls.orIgnore);
  const mayMixRows = rows.length > 1 && dataSource.options.type !== 'postgres';
  const write = mayMixRows ? () => runInOrder(insert, run) : run;
  const written = mayConflict ? runUpsert(insert, write) : write();
  return withdrawOnFailure(rows, written, true, (result) =>
    reportNewKeys(insert, result, !mayConflict),
  );
}

function runFastPath(insert: Insert, run: Run): Promise<InsertResult> {
  skipMerge(insert);
  return withdrawOnFailure(insert.rows, run(), true, (result) =>
    reportNewKeys(insert, reportWithoutMerge(insert, result), true),
  );
}

/** The check comes last, because a listener of the application may set the IDs. */
function runWithoutGenerator(
  builder: Builder,
  run: Run,
  columns: Table['columns'],
  rows: ObjectLiteral[],
): Promise<InsertResult> {
  return whenWritingSql(builder, run, (write) => {
    const empty = columns.find(({ column }) => rows.some((row) => isEmpty(row, column)));
    if (!empty) return write();
    throw new SnowflakeConfigError(
      `${empty.label} needs a new ID, but its data source has no generator, so the row was not inserted. Add SnowflakeTypeOrmModule.register() to the imports of your root module, with { dataSource: 'name' } for a named data source. In a script, call attachSnowflake() from "nestjs-snowflake-id/typeorm". migrationsRun comes before register(), so for that, call attachSnowflake() in the dataSourceFactory.`,
    );
  });
}

/**
 * `save()` also comes here, with copies of its rows. If its listeners were off, the copies have no IDs
 * yet. It then takes them from `generatedMaps`, in their stored form, as it takes a serial key.
 */
async function runWithoutListeners(insert: Insert, run: Run, fill: Fill): Promise<InsertResult> {
  const { columns, entity, rows } = insert;
  const embedded = columns.find(
    ({ column, isEmbedded }) => isEmbedded && rows.filter((row) => isEmpty(row, column)).length > 1,
  );
  // If the rows share the embedded object, save() would leave all of them with the last row's ID.
  if (embedded) {
    throw new SnowflakeConfigError(
      `${embedded.label} is embedded, so several rows cannot get it in one call with listeners off. They were not inserted. Turn listeners on, or insert one row at a time.`,
    );
  }
  await fill(entity, rows);
  const result = await runInsert(insert, run);
  rows.forEach((row, i) => {
    markStored(row);
    for (const { column } of columns) {
      if (!isMade(row, column)) continue;
      setValue(
        (result.generatedMaps[i] ??= {}),
        column,
        storedFormOf(valueOf(row, column), column),
      );
    }
  });
  return result;
}

/** Code for a serial key also reads it from `generatedMaps`, `raw[0]` or `raw.insertId`. */
function reportNewKeys(insert: Insert, result: InsertResult, storedAll: boolean): InsertResult {
  const { calls, key, rows } = insert;
  const first = key && rows.find((row) => isMade(row, key));
  if (!first) return result;
  const { generatedMaps, raw } = result;
  const { name, transformers } = declarationOf(key);
  // After a conflict, only the database can say which rows `raw` has. SQL in returning() is final too.
  const fillsRaw = storedAll && Array.isArray(raw) && typeof calls.returning?.[0] !== 'string';
  for (let i = 0; i < rows.length; i++) {
    const id = valueOf(rows[i], key);
    if (generatedMaps[i] && (storedAll || isMade(rows[i], key)))
      setValue(generatedMaps[i], key, id);
    // Our own transformer leaves a string as it is.
    const isStored = transformers.length === 1 && typeof id === 'string';
    if (fillsRaw) (raw[i] ??= {})[name] ??= isStored ? id : storedFormOf(id, key);
  }
  if (raw?.insertId === 0) raw.insertId = storedFormOf(valueOf(first, key), key);
  return result;
}

/** Code for a serial key leaves the key out of `into(Order, columns)`, and gets a new one each time. */
function listNewIds(insert: Insert, listed: string[]): void {
  const { builder, calls, columns, entity, rows } = insert;
  if (listed.length === 0) return;
  const added: string[] = [];
  for (const { column, path } of columns.filter((each) => !listed.includes(each.path))) {
    if (rows.length === 0 || rows.some((row) => isGiven(row, column))) continue;
    added.push(path);
    for (const row of rows) if (isMade(row, column)) setValue(row, column, undefined);
  }
  builder.into(entity.target, [...listed, ...added]);
  // A second execute() must still know what the application has listed.
  (builder as Recorder)[CALLS]!.into = calls.into;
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
