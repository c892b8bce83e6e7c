import { SnowflakeConfigError } from '../errors.js';
import { isRecord } from '../problems.js';
import { show } from '../show.js';
import { DEFAULT_NAME } from './generator-name.js';
import { idPropertiesOf, type IdProperty } from './id-properties.js';

interface Issuer {
  nextIds(count: number): string[];
}

interface Gap extends IdProperty {
  readonly entity: Record<string | symbol, unknown>;
}

/** Fills the marked properties that have no value: all of them, or none if an ID is refused. */
export function assignIds(
  entities: readonly unknown[],
  issuerOf: (name: string, user: string) => Issuer,
): void {
  const gaps = new Map<string, Gap[]>();
  for (const entity of new Set(entities)) {
    for (const gap of gapsIn(entity)) {
      const name = gap.name ?? DEFAULT_NAME;
      if (!gaps.has(name)) gaps.set(name, []);
      gaps.get(name)!.push(gap);
    }
  }
  const batches = [...gaps].map(([name, wanting]) => {
    const [{ entity, property }] = wanting;
    const issuer = issuerOf(name, `${entity.constructor.name}.${String(property)}`);
    return { wanting, ids: issuer.nextIds(wanting.length) };
  });
  for (const { wanting, ids } of batches) {
    wanting.forEach(({ entity, property, as }, index) => {
      entity[property] = as === 'bigint' ? BigInt(ids[index]) : ids[index];
    });
  }
}

function gapsIn(entity: unknown): Gap[] {
  const type: unknown = isRecord(entity) && Object.getPrototypeOf(entity)?.constructor;
  const marks = typeof type === 'function' ? idPropertiesOf(type) : [];
  if (marks.length === 0) {
    const given =
      typeof type === 'function' && type.name !== 'Object'
        ? `an instance of ${type.name}`
        : show(entity);
    throw new SnowflakeConfigError(
      `assignIds was given ${given}, which has no property marked @SnowflakeId(). Pass instances of a class that has one: a plain object carries no marks.`,
    );
  }
  return marks
    .map((mark) => ({ ...mark, entity: entity as Gap['entity'] }))
    .filter((gap) => gap.entity[gap.property] === undefined || gap.entity[gap.property] === null);
}
