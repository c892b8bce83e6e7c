// Raw SQL has no model, so its IDs are known only by the names of their columns.
import { BadRequestException } from '@nestjs/common';
import { SqlColumns, type SqlColumn } from '../../nest/sql/columns.js';
import { roundedIdIn } from '../../nest/sql/comparisons.js';
import { ignoredIdError, ignoredIdsIn } from '../../nest/sql/inserts.js';
import { jsonCheck, makesJson } from '../../nest/sql/json.js';
import { IdRetyper } from '../../nest/sql/mysql/retyper.js';
import type { Call, Hook } from './extension.js';
import type { ClientFacts } from './internals.js';
import type { Model } from './models.js';

/** The calls that end in `Unsafe` have a list of arguments, and the others have an object. */
type RawArguments = [sql: string, ...values: unknown[]] | Template;
type Template = { sql?: string; text?: string; strings?: string[]; values?: unknown[] };

const TYPES: Record<string, SqlColumn['type']> = {
  BigInt: 'integer',
  Int: 'integer',
  Decimal: 'decimal',
  String: 'text',
  Json: 'json',
};

export function rawQueryHook({ schema, provider }: ClientFacts, models: Map<string, Model>): Hook {
  const columns = new SqlColumns(
    schema.flatMap(({ name, dbName, fields }) =>
      fields
        .filter(({ kind }) => kind !== 'object')
        .map((field) => ({
          table: (dbName ?? name).toLowerCase(),
          name: (field.dbName ?? field.name).toLowerCase(),
          type: TYPES[field.type],
          holdsIds: models.get(name)!.ids.has(field.name),
          isFilled: models.get(name)!.generated.has(field.name),
        })),
    ),
  );
  const retyper = provider === 'mysql' ? new IdRetyper(columns) : undefined;

  return async (call: Call) => {
    // Prisma gives a hook its own copy of the arguments.
    const args = call.args as RawArguments;
    // `text` numbers the parameters. `sql` has question marks, which may also be operators.
    const [given = '', values = []] = Array.isArray(args)
      ? [args[0], args.slice(1)]
      : [args.text ?? args.sql, args.values];
    const sql = retyper?.unquote(given, values) ?? given;
    if (sql !== given && !Array.isArray(args)) setText(args, sql);
    const rounded = roundedIdIn(sql, values, columns.ids);
    if (rounded) {
      throw new BadRequestException(
        `The query has the column ${rounded.column}, and a number so large that +id or Number() may have rounded it. Keep the ID a string, and pass BigInt(id).`,
      );
    }
    const ignored = ignoredIdsIn(sql, values, columns);
    // A table of another database may have the same name, and a serial key.
    if (ignored && !ignored.table.includes('.'))
      throw ignoredIdError(ignored.table, ignored.columns[0]);
    if (retyper) Object.assign(values, retyper.retype(sql, values));
    const result = await call.query(Array.isArray(args) ? [sql, ...values] : args);
    if (makesJson(sql)) jsonCheck(sql, columns)(result);
    return result;
  };
}

/** Cuts `text` into the template's strings. Its parameters must stand where they did in the old text. */
function setText(template: Template, text: string): void {
  let start = 0;
  template.strings = template.strings?.map(({ length }, i) => {
    const part = text.slice(start, start + length);
    start += length + `$${i + 1}`.length;
    return part;
  });
}
