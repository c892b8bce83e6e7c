// Raw SQL has no model, so its IDs are known by the tables and columns that it names.
import { BadRequestException } from '@nestjs/common';
import { mayChangeColumns, SqlColumns } from '../../nest/sql/columns.js';
import { roundedIdIn } from '../../nest/sql/comparisons.js';
import { ignoredIdError, ignoredIdsIn } from '../../nest/sql/inserts.js';
import { jsonCheck, makesJson } from '../../nest/sql/json.js';
import { IdRetyper } from '../../nest/sql/statements/mysql-retyper.js';
import { describer } from './catalog.js';
import type { Call, Hook } from './extension.js';
import { isInInteractiveTransaction, type ClientFacts } from './internals.js';
import type { Model } from './models.js';
import { RawIds } from './raw-ids.js';
import { junctionColumns, modelColumns, sqlName } from './sql-columns.js';

/** The calls that end in `Unsafe` have a list of arguments, and the others have an object. */
type RawArguments = [sql: string, ...values: unknown[]] | Template;
type Template = { sql?: string; text?: string; strings?: string[]; values?: unknown[] };

/** What reads a statement, given the columns that it may name. */
interface Readers {
  readonly columns: SqlColumns;
  readonly retyper: IdRetyper | undefined;
  readonly ids: RawIds;
}

const READS_TABLES = /\b(?:from|returning|call)\b/i;
/** After such a statement, a query of ours could fail although its rows are stored, or could reset its count. */
const NEEDS_TABLES_FIRST = /\b(?:returning|sql_calc_found_rows)\b/i;

export function rawQueryHook(
  client: object,
  { schema, provider }: ClientFacts,
  models: Map<string, Model>,
  checkDriver: (call: Call, model: Model) => Promise<void> | undefined,
): Hook {
  const otherBigInts = schema.flatMap(({ name, fields }) =>
    fields.filter((it) => it.type === 'BigInt' && !models.get(name)!.ids.has(it.name)).map(sqlName),
  );
  const readersOf = (columns: SqlColumns): Readers => ({
    columns,
    retyper: provider === 'mysql' ? new IdRetyper(columns) : undefined,
    ids: new RawIds(columns, provider, new Set(otherBigInts)),
  });
  const own = modelColumns(schema, models);
  const junctions = junctionColumns(schema, models);
  const junctionNames = new Set(junctions.map(({ table }) => table));
  const plain = readersOf(new SqlColumns(own));
  // `a` and `b` are common aliases, so they count as the names of IDs only beside a junction table.
  const withJunctions = readersOf(new SqlColumns([...own, ...junctions]));
  const modelWithIds = [...models.values()].find(({ ids }) => ids.size > 0);
  const inTurn = queue();

  return async (call: Call) => {
    // Prisma gives a hook its own copy of the arguments.
    const args = call.args as RawArguments;
    // `text` numbers the parameters. `sql` has question marks, which may also be operators.
    const [given = '', values = []] = Array.isArray(args)
      ? [args[0], args.slice(1)]
      : [args.text ?? args.sql, args.values];
    const hasJunction = given.match(/\b_\w+/g)?.some((it) => junctionNames.has(it.toLowerCase()));
    const { columns, retyper, ids } = hasJunction ? withJunctions : plain;
    const describe = describer(client, provider, call);

    const sql = retyper?.unquote(given, values) ?? given;
    if (sql !== given && !Array.isArray(args)) setText(args, sql);
    checkValues(sql, values, columns);
    if (retyper) Object.assign(values, retyper.retype(sql, values));
    const isInTransaction = isInInteractiveTransaction(call);
    const retype = (): Promise<void> | void => ids.retypeForSqlite(sql, values, describe);
    const retyping = isInTransaction ? inTurn(retype) : retype();
    if (retyping) await retyping;

    // In a transaction, we check the driver afterwards. Otherwise a later statement could overtake this one,
    // and a refusal still rolls it back. But nothing may run between a statement and its FOUND_ROWS().
    const isCheckedLast = isInTransaction && !/sql_calc_found_rows/i.test(sql);
    if (!isCheckedLast && NEEDS_TABLES_FIRST.test(sql)) await ids.learnTables(sql, describe);
    const mayReadIds =
      modelWithIds && call.operation.startsWith('$query') && READS_TABLES.test(sql);
    if (mayReadIds && !isCheckedLast) await checkDriver(call, modelWithIds);
    const result = await call.query(Array.isArray(args) ? [sql, ...values] : args);
    if (mayReadIds && isCheckedLast) await checkDriver(call, modelWithIds);

    if (mayChangeColumns(sql)) for (const it of [plain, withJunctions]) it.ids.forgetTables();
    if (makesJson(sql)) jsonCheck(sql, columns)(result);
    if (!Array.isArray(result) || result.length === 0) return result;
    await ids.checkJsonOfViews(sql, result, describe);
    // The generated types of TypedSQL say `bigint`, so its rows are only checked for SQLite's rounding.
    const isTyped = call.operation === '$queryRawTyped';
    if (isTyped && provider !== 'sqlite') return result;
    const keys = await ids.keysIn(sql, result, describe);
    if (!isTyped) ids.toStrings(result, keys);
    return result;
  };
}

/** While a step waits, later ones wait behind it. Only SQLite's steps do, and it runs one transaction at a time. */
function queue(): (step: () => Promise<void> | void) => Promise<void> | void {
  let last: Promise<void> | undefined;
  return (step) => {
    const turn = last ? last.then(step, step) : step();
    if (!turn) return undefined;
    const end = (): void => {
      if (last === turn) last = undefined;
    };
    (last = turn).then(end, end);
    return turn;
  };
}

function checkValues(sql: string, values: unknown[], columns: SqlColumns): void {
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
