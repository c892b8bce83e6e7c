// Stands in for Prisma while this package is compiled, so that a checkout need not install it. This
// file is not shipped. test/package/apps/prisma-8 compiles the shipped types against the real ones.
declare module '@prisma/orm-framework/components/codec' {
  export interface DataTypeValue {
    readonly value: unknown;
  }
  export class CodecImpl {
    constructor(descriptor: object, dataType: object);
    protected dataTypeValueOf(json: unknown): DataTypeValue;
  }
}

declare module '@prisma/orm-framework/components/components' {
  export function singleGeneratorBinding(of: { codecIds: string[]; generatorId: string }): object;
}

declare module '@prisma/orm-framework/components/control' {
  export interface ControlExtensionDescriptor<Family, Target> {
    readonly [part: string]: unknown;
    readonly familyId: Family;
    readonly targetId: Target;
  }
}

declare module '@prisma/orm-family-sql/runtime' {
  export type SqlMiddleware = object;
}

declare module '@prisma/orm-family-sql/relational-core/ast' {
  export type ProjectionExpr = object;
  export const CastExpr: { as(expression: ProjectionExpr, type: string): ProjectionExpr };
}

declare module '@prisma/orm-target-postgres/target/codec-descriptor' {
  export abstract class PostgresCodecDescriptor {
    protected abstract jsonProjection(expression: object): object;
  }
}

declare module '@prisma/orm-target-postgres/target/data-types' {
  export const pgInt8: { readonly id: string };
}
