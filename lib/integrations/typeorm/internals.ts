// TypeORM does not document its entity metadata. Every use of it is in this file, and `checkInternals`
// looks for each part at start-up, so that a release that changes one gives an error and not a wrong ID.
import {
  getMetadataArgsStorage,
  type DataSource,
  type EntityMetadata,
  type ObjectLiteral,
  type QueryBuilder,
  type QueryRunner,
  type ValueTransformer,
} from 'typeorm';
import { SnowflakeConfigError } from '../../errors.js';

export type ColumnMetadata = EntityMetadata['columns'][number];

type View = ReturnType<typeof getMetadataArgsStorage>['tables'][number];

/** The method behind `whereInIds()`, `andWhereInIds()` and `orWhereInIds()`. */
export const WHERE_IN_IDS = 'getWhereInIdsCondition';

export function hasQueryBuilder({ options }: DataSource): boolean {
  return options.type !== 'mongodb';
}

/** @throws SnowflakeConfigError that names the first part that is missing. */
export function checkInternals(dataSource: DataSource): void {
  requireParts('Driver', dataSource.driver, {
    normalizeType: 'function',
    createSchemaBuilder: 'function',
  });
  if (hasQueryBuilder(dataSource)) {
    requireParts('QueryBuilder', dataSource.createQueryBuilder(), {
      expressionMap: 'object',
      [WHERE_IN_IDS]: 'function',
    });
  }
  for (const entity of dataSource.entityMetadatas) {
    requireParts('EntityMetadata', entity, {
      columns: 'object',
      allEmbeddeds: 'object',
      findInheritanceMetadata: 'function',
      getInsertionReturningColumns: 'function',
    });
    for (const embedded of entity.allEmbeddeds) {
      requireParts('EmbeddedMetadata', embedded, { propertyPath: 'string' });
    }
    for (const column of entity.columns) {
      requireParts('ColumnMetadata', column, {
        propertyPath: 'string',
        databaseName: 'string',
        isPrimary: 'boolean',
        isInsert: 'boolean',
        isGenerated: 'boolean',
        isVirtual: 'boolean',
        compareEntityValue: 'function',
        getEntityValue: 'function',
        getEntityValueMap: 'function',
        setEntityValue: 'function',
      });
    }
  }
}

/** A part may be truthy or falsy in place of a boolean, since TypeORM copies options as they are given. */
function requireParts(ownerName: string, owner: object, types: Record<string, string>): void {
  for (const [name, type] of Object.entries(types)) {
    if (type === 'boolean' ? name in owner : typeof Reflect.get(owner, name) === type) continue;
    throw new SnowflakeConfigError(
      `nestjs-snowflake-id/typeorm cannot work with this version of TypeORM: it needs ${ownerName}.${name}, which is missing or has changed. Use TypeORM 0.3 (from 0.3.20) or 1. If yours is newer, update nestjs-snowflake-id.`,
    );
  }
}

/** The statements that `synchronize` would run. */
export function schemaChangesOf({
  driver,
}: DataSource): Promise<ReturnType<QueryRunner['getMemorySql']>> {
  return driver.createSchemaBuilder().log();
}

/** The options of `@ViewEntity()`, or `undefined` for a table. */
export function viewOf({ target }: EntityMetadata): View | undefined {
  return getMetadataArgsStorage().tables.find((it) => it.target === target && it.type === 'view');
}

/** The entity's class and each class that it embeds, with the prefix of its property paths. */
export function classesOf(entity: EntityMetadata): { type: Function; prefix: string }[] {
  if (viewOf(entity)) return [];
  return [
    { type: entity.target, prefix: '' },
    ...entity.allEmbeddeds.map(({ type, propertyPath }) => ({ type, prefix: `${propertyPath}.` })),
  ].flatMap(({ type, prefix }) => (typeof type === 'function' ? [{ type, prefix }] : []));
}

/** The column that stores a property, such as `audit.id`. */
export function columnAt(entity: EntityMetadata, path: string): ColumnMetadata | undefined {
  return entity.columns.find((column) => column.propertyPath === path && !column.isVirtual);
}

export function columnsOf(entity: EntityMetadata): ColumnMetadata[] {
  return entity.columns;
}

export function keyOf(entity: EntityMetadata): ColumnMetadata[] {
  return entity.columns.filter((column) => column.isPrimary);
}

/** What TypeORM reads back after an insert, such as a default or the time of creation. */
export function readBackColumnsOf(entity: EntityMetadata): ColumnMetadata[] {
  return entity.getInsertionReturningColumns();
}

/** `undefined` for a table that is no entity. */
export function entityOf({
  expressionMap: { mainAlias },
}: Pick<QueryBuilder<ObjectLiteral>, 'expressionMap'>): EntityMetadata | undefined {
  try {
    return mainAlias?.metadata;
  } catch {
    return undefined;
  }
}

/** With single-table inheritance, a row may belong to a child of the entity that inserts it. */
export function entityOfRow(entity: EntityMetadata, row: ObjectLiteral): EntityMetadata {
  return entity.findInheritanceMetadata(row);
}

export interface ForeignKey {
  readonly column: ColumnMetadata;
  readonly target: ColumnMetadata;
  /** Whether TypeORM added it for a relation, so that the entity has no property for it. */
  readonly isImplicit: boolean;
  readonly isTreeParent: boolean;
}

export function foreignKeysOf({ columns, treeParentRelation }: EntityMetadata): ForeignKey[] {
  return columns.flatMap((column) => {
    const target = column.referencedColumn;
    const isTreeParent = treeParentRelation?.joinColumns.includes(column) ?? false;
    return target ? [{ column, target, isImplicit: column.isVirtual, isTreeParent }] : [];
  });
}

/** How a column was declared. */
export interface Declaration {
  /** The column's name in the table. */
  readonly name: string;
  /** Its name in a query builder, such as `audit.id`. */
  readonly path: string;
  readonly isPrimary: boolean;
  readonly isInserted: boolean;
  readonly isGenerated: boolean;
  readonly transformers: ValueTransformer[];
}

export function declarationOf(column: ColumnMetadata): Declaration {
  const { transformer } = column;
  return {
    name: column.databaseName,
    path: column.propertyPath,
    isPrimary: column.isPrimary,
    isInserted: column.isInsert,
    isGenerated: column.isGenerated || Boolean(column.asExpression),
    transformers: Array.isArray(transformer) ? transformer : transformer ? [transformer] : [],
  };
}

/** A column's type as the database names it. */
export interface SqlType {
  readonly type: string;
  readonly isUnsigned: boolean;
  readonly length: number | undefined;
  readonly precision: number | undefined;
  readonly scale: number | undefined;
}

export function sqlTypeOf(column: ColumnMetadata, { driver }: DataSource): SqlType {
  return {
    type: driver.normalizeType(column),
    isUnsigned: column.unsigned,
    length: Number(column.length) || undefined,
    precision: column.precision ?? undefined,
    scale: column.scale,
  };
}

export function valueOf(row: ObjectLiteral, column: ColumnMetadata): unknown {
  return column.getEntityValue(row);
}

export function setValue(row: ObjectLiteral, column: ColumnMetadata, value: unknown): void {
  column.setEntityValue(row, value);
}

/** Puts `transformer` between the application and any transformers that the column has. */
export function addTransformer(column: ColumnMetadata, transformer: ValueTransformer): void {
  column.transformer = column.transformer ? [transformer, column.transformer].flat() : transformer;
}

/** Runs `call` as if `addTransformer` had not been called, unless the column has other transformers too. */
export function withoutOwnTransformer<T>(column: ColumnMetadata, call: () => T): T {
  const { transformer } = column;
  if (!Array.isArray(transformer)) column.transformer = undefined;
  try {
    return call();
  } finally {
    column.transformer = transformer;
  }
}

/**
 * `save()` reads a key with the first two methods, and has no hook before it looks for the row. With the
 * third, TypeORM 0.3 compares a key with a raw value when it loads a relation by a query of its own.
 */
export function convertOnCompare(column: ColumnMetadata, convert: (key: unknown) => unknown): void {
  const getValue = column.getEntityValue.bind(column);
  const getMap = column.getEntityValueMap.bind(column);
  column.getEntityValue = (row, transform) =>
    transform ? getValue(row, transform) : convert(getValue(row));
  column.getEntityValueMap = (...args) => {
    const map: ObjectLiteral | undefined = getMap(...args);
    const key: unknown = map && getValue(map);
    if (map && convert(key) !== key) column.setEntityValue(map, convert(key));
    return map;
  };
  column.compareEntityValue = (row, other) => column.getEntityValue(row) === convert(other);
}
