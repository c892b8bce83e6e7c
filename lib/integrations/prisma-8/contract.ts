// Reads a Prisma contract: the schema as data, which Prisma writes to `contract.json`.
import { SqlColumns } from '../../nest/sql/columns.js';
import { CODEC_ID } from './codec.js';
import { NAME } from './extension.js';

interface Columns {
  readonly namespaceId: string;
  readonly tableName: string;
  readonly columns: readonly string[];
}

interface Table {
  readonly columns: Record<string, { readonly codecId: string }>;
  readonly foreignKeys: readonly { readonly source: Columns; readonly target: Columns }[];
}

interface Model {
  readonly fields: Record<string, { readonly type: { readonly codecId?: string } }>;
}

export interface Contract {
  readonly domain: { readonly namespaces: Record<string, { models?: Record<string, Model> }> };
  readonly storage: {
    readonly namespaces: Record<
      string,
      { readonly entries: { table?: Record<string, Table>; valueObject?: Record<string, Model> } }
    >;
  };
  readonly execution?: {
    readonly mutations: {
      readonly defaults: readonly {
        readonly ref: { readonly entry: string; readonly field: string };
        readonly onCreate?: { readonly id: string };
      }[];
    };
  };
}

function tablesOf({ storage }: Contract): [name: string, table: Table][] {
  return Object.values(storage.namespaces).flatMap(({ entries }) =>
    Object.entries(entries.table ?? {}),
  );
}

export function sqlColumnsOf(contract: Contract): SqlColumns {
  return new SqlColumns(
    tablesOf(contract).flatMap(([table, { columns }]) =>
      Object.entries(columns).map(([name, { codecId }]) => ({
        table: table.toLowerCase(),
        name: name.toLowerCase(),
        type: codecId.startsWith('pg/json') ? 'json' : undefined,
        holdsIds: codecId === CODEC_ID,
      })),
    ),
  );
}

/** The names of the fields of the types `Json` and `Jsonb`, in any model. */
export function jsonFieldNames({ domain }: Contract): string[] {
  return Object.values(domain.namespaces)
    .flatMap(({ models }) => Object.values(models ?? {}))
    .flatMap(({ fields }) => Object.entries(fields))
    .filter(([, { type }]) => type.codecId?.startsWith('pg/json'))
    .map(([name]) => name);
}

/** The fields of composite types that have the type `snowflake.Id`, each as in `Ref.id`. */
export function compositeIds({ storage }: Contract): string[] {
  return Object.values(storage.namespaces)
    .flatMap(({ entries }) => Object.entries(entries.valueObject ?? {}))
    .flatMap(([name, { fields }]) =>
      Object.keys(fields)
        .filter((field) => fields[field].type.codecId === CODEC_ID)
        .map((field) => `${name}.${field}`),
    );
}

/** The columns that have `@onCreate(snowflake())`, each as in `Order.id`. */
export function generatedColumns({ execution }: Contract): string[] {
  return (execution?.mutations.defaults ?? [])
    .filter(({ onCreate }) => onCreate?.id === NAME)
    .map(({ ref }) => `${ref.entry}.${ref.field}`);
}

/** The foreign keys that refer to a `snowflake.Id`, but have another type. Prisma allows them. */
export function mistypedForeignKeys(contract: Contract): { from: string; to: string }[] {
  const label = ({ tableName, columns }: Columns, i: number): string =>
    `${tableName}.${columns[i]}`;
  function isId({ namespaceId, tableName, columns }: Columns, i: number): boolean {
    // A table of another contract is not in this one.
    const table = contract.storage.namespaces[namespaceId]?.entries.table?.[tableName];
    return table?.columns[columns[i]]?.codecId === CODEC_ID;
  }

  return tablesOf(contract)
    .flatMap(([, { foreignKeys }]) => foreignKeys)
    .flatMap(({ source, target }) =>
      [...source.columns.keys()]
        .filter((i) => isId(target, i) && !isId(source, i))
        .map((i) => ({ from: label(source, i), to: label(target, i) })),
    );
}
