import type { DataSource, EntityMetadata, InsertQueryBuilder, ObjectLiteral } from 'typeorm';
import type { StoredColumn } from './id-columns.js';
import type { ColumnMetadata, Declaration } from './internals.js';

export type Builder = InsertQueryBuilder<ObjectLiteral>;

export interface Table {
  readonly entity: EntityMetadata;
  /** The columns that get new IDs. */
  readonly columns: readonly StoredColumn[];
  /** The first of them that is part of the primary key. */
  readonly key: ColumnMetadata | undefined;
}

/** What `fast-path.ts` needs to know about a table. */
export interface FastPath {
  readonly keyProperty: string;
  readonly readBack: readonly Declaration[];
}

export interface Insert extends Table {
  readonly dataSource: DataSource;
  readonly fastPath: FastPath | undefined;
  readonly builder: Builder;
  /** The arguments of the last call to each of the builder's methods. */
  readonly calls: Partial<Record<string, unknown[]>>;
  readonly rows: readonly ObjectLiteral[];
}
