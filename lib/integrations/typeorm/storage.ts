import type { Driver } from 'typeorm';
import type { Dialect, NumericKind } from './dialect.js';
import type { ColumnMetadata } from './id-columns.js';

/** What a column can hold. */
export interface Storage {
  /** The type as it stands in SQL, such as `varchar(10)`. */
  readonly type: string;
  /** `undefined` if the type is not one that keeps digits as they are. */
  readonly kind: NumericKind | 'text' | undefined;
  /** The largest ID that fits. `undefined` if there is no limit. */
  readonly max?: bigint;
}

export function storageOf(column: ColumnMetadata, driver: Driver, dialect: Dialect): Storage {
  const type = driver.normalizeType(column);
  if (type in dialect.integerBits) {
    const bits = dialect.integerBits[type] + (column.unsigned && dialect.hasUnsigned ? 1 : 0);
    return { type, kind: 'integer', max: 2n ** BigInt(bits) - 1n };
  }
  if (type === 'decimal' || type === 'numeric') {
    const digits = column.precision ?? driver.dataTypeDefaults?.[type]?.precision;
    // With a scale, 7 would come back as "7.00".
    if (column.scale) return { type: `${type}(${digits},${column.scale})`, kind: undefined };
    return withDigits(type, 'decimal', digits);
  }
  if (dialect.textTypes.includes(type)) {
    return withDigits(
      type,
      'text',
      Number(column.length || driver.dataTypeDefaults?.[type]?.length),
    );
  }
  return { type, kind: undefined };
}

function withDigits(type: string, kind: Storage['kind'], digits: number | undefined): Storage {
  if (!digits) return { type, kind };
  return { type: `${type}(${digits})`, kind, max: 10n ** BigInt(digits) - 1n };
}
