// `having` is the one call whose values Prisma writes into the SQL without asking a codec. Its types
// even demand a number there, so `max('id').gt(Number(id))` would compare with a rounded ID.
import { BadRequestException } from '@nestjs/common';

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

/** A middleware for Prisma. It goes by the names of columns, because a query may rename its tables. */
export function havingCheck(idColumns: ReadonlySet<string>): object {
  function check({ exprs, expr, left, right }: Expression): void {
    for (const inner of exprs ?? (expr ? [expr] : [])) check(inner);
    const column = left?.kind === 'aggregate' && left.expr?.column;
    const value = right?.kind === 'literal' && right.value;
    if (!column || !idColumns.has(column) || typeof value !== 'number') return;
    if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return;
    throw new BadRequestException(
      `having() compares ${column} with ${value}, but a number this large may already have been rounded. Compare the ID in where(), or pass it as a parameter of db.prepare().`,
    );
  }

  return {
    name: 'nestjs-snowflake-id',
    familyId: 'sql',
    beforeEncode({ ast }: { ast?: { having?: Expression } }): void {
      if (ast?.having) check(ast.having);
    },
  };
}
