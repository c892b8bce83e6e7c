// The caller declares the rows of a raw query, often with a generated type such as `Order`, in which an ID
// is a `bigint`. Left as it is, that type would invite `row.id === BigInt(id)`, which is never true.
import type { PrismaPromise, Sql } from '@prisma/client/runtime/client';

type SnakeCase<Name> = Name extends `${infer First}${infer Rest}`
  ? `${First extends Lowercase<First> ? First : `_${Lowercase<First>}`}${SnakeCase<Rest>}`
  : '';

/** The names that the column of a field is likely to have. */
type Spellings<Field> = Field extends string ? Field | Lowercase<Field> | SnakeCase<Field> : never;

type NameOfId = 'id' | 'ids' | `${string}${'Id' | 'Ids' | '_id' | '_ids'}`;

/** What a `bigint` under this key really is. The types cannot see which table the SQL reads. */
type ValueOf<Key, Ids, Others> = Key extends Ids
  ? string | (Key extends Others ? bigint : never)
  : Key extends Others
    ? bigint
    : Key extends NameOfId
      ? string | ([Extract<Others, NameOfId>] extends [never] ? never : bigint)
      : bigint;

type Replace<T, Value> = T extends bigint ? Value : T extends bigint[] ? Value[] : T;

type Row<T, Ids, Others> = { [Key in keyof T]: Replace<T[Key], ValueOf<Key, Ids, Others>> };

type Rows<T, Ids, Others> = T extends readonly unknown[]
  ? { [Index in keyof T]: Row<T[Index], Ids, Others> }
  : T;

/** The first form fits only if it corrects the type. Any other call, such as a generic one, keeps Prisma's. */
type RawQuery<Query, Ids, Others> = {
  <T = unknown>(
    query: [Rows<T, Ids, Others>] extends [T] ? never : Query,
    ...values: unknown[]
  ): PrismaPromise<Rows<T, Ids, Others>>;
  <T = unknown>(query: Query, ...values: unknown[]): PrismaPromise<T>;
};

/**
 * A part of `SnowflakePrismaClient`, in the form of a client extension. `Others` are the `BigInt` fields
 * that hold no IDs. It is exported only so that the compiler can name it in declaration files.
 */
export type SnowflakePrismaRawQueries<Ids, Others> = {
  $queryRaw: () => RawQuery<TemplateStringsArray | Sql, Spellings<Ids>, Spellings<Others>>;
  $queryRawUnsafe: () => RawQuery<string, Spellings<Ids>, Spellings<Others>>;
};
