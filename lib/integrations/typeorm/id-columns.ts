import type { EntityMetadata, ObjectLiteral } from 'typeorm';
import { readId } from '../../layout/id.js';
import { isEmpty, type IdSlot } from '../../nest/new-ids/id-filler.js';
import { idPropertiesOf, type IdProperty } from '../../nest/new-ids/id-properties.js';
import type { IdType } from '../../nest/id-type.js';

export type ColumnMetadata = EntityMetadata['columns'][number];

/** A property of an entity, or of a class that it embeds, that holds an ID. */
export interface IdColumn {
  /** Such as `Order.audit.id`. */
  readonly label: string;
  /** `undefined` if the property is not stored. */
  readonly column: ColumnMetadata | undefined;
  readonly generator: string | undefined;
  readonly as: IdType;
  /** `false` for a foreign key. */
  readonly isFilled: boolean;
}

/** One that has passed its checks. */
export type CheckedColumn = IdColumn & { readonly column: ColumnMetadata };

/** Goes by metadata alone, since a row may be a plain object. */
export function idColumnsOf(entity: EntityMetadata): IdColumn[] {
  if (entity.tableType === 'view') return [];
  const classes = [
    { type: entity.target, prefix: '' },
    ...entity.allEmbeddeds.map(({ type, propertyPath }) => ({ type, prefix: `${propertyPath}.` })),
  ];
  return classes.flatMap(({ type, prefix }) =>
    (typeof type === 'function' ? marksOf(type) : []).map(
      ({ property, generator, as, isFilled }) => {
        const path = prefix + String(property);
        const column = entity.columns.find(
          (each) => each.propertyPath === path && !each.isVirtual && !each.isVirtualProperty,
        );
        return { label: `${entity.name}.${path}`, column, generator, as, isFilled };
      },
    ),
  );
}

const FOREIGN_KEYS = 'nestjs-snowflake-id:foreign-keys';

export function markForeignKey(type: Function, mark: IdProperty): void {
  Reflect.defineMetadata(FOREIGN_KEYS, [...foreignKeysOf(type), mark], type);
}

function foreignKeysOf(type: Function): IdProperty[] {
  return Reflect.getMetadata(FOREIGN_KEYS, type) ?? [];
}

/** One for each property: `@SnowflakeId()` if it has that, or else its last `@SnowflakeColumn()`. */
function marksOf(type: Function): (IdProperty & { isFilled: boolean })[] {
  const marks = [
    ...foreignKeysOf(type).map((mark) => ({ ...mark, isFilled: false })),
    ...idPropertiesOf(type).map((mark) => ({ ...mark, isFilled: true })),
  ];
  return [...new Map(marks.map((mark) => [mark.property, mark])).values()];
}

/** Where `row` keeps the ID of a column, if that is still to be filled. */
export function emptySlots(
  row: ObjectLiteral,
  { column, isFilled, ...mark }: CheckedColumn,
): IdSlot[] {
  const slot: IdSlot = {
    ...mark,
    get: () => column.getEntityValue(row),
    set: (id) => column.setEntityValue(row, id),
  };
  // A number this large has already lost digits, and would be stored as some other ID.
  if (typeof slot.get() === 'number') readId(slot.get());
  if (!isFilled || !isEmpty(slot)) return [];
  unshareEmbedded(row, column);
  return [slot];
}

const parents = new WeakMap<object, object>();

/** Rows that share one embedded object would share its ID, so each after the first gets a copy. */
function unshareEmbedded(row: ObjectLiteral, column: ColumnMetadata): void {
  let parent = row;
  for (const embedded of column.embeddedMetadata?.embeddedMetadataTree ?? []) {
    let child: ObjectLiteral = parent[embedded.propertyName] ?? embedded.create();
    if ((parents.get(child) ?? parent) !== parent) {
      child = Object.assign(Object.create(Object.getPrototypeOf(child)), child);
    }
    parents.set(child, parent);
    parent = parent[embedded.propertyName] = child;
  }
}
