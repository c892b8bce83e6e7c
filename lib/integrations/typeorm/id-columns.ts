import type { EntityMetadata, ObjectLiteral } from 'typeorm';
import { invalidId, isDecimal, readId } from '../../layout/id.js';
import type { IdSlot } from '../../nest/new-ids/id-filler.js';
import { idPropertiesOf, type IdProperty } from '../../nest/new-ids/id-properties.js';
import { asType, type IdType } from '../../nest/id-type.js';
import {
  classesOf,
  columnAt,
  declarationOf,
  setValue,
  valueOf,
  type ColumnMetadata,
} from './internals.js';
import { isMade, setMadeId } from './made-ids.js';

/** A property of an entity, or of a class that it embeds, that holds an ID. */
export interface IdColumn {
  /** Such as `Order.audit.id`. */
  readonly label: string;
  /** Such as `audit.id`. */
  readonly path: string;
  readonly isEmbedded: boolean;
  /** `undefined` if the property is not stored. */
  readonly column: ColumnMetadata | undefined;
  readonly generator: string | undefined;
  readonly as: IdType;
  /** `false` for a foreign key. */
  readonly isFilled: boolean;
}

export type StoredColumn = IdColumn & { readonly column: ColumnMetadata };

/** An ID column that has passed the start-up checks, with the largest ID that it holds, if that is known. */
export type CheckedColumn = StoredColumn & { readonly max: string | undefined };

/** Reads the entity's classes and not a row's, since a row may be a plain object. */
export function idColumnsOf(entity: EntityMetadata): IdColumn[] {
  const classes = classesOf(entity);
  return classes.flatMap(({ type, prefix }) =>
    marksOf(type).map(({ property, generator, as, isFilled }) => {
      const path = prefix + String(property);
      const column = columnAt(entity, path);
      const label = `${classes[0].type.name}.${path}`;
      return { label, path, isEmbedded: path.includes('.'), column, generator, as, isFilled };
    }),
  );
}

const FOREIGN_KEYS = 'nestjs-snowflake-id:foreign-keys';

export function markForeignKey(type: Function, mark: IdProperty): void {
  Reflect.defineMetadata(FOREIGN_KEYS, [...foreignKeyMarksOf(type), mark], type);
}

function foreignKeyMarksOf(type: Function): IdProperty[] {
  return Reflect.getMetadata(FOREIGN_KEYS, type) ?? [];
}

/** One mark for each property. `@SnowflakeId()` wins over `@SnowflakeColumn()`. */
function marksOf(type: Function): (IdProperty & { isFilled: boolean })[] {
  const marks = [
    ...foreignKeyMarksOf(type).map((mark) => ({ ...mark, isFilled: false })),
    ...idPropertiesOf(type).map((mark) => ({ ...mark, isFilled: true })),
  ];
  return [...new Map(marks.map((mark) => [mark.property, mark])).values()];
}

/** @throws InvalidSnowflakeError */
export function checkedId(value: unknown): string {
  const isShortId = typeof value === 'string' && value.length <= 20 && isDecimal(value);
  return isShortId ? value : String(readId(value));
}

export function isEmpty(row: ObjectLiteral, column: ColumnMetadata): boolean {
  return (valueOf(row, column) ?? undefined) === undefined;
}

/** Whether `row` has an ID in this column, and not one that we made for it. */
export function isGiven(row: ObjectLiteral, column: ColumnMetadata): boolean {
  return !isEmpty(row, column) && !isMade(row, column);
}

/** The value that the column's transformers send to the database. */
export function storedFormOf(id: unknown, column: ColumnMetadata): unknown {
  return declarationOf(column).transformers.reduce((value, each) => each.to(value), id);
}

/** The slot for this column in `row`, if it needs a new ID. An ID that is there is checked. */
export function emptySlot(row: ObjectLiteral, checked: CheckedColumn): IdSlot | undefined {
  const { column, path, isEmbedded, isFilled, label, generator, as } = checked;
  const given = valueOf(row, column);
  const hasId = given !== null && given !== undefined;
  if (hasId) checkGiven(row, given, checked);
  if (hasId || !isFilled) return undefined;
  if (isEmbedded) unshareEmbedded(row, path);
  return {
    label,
    generator,
    as,
    get: () => valueOf(row, column),
    set: (id) => setMadeId(row, checked, id),
  };
}

function checkGiven(row: ObjectLiteral, given: unknown, checked: CheckedColumn): void {
  // A function stands for SQL, and an object is up to the column's transformers.
  if (typeof given === 'function' || typeof given === 'object') return;
  const { column, path, isFilled, label, max, as } = checked;
  const id = checkedId(given);
  // `given` is already in the key's type, so the property itself must show whether it is a number.
  if (isFilled && id === '0' && propertyAt(row, path) === 0) {
    throw invalidId(
      0,
      `each row that is saved with it would overwrite the last. Leave ${label} out to get a new ID, or write "0" if you mean that ID`,
    );
  }
  // After INSERT IGNORE, MySQL would store the largest value in its place.
  if (max && (id.length === max.length ? id > max : id.length > max.length)) {
    throw invalidId(given, `it is too large for ${label}`);
  }
  if (isFilled) setValue(row, column, asType(id, as));
}

function propertyAt(row: ObjectLiteral, path: string): unknown {
  return path.split('.').reduce((parent, property) => parent?.[property], row);
}

const parents = new WeakMap<object, object>();

/** Rows that share one embedded object would share its ID, so each after the first gets a copy. */
function unshareEmbedded(row: ObjectLiteral, path: string): void {
  let parent = row;
  for (const property of path.split('.').slice(0, -1)) {
    let child: ObjectLiteral | undefined = parent[property];
    if (!child) return;
    if ((parents.get(child) ?? parent) !== parent) {
      child = Object.assign(Object.create(Object.getPrototypeOf(child)) as ObjectLiteral, child);
    }
    parents.set(child, parent);
    parent = parent[property] = child;
  }
}
