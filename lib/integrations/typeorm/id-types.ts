// TypeORM compares IDs with ===, so each must have one JavaScript type wherever it comes from.
import type { DataSource, ObjectLiteral } from 'typeorm';
import { asType, type IdType } from '../../nest/id-type.js';
import { describeColumn, type DriverReads } from './driver.js';
import { idColumnsOf, type ColumnMetadata } from './id-columns.js';

/**
 * Has each ID loaded and compared in its property's type. Else `save()` would not know a row that it
 * has just inserted, a tree would have no children, and a `bigint` could reach JSON.
 */
export function keepDeclaredTypes(dataSource: DataSource, reads: DriverReads): void {
  const types = new Map<ColumnMetadata | undefined, IdType>();
  for (const { column, as } of dataSource.entityMetadatas.flatMap(idColumnsOf)) {
    if (column && !column.transformer) types.set(column, as);
  }
  for (const { columns, treeParentRelation } of dataSource.entityMetadatas) {
    for (const column of columns) {
      // Other foreign keys keep the driver's type: that of a plain @Column() is the entity's own
      // business, and a bigint in a @RelationId would break JSON.
      const keyType = types.get(column.referencedColumn);
      const followsKey =
        treeParentRelation?.joinColumns.includes(column) ||
        (column.isVirtual && keyType === 'string');
      const as = types.get(column) ?? (followsKey ? keyType : undefined);
      const storage = as && !column.transformer && describeColumn(column, dataSource, reads);
      if (!storage) continue;
      if ((storage.types ?? ['string']).some((type) => type !== as)) loadAs(column, as);
      if (column.isPrimary && types.has(column)) compareAs(column, as);
    }
  }
}

function loadAs(column: ColumnMetadata, as: IdType): void {
  column.transformer = {
    to: (id: unknown) => id,
    from: (id: string | number | bigint | null | undefined) =>
      id === null || id === undefined ? id : asType(String(id), as),
  };
}

/** `save()` reads a key with these two methods, and has no hook before it looks for the row. */
function compareAs(column: ColumnMetadata, as: IdType): void {
  const getValue = column.getEntityValue.bind(column);
  const getMap = column.getEntityValueMap.bind(column);
  const convert = (id: unknown): unknown => {
    if (typeof id === as) return id;
    const isText = typeof id === 'string' && /^\d+$/.test(id);
    return isText || typeof id === 'bigint' || Number.isSafeInteger(id)
      ? asType(String(id), as)
      : id;
  };
  column.getEntityValue = (...args) => convert(getValue(...args));
  column.getEntityValueMap = (...args) => {
    const map: ObjectLiteral | undefined = getMap(...args);
    const id: unknown = map && getValue(map);
    if (map && convert(id) !== id) column.setEntityValue(map, convert(id));
    return map;
  };
}
