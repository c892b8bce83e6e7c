// An extension can change the types of results, but not of arguments. So this file builds the client's
// type in the way that `$extends` does, from a copy of Prisma's type map in which an ID may be a string.
import type { DynamicClientExtensionThis, ExtendsHook } from '@prisma/client/runtime/client';
import type { IdGenerator } from '../../nest/new-ids/id-issuer.js';
import type { At, BigIntFields, ModelNames, ScalarsOf } from './model-types.js';
import type { SnowflakePrismaRawQuery } from './raw-types.js';

/**
 * The `BigInt` fields that hold IDs, by model. A `'generated'` field gets a new ID on create, and a
 * `'reference'` never does. A generator in place of `'generated'` fills that one field.
 *
 * @example
 * { order: { id: 'generated' }, line: { id: 'generated', orderId: 'reference' } }
 */
export type PrismaIdFields<Client> = {
  [Model in ModelNames<Client>]?: {
    [Field in BigIntFields<ScalarsOf<Client[Model]>>]?: 'generated' | 'reference' | IdGenerator;
  };
};

type Forbidden<Key extends PropertyKey> = [Key] extends [never] ? unknown : Record<Key, never>;

/** Makes each key of `Given` that `Known` lacks a compile error. */
export type NoStrays<Given, Known> = {
  [Model in keyof Given]: Model extends keyof Known
    ? Forbidden<Exclude<keyof Given[Model], keyof NonNullable<Known[Model]>>>
    : never;
};

type AsString<T> = T extends bigint ? string : T extends bigint[] ? string[] : T;

/** The IDs, as if they were computed fields of a result extension. */
type StringResults<Client, Fields> = {
  [Model in keyof Fields]: {
    [Field in keyof Fields[Model]]: () => {
      compute: () => AsString<At<ScalarsOf<At<Client, Model>>, Field>>;
    };
  };
};

/** Arguments in which a `bigint` at any depth may be a string. */
type StringArgs<Args> = {
  [Key in keyof Args]: Key extends 'select' | 'include'
    ? Selection<Args[Key]>
    : OrString<Args[Key]>;
};

type Selection<T> = { [Relation in keyof T]: StringArgs<T[Relation]> };

// With `T` itself in the union, a value of a generated type such as `OrderWhereInput` fits at once.
// Comparing it field by field through a large schema would overflow the compiler's stack.
type OrString<T> = T extends bigint
  ? bigint | string
  : T extends Date | Uint8Array | ((...args: never) => unknown)
    ? T
    : T extends object
      ? T | { [Key in keyof T]: OrString<T[Key]> }
      : T;

type StringModel<Model> = Omit<Model, 'operations'> & {
  operations: {
    [Name in keyof At<Model, 'operations'>]: {
      args: StringArgs<At<At<Model, 'operations'>[Name], 'args'>>;
      result: At<At<Model, 'operations'>[Name], 'result'>;
    };
  };
};

/** Prisma's own type map. `TypeMapCb` is like a function: set its `params`, and read its `returns`. */
type TypeMap<TypeMapCb, ExtArgs> = At<TypeMapCb & { params: { extArgs: ExtArgs } }, 'returns'>;

type StringModels<Models> = { [Name in keyof Models]: StringModel<Models[Name]> };

/**
 * A part of `SnowflakePrismaClient`. It is exported only so that the compiler can name it in the
 * declaration files of an application.
 */
export interface SnowflakePrismaTypeMap<TypeMapCb, ExtArgs> {
  model: StringModels<At<TypeMap<TypeMapCb, ExtArgs>, 'model'>>;
  meta: At<TypeMap<TypeMapCb, ExtArgs>, 'meta'>;
  other: At<TypeMap<TypeMapCb, ExtArgs>, 'other'>;
  globalOmitOptions: At<TypeMap<TypeMapCb, ExtArgs>, 'globalOmitOptions'>;
  // With these two it also serves as a `TypeMapCb`, so a later `$extends` keeps the string types.
  params: { extArgs: unknown };
  returns: SnowflakePrismaTypeMap<TypeMapCb, this['params']['extArgs']>;
}

type PartsOf<Client> = Client extends {
  $extends: ExtendsHook<'extends', infer TypeMapCb, infer ExtArgs, infer _TypeMap>;
}
  ? { typeMapCb: TypeMapCb; extArgs: ExtArgs }
  : never;

/** For a client of any other Prisma runtime, this gives a compile error that names the right ones. */
export type Supported<Client> = [PartsOf<Client>] extends [never]
  ? 'a client from the generator "prisma-client" of Prisma 7, or of Prisma 6 with engineType = "client". For Prisma 8, see nestjs-snowflake-id/prisma-8'
  : unknown;

type ExtArgsOf<Client, Fields> = {
  client: {
    $queryRaw: () => SnowflakePrismaRawQuery<'template', Client, Fields>;
    $queryRawUnsafe: () => SnowflakePrismaRawQuery<'text', Client, Fields>;
  };
} & PartsOf<Client>['extArgs'] & { result: StringResults<Client, Fields> };

/** What `withSnowflakeIds` returns: a Prisma client that takes and gives `Fields` as strings. */
export type SnowflakePrismaClient<Client, Fields> = DynamicClientExtensionThis<
  SnowflakePrismaTypeMap<PartsOf<Client>['typeMapCb'], ExtArgsOf<Client, Fields>>,
  SnowflakePrismaTypeMap<PartsOf<Client>['typeMapCb'], unknown>,
  ExtArgsOf<Client, Fields>
>;
