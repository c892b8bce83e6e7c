// No transformer sees SQL that is written as text, such as `where('o.id = :id')`. TypeORM writes such text
// too, for relations and trees. So this checks each statement, and its result.
import type { Readable } from 'node:stream';
import {
  getMetadataArgsStorage,
  type DataSource,
  type QueryResult,
  type QueryRunner,
} from 'typeorm';
import { SnowflakeConfigError } from '../../errors.js';
import { bigIntsAsText } from '../../nest/id-values.js';
import { SqlColumns } from '../../nest/sql/columns.js';
import { comparisonsIn, roundedIdIn } from '../../nest/sql/comparisons.js';
import { ignoredIdError, ignoredIdsIn, type Ignored } from '../../nest/sql/inserts.js';
import { IdRetyper } from '../../nest/sql/mysql/retyper.js';
import { dataSourceOf, isMysql, kindOf, tableNameOf } from './driver.js';
import { checkedId, idColumnsOf } from './id-columns.js';
import { holdsIds } from './id-types.js';
import { columnAt, columnsOf, declarationOf } from './internals.js';
import { checkStream, jsonChecks, type JsonChecks } from './json-results.js';
import { retyperFromCatalog } from './mysql-catalog.js';
import { wrap, type Method } from './wrap.js';

type FollowUp = (result: QueryResult, runner: QueryRunner) => Promise<void>;

/** What must follow a query, by its list of parameters. A builder shows neither its runner nor its result. */
export const followUps = new WeakMap<object, FollowUp>();

interface Call {
  readonly runner: QueryRunner;
  readonly facts: Known;
  readonly args: unknown[];
  readonly original: Method;
  readonly followUp: FollowUp | undefined;
}

type Run = (call: Call, values: unknown[]) => Promise<unknown>;

interface Known {
  readonly columns: SqlColumns;
  /** For MySQL and MariaDB. */
  retyper: IdRetyper | undefined;
  hasReadTypes?: true;
  readonly hasInsertIgnore: boolean;
  readonly checkOfJson: JsonChecks;
  /** The columns that the database lets be null, as in `order.receipt`. */
  readonly nullable: Set<string>;
}

const known = new WeakMap<DataSource, Known>();

/** A subscriber cannot do this. It cannot replace parameters, and its errors do not reach the caller intact. */
export function guardQueries(dataSource: DataSource): void {
  const columns = sqlColumnsOf(dataSource);
  known.set(dataSource, {
    columns,
    retyper: isMysql(dataSource) ? new IdRetyper(columns, { idsAsText: true }) : undefined,
    hasInsertIgnore: dataSource.options.type !== 'postgres',
    checkOfJson: jsonChecks(dataSource, columns),
    nullable: new Set(),
  });
  for (const [name, run] of Object.entries<Run>({ query, stream })) {
    wrap(dataSource.createQueryRunner(), name, (runner, args, original) => {
      const facts = known.get(dataSourceOf(runner));
      if (!facts || typeof args[0] !== 'string') return original.apply(runner, args);
      const call = { runner, facts, args, original, followUp: followUps.get(args[1] as object) };
      try {
        return run(call, prepareValues(args, facts));
      } catch (error) {
        // The table may be new. In a transaction, a read of our own would fix the snapshot too early.
        if (!(error instanceof SnowflakeConfigError) || runner.isTransactionActive)
          return Promise.reject(error);
        return readTypes(facts, runner).then(() => run(call, prepareValues(args, facts)));
      }
    });
  }
}

/** On MySQL and MariaDB. It reads them only once, unless the schema `hasChanged`. */
export async function readColumnTypes(dataSource: DataSource, hasChanged = false): Promise<void> {
  const facts = known.get(dataSource);
  if (facts && (hasChanged || !facts.hasReadTypes)) await readTypes(facts, dataSource);
}

async function readTypes(facts: Known, database: DataSource | QueryRunner): Promise<void> {
  if (!facts.retyper) return;
  facts.retyper = await retyperFromCatalog(database, facts.columns);
  facts.hasReadTypes = true;
}

/** It replaces the parameters in `args` with a checked copy, which it returns. */
function prepareValues(args: unknown[], { columns, retyper }: Known): unknown[] {
  const [sql, given] = args as [string, unknown];
  if (!Array.isArray(given)) return [];
  const values = (args[1] = given.slice());
  if (!retyper && values.every(isString)) return values;
  const rounded = roundedIdIn(sql, values, columns.ids);
  if (rounded) checkedId(rounded.value);
  return (args[1] = retyper?.retype(sql, values) ?? withIdsAsText(sql, values, columns));
}

function stream({ runner, facts, args, original }: Call): Promise<Readable> {
  const check = facts.checkOfJson(args[0] as string);
  const opening = original.apply(runner, args) as Promise<Readable>;
  return check ? opening.then((rows) => checkStream(rows, check)) : opening;
}

function query(call: Call, values: unknown[]): Promise<QueryResult> {
  const { runner, facts, args, original, followUp } = call;
  const { columns, hasInsertIgnore, checkOfJson, nullable } = facts;
  const [sql, , isStructured] = args as [string, object, boolean];
  const send = (): Promise<QueryResult> => original.apply(runner, args) as Promise<QueryResult>;
  const ignored = hasInsertIgnore && ignoredIdsIn(sql, values, columns);
  const running = ignored ? refuseIfRequired(runner, ignored, nullable).then(send) : send();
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
