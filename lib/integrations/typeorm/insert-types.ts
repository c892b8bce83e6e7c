import type { DataSource, EntityMetadata, InsertQueryBuilder, ObjectLiteral } from 'typeorm';
import type { StoredColumn } from './id-columns.js';
import type { ColumnMetadata } from './internals.js';

export type Builder = InsertQueryBuilder<ObjectLiteral>;

export interface Table {
  readonly entity: EntityMetadata;
  /** The columns that get new IDs. */
  readonly columns: readonly StoredColumn[];
  /** The first of them that is part of the primary key. */
  readonly key: ColumnMetadata | undefined;
  /** The key's property, if an insert may take the fast path of `fast-path.ts`. */
  readonly keyProperty: string | undefined;
}

export interface Insert extends Table {
  readonly dataSource: DataSource;
  readonly builder: Builder;
  /** The arguments of the last call to each of the builder's methods. */
  readonly calls: Partial<Record<string, unknown[]>>;
  readonly rows: readonly ObjectLiteral[];
}
