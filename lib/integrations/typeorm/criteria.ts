// Calls that take or give a bare ID, which no transformer can put right.
import type {
  DataSource,
  EntityManager,
  EntityMetadata,
  EntityTarget,
  ObjectLiteral,
} from 'typeorm';
import { InvalidSnowflakeError } from '../../errors.js';
import { bigIntsAsText } from '../../nest/id-values.js';
import { show } from '../../show.js';
import { holdsIds } from './id-types.js';
import { columnAt, entityOf, keyOf, WHERE_IN_IDS, withoutOwnTransformer } from './internals.js';
import { wrap } from './wrap.js';

export function guardManager(anyManager: EntityManager): void {
  // Some releases take a bigint for an object with no conditions, and so change every row.
  for (const name of ['update', 'delete', 'softDelete', 'restore']) {
    wrap(anyManager, name, (manager, [target, criteria, ...rest], original) => {
      const isOurs = keyOf(metadataOf(manager, target)).some(holdsIds);
      return original.call(manager, target, isOurs ? bigIntsAsText(criteria) : criteria, ...rest);
    });
  }

  // These pass their result through parseFloat.
  for (const name of ['minimum', 'maximum']) {
    wrap(anyManager, name, async (manager, args, original) => {
      const result = await original.apply(manager, args);
      const column = columnAt(metadataOf(manager, args[0]), String(args[1]));
      if (result === null || Number.isSafeInteger(result) || !column || !holdsIds(column)) {
        return result;
      }
      throw new InvalidSnowflakeError(
        `${name}() gives a number, so it has rounded the ID in ${show(args[1])}. Select ${name.slice(0, 3).toUpperCase()}() with a query builder, or sort by that column and take the first row.`,
      );
    });
  }
}

/**
 * For a key with a transformer, `whereInIds()` writes a chain of ORs in place of IN. That is slow for a
 * long list, and an empty list matches every row.
 */
export function guardWhereInIds(dataSource: DataSource): void {
  const select = dataSource.createQueryBuilder();
  for (const builder of [select, select.update(), select.delete(), select.softDelete()]) {
    wrap(builder, WHERE_IN_IDS, (self, args, original) => {
      const entity = entityOf(self);
      const key = entity && keyOf(entity).find(holdsIds);
      const call = (): unknown => original.apply(self, args);
      return key ? withoutOwnTransformer(key, call) : call();
    });
  }
}

function metadataOf(manager: EntityManager, target: unknown): EntityMetadata {
  return manager.getRepository(target as EntityTarget<ObjectLiteral>).metadata;
}
