// Each ID is checked on its way to the database, and has one JavaScript type wherever it comes from.
import { InstanceChecker, type DataSource, type ValueTransformer } from 'typeorm';
import { isDecimal } from '../../layout/id.js';
import { asType, type IdType } from '../../nest/id-type.js';
import { isKnownDriver } from './driver.js';
import { checkedId, idColumnsOf } from './id-columns.js';
import {
  addTransformer,
  convertOnCompare,
  declarationOf,
  foreignKeysOf,
  type ColumnMetadata,
} from './internals.js';

const transformed = new WeakSet<ColumnMetadata>();

/** Whether `column` is marked, or is a foreign key to a marked one. */
export function holdsIds(column: ColumnMetadata): boolean {
  return transformed.has(column);
}

/**
 * Gives a transformer to each column that holds IDs. TypeORM compares IDs
 * with ===, so with two types, `save()` would not recognise a row, and a tree would have no children.
 */
export function transformIds(dataSource: DataSource): void {
  const entities = dataSource.entityMetadatas;
  const marked = new Map<ColumnMetadata, IdType>();
  for (const { column, as } of entities.flatMap(idColumnsOf)) if (column) marked.set(column, as);

  const isPlain = (column: ColumnMetadata): boolean =>
    isKnownDriver(dataSource) && declarationOf(column).transformers.length === 0;
  const transformers = new Map<ColumnMetadata, ValueTransformer>();
  for (const { column, target, isImplicit, isTreeParent } of entities.flatMap(foreignKeysOf)) {
    const as = marked.get(target);
    if (!as || !isPlain(target) || !isPlain(column)) continue;
    // The application chose the type of a plain @Column(), and a bigint in a @RelationId would break JSON.
    const follows = isTreeParent || (isImplicit && as === 'string');
    transformers.set(column, plainTransformer(follows ? as : undefined));
  }
  for (const [column, as] of marked) {
    transformers.set(column, isPlain(column) ? plainTransformer(as) : checkingTransformer(as));
    if (isPlain(column) && declarationOf(column).isPrimary) {
      convertOnCompare(column, (id) => comparedAs(id, as));
    }
  }
  for (const [column, transformer] of transformers) {
    addTransformer(column, transformer);
    transformed.add(column);
  }
}

/** It sends text, because MySQL compares a number with a `varchar` in floating point. */
function plainTransformer(loadAs: IdType | undefined): ValueTransformer {
  return transformerOf(checkedId, (id) => {
    if (!loadAs || id === null || id === undefined || typeof id === loadAs) return id;
    // Without a generator, nothing has checked the driver. As text, a rounded ID would pass for exact.
    const mayBeRounded = typeof id === 'number' && !Number.isSafeInteger(id);
    return asType(mayBeRounded ? checkedId(id) : String(id as string | number | bigint), loadAs);
  });
}

/** For a column whose stored form is up to another transformer or driver. That may also take objects. */
function checkingTransformer(as: IdType): ValueTransformer {
  return transformerOf(
    (id) => (typeof id === 'object' ? id : asType(checkedId(id), as)),
    (id) => id,
  );
}

type Convert = (value: unknown) => unknown;

function transformerOf(convert: Convert, from: Convert): ValueTransformer {
  const to: Convert = (value) => {
    if (typeof value === 'string') return convert(value);
    if (value === null || value === undefined || typeof value === 'function') return value;
    if (Array.isArray(value)) return value.map(to);
    // TypeORM 0.3 hands over the operator itself, such as In(), except in find().
    if (!InstanceChecker.isFindOperator(value)) return convert(value);
    value.transformValue({ to, from });
    return value;
  };
  return { to, from };
}

/** What is not an ID stays as it is, for the transformer to refuse. */
function comparedAs(id: unknown, as: IdType): unknown {
  if (typeof id === as) return id;
  const isDigits = typeof id === 'string' && isDecimal(id);
  const isExact = isDigits || typeof id === 'bigint' || Number.isSafeInteger(id);
  return isExact ? asType(String(id), as) : id;
}
