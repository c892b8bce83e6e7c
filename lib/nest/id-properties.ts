import 'reflect-metadata';
import type { IdType } from './id-type.js';

/** A property that is marked `@SnowflakeId()`. `name` is its generator's, unless that is the default. */
export interface IdProperty {
  readonly property: string | symbol;
  readonly name?: string;
  readonly as: IdType;
}

const ID_PROPERTIES = 'nestjs-snowflake-id:properties';

/** The marked properties of a class, inherited ones first. A subclass's mark replaces its parent's. */
export function idPropertiesOf(target: Function): readonly IdProperty[] {
  return Reflect.getMetadata(ID_PROPERTIES, target) ?? [];
}

export function markIdProperty(target: Function, mark: IdProperty): void {
  const others = idPropertiesOf(target).filter(({ property }) => property !== mark.property);
  Reflect.defineMetadata(ID_PROPERTIES, [...others, mark], target);
}
