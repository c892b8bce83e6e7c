// Raw SQL has no model, so its IDs are known only by the names of their columns.
import { BadRequestException } from '@nestjs/common';
import { roundedColumnIn } from '../../nest/sql-comparisons.js';
import { refuseIgnoredIds, type FilledColumns } from '../../nest/sql-inserts.js';
import { makesJson, refuseRoundedJson } from '../../nest/sql-json.js';
import type { Call, Hook } from './extension.js';
import type { SchemaModel } from './internals.js';
import type { Model } from './models.js';

/** The calls that end in `Unsafe` have a list of arguments, and the others have an object. */
type RawArguments = [sql: string, ...values: unknown[]] | { sql?: string; values?: unknown[] };

export function rawQueryHook(schema: SchemaModel[], models: Map<string, Model>): Hook {
  const idColumns = new Set<string>();
  const filled: FilledColumns = new Map();
  for (const { name, dbName, fields } of schema) {
    const { ids, generated } = models.get(name)!;
    const columns = fields.map((field, i) => ({
      field: field.name,
      name: (field.dbName ?? field.name).toLowerCase(),
      isFirst: i === 0,
    }));
    for (const column of columns) if (ids.has(column.field)) idColumns.add(column.name);
    filled.set(
      (dbName ?? name).toLowerCase(),
      columns.filter(({ field }) => generated.has(field)),
    );
  }

  return async (call: Call) => {
    const args = call.args as RawArguments;
    const { sql = '', values = [] } = Array.isArray(args)
      ? { sql: args[0], values: args.slice(1) }
      : args;
    const column = roundedColumnIn(sql, values, idColumns);
    if (column) {
      throw new BadRequestException(
        `The query compares ${column} with a number so large that +id or Number() may have rounded it. Pass BigInt(id).`,
      );
    }
    refuseIgnoredIds(sql, filled);
    const result = await call.query(call.args);
    if (makesJson(sql)) refuseRoundedJson(sql, result, idColumns);
    return result;
  };
}
