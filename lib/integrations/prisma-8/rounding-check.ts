// The places where an ID passes through Prisma as a number, without our codec: in `having`, in raw SQL,
// and where `db.prepare` or `returnsRow` declares a type that Prisma reads as a number.
import { BadRequestException } from '@nestjs/common';
import { InvalidSnowflakeError } from '../../errors.js';
import { isDigits, mayBeRounded } from '../../nest/id-values.js';
import type { SqlColumns } from '../../nest/sql/columns.js';
import { roundedIdIn } from '../../nest/sql/comparisons.js';
import { jsonCheck, makesJson } from '../../nest/sql/json.js';
import { CODEC_ID } from './codec.js';

/** The parts of Prisma's syntax tree that a `having` clause is made of. */
interface Expression {
  readonly kind: string;
  readonly exprs?: readonly Expression[];
  readonly expr?: Expression;
  readonly left?: Expression;
  readonly right?: Expression;
  readonly column?: string;
  readonly value?: unknown;
}

interface Plan {
  readonly sql: string;
  readonly params: readonly unknown[];
  readonly ast?: {
    readonly having?: Expression;
    readonly projection?: readonly { alias: string; codec?: { codecId: string } }[];
    readonly result?: { readonly columns?: Record<string, { codecId: string }> };
  };
}

/** The columns of a result whose declared type may round an ID. */
type RiskyColumns = Record<'integers' | 'floats' | 'json', string[]> & {
  check?: (row: unknown) => void;
};

const LONG_NUMBER = /(?<![".\d])\d{16}/;

/** A middleware for Prisma. It goes by the names of columns, because a query may rename its tables. */
export function roundingCheck(columns: SqlColumns): object {
  const riskyColumns = new WeakMap<Plan, RiskyColumns>();

  function checkHaving({ exprs, expr, left, right }: Expression): void {
    for (const inner of exprs ?? (expr ? [expr] : [])) checkHaving(inner);
    const column = left?.kind === 'aggregate' && left.expr?.column;
    const value = right?.kind === 'literal' && right.value;
    if (!column || !columns.ids.has(column.toLowerCase()) || !mayBeRounded(value)) return;
    throw new BadRequestException(
      `having() compares ${column} with ${Number(value)}, but a number this large may already have been rounded. Compare the ID in where(), or pass it as a parameter of db.prepare().`,
    );
  }

  return {
    name: 'nestjs-snowflake-id',
    familyId: 'sql',

    beforeEncode({ ast, sql, params }: Plan): void {
      if (ast?.having) checkHaving(ast.having);
      const rounded = roundedIdIn(sql, params, columns.ids);
      if (!rounded) return;
      throw new BadRequestException(
        `The query has the column ${rounded.column}, and a number so large that +id or Number() may have rounded it. Keep the ID a string, and in db.prepare() declare it as '${CODEC_ID}'.`,
      );
    },

    /** `row` still has the server's own text. */
    onRow(row: Record<string, unknown>, plan: Plan): void {
      if (!riskyColumns.has(plan)) riskyColumns.set(plan, riskyColumnsOf(plan));
      const risky = riskyColumns.get(plan)!;
      const { integers, floats, json } = risky;
      for (const name of json) {
        const text = String(row[name]);
        if (!LONG_NUMBER.test(text)) continue;
        (risky.check ??= jsonCheck(plan.sql, columns))({ [name]: JSON.parse(text) });
      }
      const isLarge = (name: string): boolean => mayBeRounded(Number(row[name]));
      // A true floating-point number of this size has an exponent.
      const rounded =
        integers.find(isLarge) ?? floats.find((name) => isLarge(name) && isDigits(row[name]));
      if (rounded === undefined) return;
      throw new InvalidSnowflakeError(
        `The query has run, but declares ${rounded} as a number, which would round its value. Declare an ID as '${CODEC_ID}'. If it is no ID, cast it with ::float8 and declare it as 'pg/float8@1'.`,
      );
    },
  };
}

function riskyColumnsOf({ ast, sql }: Plan): RiskyColumns {
  const selected = ast?.projection?.map(({ alias, codec }) => [alias, codec] as const);
  const declaredAs = (type: RegExp): string[] =>
    (selected ?? Object.entries(ast?.result?.columns ?? {}))
      .filter(([, codec]) => codec && type.test(codec.codecId))
      .map(([name]) => name);
  return {
    integers: declaredAs(/^pg\/int[24]?@/),
    floats: declaredAs(/^pg\/float[48]?@/),
    json: makesJson(sql) ? declaredAs(/^pg\/json/) : [],
  };
}
