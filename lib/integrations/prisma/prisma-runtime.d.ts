// Stands in for Prisma while this package is compiled, so that a checkout need not install it. This
// file is not shipped. test/package/apps/prisma compiles the shipped types against the real ones.
declare module '@prisma/client/runtime/client' {
  export type PrismaPromise<T> = Promise<T>;
  export type Sql = object;
  export interface ExtendsHook<Variant, TypeMapCb, ExtArgs, TypeMap> {
    parameters: [Variant, TypeMapCb, ExtArgs, TypeMap];
  }
  export type DynamicClientExtensionThis<TypeMap, TypeMapCb, ExtArgs> = {
    $extends: ExtendsHook<'extends', TypeMapCb, ExtArgs, TypeMap>;
  };
}
