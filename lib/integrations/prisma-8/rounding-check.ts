// The places where an ID passes through Prisma as a number, without our codec: in `having`, in raw SQL,
// and where `db.prepare` or `returnsRow` still declares the type of an old serial key.
import { BadRequestException } from '@nestjs/common';
import { InvalidSnowflakeError } from '../../errors.js';
import { comparisonsIn, mayBeRounded } from '../../nest/sql-comparisons.js';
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

const SERIAL = 'pg/int4@1';

/** A middleware for Prisma. It goes by the names of columns, because a query may rename its tables. */
export function roundingCheck(idColumns: ReadonlySet<string>): object {
  const names = new Set([...idColumns].map((name) => name.toLowerCase()));
  const serialColumns = new WeakMap<Plan, string[]>();

  function checkHaving({ exprs, expr, left, right }: Expression): void {
    for (const inner of exprs ?? (expr ? [expr] : [])) checkHaving(inner);
    const column = left?.kind === 'aggregate' && left.expr?.column;
    const value = right?.kind === 'literal' && right.value;
    if (!column || !idColumns.has(column) || !mayBeRounded(value)) return;
    throw new BadRequestException(
      `having() compares ${column} with ${Number(value)}, but a number this large may already have been rounded. Compare the ID in where(), or pass it as a parameter of db.prepare().`,
    );
  }

  return {
    name: 'nestjs-snowflake-id',
    familyId: 'sql',

    beforeEncode({ ast, sql, params }: Plan): void {
      if (ast?.having) checkHaving(ast.having);
      if (!params.some(mayBeRounded)) return;
      for (const { index, column } of comparisonsIn(sql)) {
        if (!names.has(column) || !mayBeRounded(params[index])) continue;
        throw new BadRequestException(
          `The query compares ${column} with a number so large that +id or Number() may have rounded it. Keep the ID a string, and in db.prepare() declare it as '${CODEC_ID}'.`,
        );
      }
    },

    /** `row` still has the server's own text. */
    onRow(row: Record<string, unknown>, plan: Plan): void {
      if (!serialColumns.has(plan)) serialColumns.set(plan, declaredAsSerial(plan));
      for (const name of serialColumns.get(plan)!) {
        if (!mayBeRounded(Number(row[name]))) continue;
        throw new InvalidSnowflakeError(
          `The query has run, but declares ${name} as '${SERIAL}', which would round its value. Declare an ID as '${CODEC_ID}'.`,
        );
      }
    },
  };
}

function declaredAsSerial({ ast }: Plan): string[] {
  const selected = ast?.projection?.map(({ alias, codec }) => [alias, codec] as const);
  return (selected ?? Object.entries(ast?.result?.columns ?? {}))
    .filter(([, codec]) => codec?.codecId === SERIAL)
    .map(([name]) => name);
}
