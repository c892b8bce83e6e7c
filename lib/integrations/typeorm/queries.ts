// No transformer sees SQL that is written as text, such as `where('o.id = :id')`. TypeORM writes such text
// too, for relations and trees. So this checks each statement, and its result.
import type { Readable } from 'node:stream';
import {
  getMetadataArgsStorage,
  type DataSource,
  type QueryResult,
  type QueryRunner,
} from 'typeorm';
import { bigIntsAsText } from '../../nest/id-values.js';
import { SqlColumns } from '../../nest/sql/columns.js';
import { comparisonsIn, roundedIdIn } from '../../nest/sql/comparisons.js';
import { ignoredIdError, ignoredIdsIn, type Ignored } from '../../nest/sql/inserts.js';
import { dataSourceOf, isMysql, kindOf, tableNameOf } from './driver.js';
import { checkedId, idColumnsOf } from './id-columns.js';
import { holdsIds } from './id-types.js';
import { columnAt, columnsOf, declarationOf } from './internals.js';
import { checkStream, jsonChecks, type JsonChecks } from './json-results.js';
import { Catalog, catalogs } from './mysql-catalog.js';
import { wrap } from './wrap.js';

/** What must follow a query, by its list of parameters. A builder shows neither its runner nor its result. */
export const followUps = new WeakMap<
  object,
  (result: QueryResult, runner: QueryRunner) => Promise<void>
>();

interface Known {
  readonly columns: SqlColumns;
  /** For MySQL and MariaDB. */
  readonly catalog: Catalog | undefined;
  readonly hasInsertIgnore: boolean;
  readonly checkOfJson: JsonChecks;
  /** The columns that the database lets be null, as in `order.receipt`. */
  readonly nullable: Set<string>;
}

const known = new WeakMap<DataSource, Known>();

/** A subscriber cannot do this. It cannot replace parameters, and its errors do not reach the caller intact. */
export function guardQueries(dataSource: DataSource): void {
  const columns = sqlColumnsOf(dataSource);
  const catalog = isMysql(dataSource) ? new Catalog(dataSource, columns) : undefined;
  if (catalog) catalogs.set(dataSource, catalog);
  known.set(dataSource, {
    columns,
    catalog,
    hasInsertIgnore: dataSource.options.type !== 'postgres',
    checkOfJson: jsonChecks(dataSource, columns),
    nullable: new Set(),
  });
  wrap(dataSource.createQueryRunner(), 'query', (runner, args, original) => {
    const facts = known.get(dataSourceOf(runner));
    if (!facts || typeof args[0] !== 'string') return original.apply(runner, args);
    const send = (): Promise<QueryResult> => original.apply(runner, args) as Promise<QueryResult>;
    const run = (): Promise<QueryResult> => query(runner, facts, args, send);
    try {
      return facts.catalog?.run(runner, args, run) ?? run();
    } catch (error) {
      return Promise.reject(error);
    }
  });
  wrap(dataSource.createQueryRunner(), 'stream', (runner, args, original) => {
    const facts = known.get(dataSourceOf(runner));
    if (!facts || typeof args[0] !== 'string') return original.apply(runner, args);
    prepareValues(args, facts);
    const check = facts.checkOfJson(args[0]);
    const opening = original.apply(runner, args) as Promise<Readable>;
    return check ? opening.then((stream) => checkStream(stream, check)) : opening;
  });
}

/** It replaces the parameters in `args` with a checked copy, which it returns. On MySQL, it may unquote IDs too. */
function prepareValues(args: unknown[], { columns, catalog }: Known): unknown[] {
  const given = args[1];
  if (catalog)
    args[0] = catalog.retyper.unquote(args[0] as string, Array.isArray(given) ? given : []);
  if (!Array.isArray(given)) return [];
  const sql = args[0] as string;
  const values = (args[1] = given.slice());
  if (!catalog && values.every(isString)) return values;
  const rounded = roundedIdIn(sql, values, columns.ids);
  if (rounded) checkedId(rounded.value);
  return (args[1] = catalog?.retyper.retype(sql, values) ?? withIdsAsText(sql, values, columns));
}

function query(
  runner: QueryRunner,
  facts: Known,
  args: unknown[],
  send: () => Promise<QueryResult>,
): Promise<QueryResult> {
  const { columns, hasInsertIgnore, checkOfJson, nullable } = facts;
  const [sql, given, isStructured] = args as [string, object, boolean];
  const values = prepareValues(args, facts);
  const ignored = hasInsertIgnore && ignoredIdsIn(sql, values, columns);
  const running = ignored ? refuseIfRequired(runner, ignored, nullable).then(send) : send();
  const followUp = followUps.get(given);
  const check = checkOfJson(sql);
  if (!followUp && !check) return running;
  return running.then(async (result) => {
    await followUp?.(result, runner);
    check?.(isStructured ? result.records : result);
    return result;
  });
}

/** It asks the database, because an old migration may run while the key is still a serial one. */
async function refuseIfRequired(
  runner: QueryRunner,
  { table, columns }: Ignored,
  nullable: Set<string>,
): Promise<void> {
  if (columns.every((name) => nullable.has(`${table}.${name}`))) return;
  for (const column of (await runner.getTable(table))?.columns ?? []) {
    const name = column.name.toLowerCase();
    if (column.isNullable) nullable.add(`${table}.${name}`);
    const getsValue = column.isNullable || column.isGenerated || (column.default ?? null) !== null;
    if (columns.includes(name) && !getsValue) throw ignoredIdError(table, column.name);
  }
}

/** A bigint would not match a `varchar` exactly, whereas text matches any column that stands alone. */
function withIdsAsText(sql: string, values: unknown[], { ids }: SqlColumns): unknown[] {
  if (!values.some(hasBigInt)) return values;
  for (const { index, column = '', isInserted } of comparisonsIn(sql)) {
    if (ids.has(column) && !isInserted) values[index] &&= bigIntsAsText(values[index]);
  }
  return values;
}

const isString = (value: unknown): boolean => typeof value === 'string';

function hasBigInt(value: unknown): boolean {
  return Array.isArray(value) ? value.some(hasBigInt) : typeof value === 'bigint';
}

function sqlColumnsOf(dataSource: DataSource): SqlColumns {
  const computed = getMetadataArgsStorage().columns.filter(
    ({ mode }) => mode === 'virtual-property',
  );
  const columns = dataSource.entityMetadatas.flatMap((entity) => {
    const table = tableNameOf(entity, dataSource);
    const filled = idColumnsOf(entity).filter(({ isFilled }) => isFilled);
    // A @VirtualColumn() is not in the table.
    const virtual = computed
      .filter(({ target }) => target === entity.target || target.isPrototypeOf(entity.target))
      .map(({ propertyName }) => columnAt(entity, propertyName));
    return columnsOf(entity)
      .filter((column) => !virtual.includes(column))
      .map((column) => ({
        table,
        name: declarationOf(column).name.toLowerCase(),
        type: kindOf(column, dataSource),
        holdsIds: holdsIds(column),
        isFilled: filled.some((each) => each.column === column),
      }));
  });
  return new SqlColumns(columns);
}
