// Finds the statements whose results may have an ID as a number in JSON, which the driver rounds.
import type { Readable } from 'node:stream';
import type { DataSource } from 'typeorm';
import { SqlColumns } from '../../nest/sql/columns.js';
import { tokensOf } from '../../nest/sql/comparisons.js';
import { jsonCheck, makesJson } from '../../nest/sql/json.js';
import { tableNameOf } from './driver.js';
import { viewOf } from './internals.js';

type Check = (rows: unknown) => void;

/** The check for the rows of a statement, if it makes JSON or reads a view entity that does. */
export type JsonChecks = (sql: string) => Check | undefined;

export function jsonChecks(dataSource: DataSource, columns: SqlColumns): JsonChecks {
  const views = jsonViewsOf(dataSource);
  const ofOwnJson: JsonChecks = (sql) => (makesJson(sql) ? jsonCheck(sql, columns) : undefined);
  if (views.length === 0) return ofOwnJson;
  // Such a view's columns have no type, and would pass for columns that hold other numbers.
  const stored = new SqlColumns(
    columns.all.filter(({ table }) => !views.some(({ name }) => name === table)),
  );
  return (sql) => {
    const read = views.filter(
      ({ name }) => sql.toLowerCase().includes(name) && tokensOf(sql).includes(name),
    );
    if (read.length === 0) return ofOwnJson(sql);
    return jsonCheck([sql, ...read.map((view) => view.sql)].join(' '), stored);
  };
}

function jsonViewsOf(dataSource: DataSource): { name: string; sql: string }[] {
  return dataSource.entityMetadatas.flatMap((entity) => {
    const expression = viewOf(entity)?.expression;
    if (!expression) return [];
    try {
      const sql = typeof expression === 'string' ? expression : expression(dataSource).getQuery();
      return makesJson(sql) ? [{ name: tableNameOf(entity, dataSource), sql }] : [];
    } catch {
      return []; // It names an entity that only the data source of the migrations has.
    }
  });
}

/** A row that fails the check ends the stream with that error, before anyone has read the row. */
export function checkStream(stream: Readable, check: Check): Readable {
  // A reader that comes later still gets the error, but without a listener it would end the process.
  stream.on('error', () => {});
  const push = stream.push.bind(stream);
  stream.push = (row: unknown) => {
    try {
      check([row]);
    } catch (error) {
      stream.destroy(error as Error);
    }
    // After `false`, mysql2 would pause the connection for good.
    return stream.destroyed || push(row);
  };
  return stream;
}
