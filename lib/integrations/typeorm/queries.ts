// Checks each statement on its way to the database, and its result on the way back.
import type { DataSource, EntitySubscriberInterface, QueryResult, QueryRunner } from 'typeorm';
import { refuseIgnoredIds, type FilledColumns } from '../../nest/sql-inserts.js';
import { makesJson, refuseRoundedJson } from '../../nest/sql-json.js';
import { dataSourceOf, decimalTables, tableNameOf } from './driver.js';
import { idColumnsOf } from './id-columns.js';
import { columnsOf, declarationOf, type ColumnMetadata } from './internals.js';
import { checkParameters, unquoteDecimals } from './parameters.js';
import { wrap } from './wrap.js';

/** What must follow a query, by its list of parameters. A builder shows neither its runner nor its result. */
export const followUps = new WeakMap<
  object,
  (result: QueryResult, runner: QueryRunner) => Promise<void>
>();

const idColumnNames = new WeakMap<DataSource, Set<string>>();

const nameOf = (column: ColumnMetadata): string => declarationOf(column).name.toLowerCase();

export function guardQueries(dataSource: DataSource, idColumns: ColumnMetadata[]): void {
  const names = new Set(idColumns.map(nameOf));
  const decimals = decimalTables(idColumns, dataSource);
  const filled = filledColumnsOf(dataSource);
  idColumnNames.set(dataSource, names);
  dataSource.subscribers.push({
    beforeQuery({ query, parameters }: { query: string; parameters?: unknown }): void {
      refuseIgnoredIds(query, filled);
      if (!Array.isArray(parameters)) return;
      checkParameters(query, parameters, names);
      unquoteDecimals(query, parameters, decimals);
    },
  } as EntitySubscriberInterface);
  watchResults(dataSource.createQueryRunner());
}

/** A subscriber cannot do this, because an error from `afterQuery` does not reach the caller intact. */
function watchResults(anyRunner: QueryRunner): void {
  wrap(anyRunner, 'query', (runner, args, original) => {
    const [sql, parameters] = args as [string, object];
    const followUp = followUps.get(parameters);
    const names = makesJson(sql) && idColumnNames.get(dataSourceOf(runner));
    const running = original.apply(runner, args) as Promise<QueryResult>;
    if (!followUp && !names) return running;
    return running.then(async (result) => {
      await followUp?.(result, runner);
      if (names) refuseRoundedJson(sql, result, names);
      return result;
    });
  });
}

function filledColumnsOf(dataSource: DataSource): FilledColumns {
  const tables: FilledColumns = new Map();
  for (const entity of dataSource.entityMetadatas) {
    const filled = idColumnsOf(entity).flatMap(({ column, isFilled }) =>
      column && isFilled
        ? [{ name: nameOf(column), isFirst: column === columnsOf(entity)[0] }]
        : [],
    );
    if (filled.length > 0) tables.set(tableNameOf(entity, dataSource), filled);
  }
  return tables;
}
