// What each family of drivers can store, and how it hands whole numbers back.
import type { DataSource, EntityMetadata, QueryRunner } from 'typeorm';
import type { SqlColumn } from '../../nest/sql/columns.js';
import { tokensOf } from '../../nest/sql/comparisons.js';
import { sqlTypeOf, type ColumnMetadata, type SqlType } from './internals.js';

/** What is known about how one family of drivers stores and reads whole numbers. */
interface Dialect {
  /** How many bits of an ID each signed integer type holds. */
  readonly integerBits: Readonly<Record<string, number>>;
  readonly hasUnsigned?: true;
  /** Types that give back exactly the digits that they were given. */
  readonly textTypes: readonly string[];
  /** How many digits a type holds if the column does not say. */
  readonly defaultDigits?: Readonly<Record<string, number>>;
  /** For each kind of numeric column that the database has. */
  readonly numeric: Readonly<Partial<Record<NumericKind, NumericType>>>;
}

type NumericKind = 'integer' | 'decimal';

interface NumericType {
  /** A type for `CAST`, which the driver reads in the same way as a column of this kind. */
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
  defaultDigits: { char: 1, decimal: 10 },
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
      fix: `Give the column { type: 'varchar' }, or use the layout "safe53".`,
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
function dialectOf(dataSource: DataSource): Dialect | undefined {
  return dialects[dataSource.options.type];
}

export function isKnownDriver(dataSource: DataSource): boolean {
  return dialectOf(dataSource) !== undefined;
}

/** TypeORM 0.3 calls it `connection`. */
export function dataSourceOf(runner: QueryRunner): DataSource {
  return runner.dataSource ?? runner.connection;
}

/** MariaDB counts too. */
export function isMysql(dataSource: DataSource): boolean {
  return dialectOf(dataSource) === mysql;
}

/** How the driver hands over the values of one kind of numeric column. */
export interface Reads {
  /** What is wrong with IDs of more than 53 bits, and the fix. `undefined` if they are exact. */
  readonly rounding: string | undefined;
}

export type DriverReads = Partial<Record<NumericKind, Reads>>;

// The last sample is for mysql2 3.9. Without bigNumberStrings, it returns a number for any value that
// still prints the same digits as a number.
const SAMPLES = ['1', '9007199254740993', '9000000000000000000'];

/**
 * Reads known values through the driver, to see whether it rounds them. The options would not show
 * that, since any code in the process can set a type parser.
 */
export async function probeDriver(dataSource: DataSource): Promise<DriverReads> {
  const kinds = Object.entries(dialectOf(dataSource)?.numeric ?? {});
  if (kinds.length === 0) return {};
  const casts = kinds.flatMap(([kind, { cast }]) =>
    SAMPLES.map((sample, i) => `CAST('${sample}' AS ${cast}) AS ${kind}${i}`),
  );
  const [row] = await dataSource.query<Record<string, unknown>[]>(`SELECT ${casts.join(', ')}`);
  return Object.fromEntries(
    kinds.map(([kind, { fix }]) => {
      const values = SAMPLES.map((_, i) => row[`${kind}${i}`]);
      const wrong = values.findIndex((value, i) => !isExact(value, SAMPLES[i]));
      const rounding =
        wrong < 0
          ? undefined
          : `the driver reads ${SAMPLES[wrong]} as the ${typeof values[wrong]} ${String(values[wrong])}, so IDs would be rounded. ${fix}`;
      return [kind, { rounding }];
    }),
  );
}

/** Whether `value` is `id`, in a type that cannot have rounded it. */
export function isExact(value: unknown, id: string): boolean {
  return String(value) === id && (typeof value !== 'number' || Number.isSafeInteger(value));
}

/** What a column can hold. */
export interface Storage {
  /** The type as it stands in SQL, such as `varchar(10)`. */
  readonly type: string;
  /** `undefined` if the type is not one that keeps digits as they are. */
  readonly kind: NumericKind | 'text' | undefined;
  /** The largest ID that fits. `undefined` if there is no limit. */
  readonly max?: bigint;
}

/** What `column` holds and how it is read. `undefined` for a driver that is not known. */
export function describeColumn(
  column: ColumnMetadata,
  dataSource: DataSource,
  reads: DriverReads,
): (Storage & Partial<Reads>) | undefined {
  const dialect = dialectOf(dataSource);
  if (!dialect) return undefined;
  const storage = storageOf(sqlTypeOf(column, dataSource), dialect);
  const { kind } = storage;
  return kind === 'integer' || kind === 'decimal' ? { ...storage, ...reads[kind] } : storage;
}

/** `undefined` for any other type, and for a driver that is not known. */
export function kindOf(column: ColumnMetadata, dataSource: DataSource): SqlColumn['type'] {
  const type = sqlTypeOf(column, dataSource);
  // MariaDB's JSON is a longtext.
  if (/^jsonb?$/.test(type.type) || type.type === 'longtext') return 'json';
  const dialect = dialectOf(dataSource);
  return dialect && storageOf(type, dialect).kind;
}

/** The name as TypeORM writes it in SQL, which is just before the alias. */
export function tableNameOf({ target }: EntityMetadata, dataSource: DataSource): string {
  const alias = '$alias';
  const tokens = tokensOf(
    dataSource.createQueryBuilder().select('1').from(target, alias).getQuery(),
  );
  return tokens[tokens.indexOf(alias) - 1];
}

function storageOf(
  { type, isUnsigned, length, precision, scale }: SqlType,
  dialect: Dialect,
): Storage {
  if (type in dialect.integerBits) {
    const bits = dialect.integerBits[type] + (isUnsigned && dialect.hasUnsigned ? 1 : 0);
    return { type, kind: 'integer', max: 2n ** BigInt(bits) - 1n };
  }
  const byDefault = dialect.defaultDigits?.[type];
  if (type === 'decimal' || type === 'numeric') {
    // With a scale, 7 would come back as "7.00".
    if (scale) return { type: `${type}(${precision},${scale})`, kind: undefined };
    return withDigits(type, 'decimal', precision ?? byDefault);
  }
  if (dialect.textTypes.includes(type)) return withDigits(type, 'text', length ?? byDefault);
  return { type, kind: undefined };
}

function withDigits(type: string, kind: Storage['kind'], digits: number | undefined): Storage {
  if (!digits) return { type, kind };
  return { type: `${type}(${digits})`, kind, max: 10n ** BigInt(digits) - 1n };
}
