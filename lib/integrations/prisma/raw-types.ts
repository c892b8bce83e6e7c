// The caller declares the rows of a raw query, often with a generated type such as `Order`, in which an ID
// is a `bigint`. Left as it is, that type would invite `row.id === BigInt(id)`, which is never true.
import type { PrismaPromise, Sql } from '@prisma/client/runtime/client';
import type { At, BigIntFields, ModelNames, ScalarsOf } from './model-types.js';

/** For each model: all its fields, those that hold IDs, and its other `BigInt` fields. */
type Models<Client, Fields> = {
  [Name in ModelNames<Client>]: {
    all: keyof ScalarsOf<Client[Name]>;
    ids: Listed<Fields, Name>;
    others: Exclude<BigIntFields<ScalarsOf<Client[Name]>>, Listed<Fields, Name>>;
  };
}[ModelNames<Client>];

type Listed<Fields, Name> = Name extends keyof Fields ? keyof Fields[Name] : never;

/** The models that have exactly the fields of `Row`. */
type Matching<Model, Row> = Model extends { all: infer All }
  ? [All, keyof Row] extends [keyof Row, All]
    ? Model
    : never
  : never;

/** The types cannot see which tables the SQL reads. So a row that is no whole model may come from any. */
type SourcesOf<Row, Model> = [Matching<Model, Row>] extends [never] ? Model : Matching<Model, Row>;

type SnakeCase<Name> = Name extends `${infer First}${infer Rest}`
  ? `${First extends Lowercase<First> ? First : `_${Lowercase<First>}`}${SnakeCase<Rest>}`
  : '';

/** The names that the column of a field is likely to have. */
type Spellings<Field> = Field extends string ? Field | Lowercase<Field> | SnakeCase<Field> : never;

/** What a `bigint` under this key really is. */
type ValueOf<Key, Model> =
  Key extends Spellings<At<Model, 'others'>>
    ? bigint | (Key extends Spellings<At<Model, 'ids'>> ? string : never)
    : Key extends Spellings<At<Model, 'ids'>>
      ? string
      : bigint | (Key extends 'id' | `${string}${'Id' | '_id'}` ? string : never);

type Replace<T, Value> = T extends bigint ? Value : T extends bigint[] ? Value[] : T;

type Corrected<Row, Model> = {
  [Key in keyof Row]: Replace<Row[Key], ValueOf<Key, SourcesOf<Row, Model>>>;
};

type Rows<T, Model> = T extends readonly unknown[] ? { [I in keyof T]: Corrected<T[I], Model> } : T;

type Public<Row> = { [Key in keyof Row]: Row[Key] };

/** What `Rows` gives if it corrects nothing. That is not `T`, if `T` has private members. */
type Unchanged<T> = T extends readonly unknown[] ? { [I in keyof T]: Public<T[I]> } : T;

type Query<Form> = Form extends 'text' ? string : TemplateStringsArray | Sql;

/**
 * `$queryRaw` or `$queryRawUnsafe` of a `SnowflakePrismaClient`. It is exported only so that the compiler
 * can name it in the declaration files of an application.
 */
export interface SnowflakePrismaRawQuery<Form extends 'template' | 'text', Client, Fields> {
  /** This form fits only if it corrects the type. Any other call, such as a generic one, takes the next. */
  <T = unknown>(
    this: [Rows<T, Models<Client, Fields>>] extends [Unchanged<T>] ? never : unknown,
    query: Query<Form>,
    ...values: unknown[]
  ): PrismaPromise<Rows<T, Models<Client, Fields>>>;
  <T = unknown>(query: Query<Form>, ...values: unknown[]): PrismaPromise<T>;
}
