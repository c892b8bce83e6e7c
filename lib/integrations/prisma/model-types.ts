// Reads the models from the type of a Prisma client.

export type At<T, Key> = T[Key & keyof T];

export type ModelNames<Client> = Exclude<keyof Client & string, `$${string}`>;

/** Prisma keeps the types of a model under a symbol. */
export type ScalarsOf<Model> = At<At<At<At<Model, symbol>, 'types'>, 'payload'>, 'scalars'>;

export type BigIntFields<Row> = {
  [Field in keyof Row]: NonNullable<Row[Field]> extends bigint | bigint[] ? Field : never;
}[keyof Row];
