// No transformer sees SQL that is written as text, such as `where('o.id = :id')`. TypeORM writes such text
// too, for relations and trees. So this checks each statement, and its result.
import {
  getMetadataArgsStorage,
  type DataSource,
  type EntitySubscriberInterface,
  type QueryResult,
  type QueryRunner,
} from 'typeorm';
import { SqlColumns } from '../../nest/sql/columns.js';
import { comparisonsIn, roundedIdIn } from '../../nest/sql/comparisons.js';
import { refuseIgnoredIds } from '../../nest/sql/inserts.js';
import { makesJson, refuseRoundedJson } from '../../nest/sql/json.js';
import { idUnquoter } from '../../nest/sql/mysql-lists.js';
import { dataSourceOf, isMysql, kindOf, tableNameOf } from './driver.js';
import { checkedId, idColumnsOf } from './id-columns.js';
import { holdsIds } from './id-types.js';
import { columnAt, columnsOf, declarationOf } from './internals.js';
import { wrap } from './wrap.js';

/** What must follow a query, by its list of parameters. A builder shows neither its runner nor its result. */
export const followUps = new WeakMap<
  object,
  (result: QueryResult, runner: QueryRunner) => Promise<void>
>();

const knownColumns = new WeakMap<DataSource, SqlColumns>();

export function guardQueries(dataSource: DataSource): void {
  const columns = sqlColumnsOf(dataSource);
  const unquoteIds = isMysql(dataSource) ? idUnquoter(columns) : undefined;
  const canIgnore = dataSource.options.type !== 'postgres';
  knownColumns.set(dataSource, columns);
  dataSource.subscribers.push({
    beforeQuery({ query, parameters }: { query: string; parameters?: unknown }): void {
      const values = Array.isArray(parameters) ? parameters : [];
      if (canIgnore) refuseIgnoredIds(query, values, columns);
      const rounded = roundedIdIn(query, values, columns.ids);
      if (rounded) checkedId(rounded.value);
      if (values.some(hasBigInt)) quoteIds(query, values, columns);
      unquoteIds?.(query, values);
    },
  } as EntitySubscriberInterface);
  watchResults(dataSource.createQueryRunner());
}

/** MySQL compares a bigint with a `varchar` key in floating point. */
function quoteIds(sql: string, values: unknown[], { ids }: SqlColumns): void {
  for (const { index, column = '', place } of comparisonsIn(sql)) {
    if (ids.has(column) && place !== 'insert') values[index] &&= asText(values[index]);
  }
}

function hasBigInt(value: unknown): boolean {
  return Array.isArray(value) ? value.some(hasBigInt) : typeof value === 'bigint';
}

function asText(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asText);
  return typeof value === 'bigint' ? String(value) : value;
}

/** A subscriber cannot do this, because an error from `afterQuery` does not reach the caller intact. */
function watchResults(anyRunner: QueryRunner): void {
  wrap(anyRunner, 'query', (runner, args, original) => {
    const [sql, parameters, isStructured] = args as [string, object, boolean];
    const followUp = followUps.get(parameters);
    const columns = makesJson(sql) && knownColumns.get(dataSourceOf(runner));
    const running = original.apply(runner, args) as Promise<QueryResult>;
    if (!followUp && !columns) return running;
    return running.then(async (result) => {
      await followUp?.(result, runner);
      if (columns) refuseRoundedJson(sql, isStructured ? result.records : result, columns);
      return result;
    });
  });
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
