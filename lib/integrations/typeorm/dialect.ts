import type { DataSource } from 'typeorm';

/** What is known about how one family of drivers stores and reads whole numbers. */
export interface Dialect {
  /** How many bits of an ID each signed integer type holds. */
  readonly integerBits: Readonly<Record<string, number>>;
  readonly hasUnsigned?: true;
  /** Types that give back exactly the digits that they were given. */
  readonly textTypes: readonly string[];
  /** For each kind of numeric column that the database has. */
  readonly numeric: Readonly<Partial<Record<NumericKind, NumericType>>>;
}

export type NumericKind = 'integer' | 'decimal';

export interface NumericType {
  /** What to `CAST` to for a value that the driver reads as it reads such a column. */
  readonly cast: string;
  /** How to stop the driver from rounding it. */
  readonly fix: string;
}

const postgres: Dialect = {
  integerBits: { smallint: 15, int2: 15, integer: 31, int4: 31, bigint: 63, int8: 63 },
  // Not "character", which pads with spaces.
  textTypes: ['character varying', 'varchar', 'text', 'citext'],
  numeric: {
    integer: {
      cast: 'BIGINT',
      fix: 'Remove parseInt8, and any type parser that turns int8 (OID 20) into a number.',
    },
    decimal: {
      cast: 'NUMERIC',
      fix: 'Remove the type parser that turns numeric (OID 1700) into a number.',
    },
  },
};

const mysql: Dialect = {
  integerBits: { tinyint: 7, smallint: 15, mediumint: 23, int: 31, bigint: 63 },
  hasUnsigned: true,
  textTypes: ['char', 'varchar', 'tinytext', 'text', 'mediumtext', 'longtext'],
  numeric: {
    integer: {
      cast: 'SIGNED',
      fix: 'Set supportBigNumbers and bigNumberStrings to true, and remove any typeCast that turns BIGINT into a number.',
    },
    decimal: {
      cast: 'DECIMAL(39)',
      fix: 'Remove decimalNumbers, and any typeCast that turns DECIMAL into a number.',
    },
  },
};

const sqlite: Dialect = {
  // SQLite keeps a decimal as an integer while it fits one, and as a float beyond.
  integerBits: { integer: 63, bigint: 63, int8: 63, decimal: 63, numeric: 63 },
  textTypes: ['character', 'varchar', 'nvarchar', 'text'],
  numeric: {
    integer: {
      cast: 'INTEGER',
      fix: `Give the column { type: 'varchar' }, use the layout "safe53", or with better-sqlite3 set prepareDatabase: (db) => db.defaultSafeIntegers().`,
    },
  },
};

const dialects: Readonly<Record<string, Dialect>> = {
  postgres,
  mysql,
  mariadb: mysql,
  sqlite,
  'better-sqlite3': sqlite,
  sqljs: sqlite,
};

/** `undefined` for a driver whose columns are filled but not checked. */
export function dialectOf(dataSource: DataSource): Dialect | undefined {
  return dialects[dataSource.options.type];
}
