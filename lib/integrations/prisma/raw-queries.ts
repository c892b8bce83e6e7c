// Raw SQL has no model, so its IDs are known by the tables and columns that it names.
import { BadRequestException } from '@nestjs/common';
import { isDecimal } from '../../layout/id.js';
import { SqlColumns } from '../../nest/sql/columns.js';
import { roundedIdIn } from '../../nest/sql/comparisons.js';
import { ignoredIdError, ignoredIdsIn } from '../../nest/sql/inserts.js';
import { jsonCheck, makesJson } from '../../nest/sql/json.js';
import { IdFinder } from '../../nest/sql/statements/id-finder.js';
import { IdRetyper } from '../../nest/sql/statements/mysql-retyper.js';
import type { Call, Hook } from './extension.js';
import type { ClientFacts } from './internals.js';
import type { Model } from './models.js';
import { RawResults } from './raw-results.js';
import { junctionColumns, modelColumns, sqlName } from './sql-columns.js';

/** The calls that end in `Unsafe` have a list of arguments, and the others have an object. */
type RawArguments = [sql: string, ...values: unknown[]] | Template;
type Template = { sql?: string; text?: string; strings?: string[]; values?: unknown[] };

type Run = (call: Call, sql: string, values: unknown[]) => Promise<unknown>;

const MAX_INTEGER = 2n ** 63n - 1n;

/** `checkDriver` runs before a query that may read the IDs of a model. */
export function rawQueryHook(
  facts: ClientFacts,
  models: Map<string, Model>,
  checkDriver: (call: Call, model: Model) => Promise<void> | undefined,
): Hook {
  const own = modelColumns(facts.schema, models);
  const junctions = junctionColumns(facts.schema, models);
  const junctionNames = new Set(junctions.map(({ table }) => table));
  const runPlain = runner(facts, models, new SqlColumns(own));
  // `a` and `b` are common aliases, so they count as the names of IDs only beside a junction table.
  const runWithJunction = runner(facts, models, new SqlColumns([...own, ...junctions]));
  const withIds = [...models.values()].find(({ ids }) => ids.size > 0);

  return async (call: Call) => {
    // Prisma gives a hook its own copy of the arguments.
    const args = call.args as RawArguments;
    // `text` numbers the parameters. `sql` has question marks, which may also be operators.
    const [sql = '', values = []] = Array.isArray(args)
      ? [args[0], args.slice(1)]
      : [args.text ?? args.sql, args.values];
    // A statement such as SET TRANSACTION must be the first of its transaction.
    if (withIds && isQuery(call) && /\b(from|returning|call)\b/i.test(sql))
      await checkDriver(call, withIds);
    const hasJunction = sql.match(/\b_\w+/g)?.some((it) => junctionNames.has(it.toLowerCase()));
    return (hasJunction ? runWithJunction : runPlain)(call, sql, values);
  };
}

function isQuery({ operation }: Call): boolean {
  return operation.startsWith('$queryRaw');
}

function runner(
  { schema, provider }: ClientFacts,
  models: Map<string, Model>,
  columns: SqlColumns,
): Run {
  const retyper = provider === 'mysql' ? new IdRetyper(columns) : undefined;
  const dialect = provider === 'mysql' || provider === 'sqlite' ? provider : 'postgresql';
  const finder = new IdFinder(columns, dialect);
  const otherBigInts = schema.flatMap(({ name, fields }) =>
    fields.filter((it) => it.type === 'BigInt' && !models.get(name)!.ids.has(it.name)).map(sqlName),
  );
  const results = new RawResults(finder, new Set(otherBigInts), dialect === 'sqlite');

  return async (call, given, values) => {
    const args = call.args as RawArguments;
    const sql = retyper?.unquote(given, values) ?? given;
    if (sql !== given && !Array.isArray(args)) setText(args, sql);
    const rounded = roundedIdIn(sql, values, columns.ids);
    if (rounded) {
      throw new BadRequestException(
        `The query has the column ${rounded.column}, and a number so large that +id or Number() may have rounded it. Keep the ID a string.`,
      );
    }
    const ignored = ignoredIdsIn(sql, values, columns);
    // A table of another database may have the same name, and a serial key.
    if (ignored && !ignored.table.includes('.'))
      throw ignoredIdError(ignored.table, ignored.columns[0]);
    if (retyper) Object.assign(values, retyper.retype(sql, values));
    // In SQLite, text equals a number only beside a stored column.
    if (dialect === 'sqlite' && values.some(isInteger)) {
      for (const index of finder.idParameters(sql))
        if (isInteger(values[index])) values[index] = BigInt(values[index]);
    }
    const result = await call.query(Array.isArray(args) ? [sql, ...values] : args);
    if (makesJson(sql)) jsonCheck(sql, columns)(result);
    if (!Array.isArray(result)) return result;
    const keys = results.idKeys(sql, result);
    // Prisma generates the types of TypedSQL, and they say `bigint`.
    if (call.operation !== '$queryRawTyped') results.toStrings(result, keys);
    return result;
  };
}

function isInteger(value: unknown): value is string {
  if (typeof value !== 'string' || value.length > 19) return false;
  return isDecimal(value) && BigInt(value) <= MAX_INTEGER;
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
