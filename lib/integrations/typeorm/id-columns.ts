import type { EntityMetadata } from 'typeorm';
import { idPropertiesOf } from '../../nest/id-properties.js';
import type { IdType } from '../../nest/id-type.js';

export type ColumnMetadata = EntityMetadata['columns'][number];

/** A property of an entity, or of a class that it embeds, that is marked `@SnowflakeId()`. */
export interface IdColumn {
  /** Such as `Order.audit.id`. */
  readonly label: string;
  /** `undefined` if the property is not stored. */
  readonly column: ColumnMetadata | undefined;
  readonly generatorName: string | undefined;
  readonly as: IdType;
}

/** Goes by metadata alone, since a row may be a plain object. */
export function idColumnsOf(entity: EntityMetadata): IdColumn[] {
  if (entity.tableType === 'view') return [];
  const classes = [
    { type: entity.target, prefix: '' },
    ...entity.allEmbeddeds.map(({ type, propertyPath }) => ({ type, prefix: `${propertyPath}.` })),
  ];
  return classes.flatMap(({ type, prefix }) =>
    (typeof type === 'function' ? idPropertiesOf(type) : []).map(({ property, name, as }) => {
      const path = prefix + String(property);
      const column = entity.columns.find(
        (each) => each.propertyPath === path && !each.isVirtual && !each.isVirtualProperty,
      );
      return { label: `${entity.name}.${path}`, column, generatorName: name, as };
    }),
  );
}
