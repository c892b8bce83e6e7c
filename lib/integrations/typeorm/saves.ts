// `save()` gives an object no serial key if it fails, or if it has `reload: false`. Code relies on both.
import { InstanceChecker, type EntityManager, type ObjectLiteral, type SaveOptions } from 'typeorm';
import { SnowflakeConfigError } from '../../errors.js';
import { isRecord } from '../../problems.js';
import { isEmpty } from './id-columns.js';
import { tableOf } from './inserts.js';
import { valueOf, type ColumnMetadata } from './internals.js';
import { withdrawOnFailure } from './made-ids.js';
import { wrap } from './wrap.js';

/** For each object that was inserted with `reload: false`, the key that it got. */
const unaskedKeys = new WeakMap<object, unknown>();

export function guardSaves(anyManager: EntityManager): void {
  wrap(anyManager, 'save', (manager, args, original) => {
    const hasTarget = typeof args[0] !== 'object' || InstanceChecker.isEntitySchema(args[0]);
    const [given, options] = (hasTarget ? args.slice(1) : args) as [unknown, SaveOptions?];
    const isAtomic = options?.transaction !== false && !manager.queryRunner?.isTransactionActive;
    const save = (): Promise<unknown> =>
      withdrawOnFailure(given, original.apply(manager, args) as Promise<unknown>, isAtomic);
    if (options?.reload !== false) return save();
    const rows = [given].flat().filter(isRecord);
    return saveWithoutReload(manager, hasTarget ? args[0] : undefined, rows, save);
  });
}

/** A loop that reuses one object inserts a row each time with a serial key, but would update the first. */
async function saveWithoutReload(
  manager: EntityManager,
  target: unknown,
  rows: ObjectLiteral[],
  save: () => Promise<unknown>,
): Promise<unknown> {
  const inserted: { row: ObjectLiteral; column: ColumnMetadata }[] = [];
  for (const row of rows) {
    const type = (target ?? row.constructor) as Function;
    const { columns, key } = tableOf(manager.getRepository(type).metadata);
    if (!key) continue;
    const { column, label, path } = columns.find((each) => each.column === key)!;
    const id = valueOf(row, column);
    if (isEmpty(row, column)) inserted.push({ row, column });
    // The earlier save may have been rolled back, as before a retry.
    else if (unaskedKeys.get(row) === id && (await isStored(manager, type, path, id))) {
      throw new SnowflakeConfigError(
        `Nothing was saved, because this object got its ${label} from an earlier save() with reload: false, and would now overwrite that row. To insert another row, pass a new object. To change the row, leave out reload: false.`,
      );
    }
  }
  const result = await save();
  for (const { row, column } of inserted) unaskedKeys.set(row, valueOf(row, column));
  return result;
}

function isStored(
  manager: EntityManager,
  type: Function,
  path: string,
  id: unknown,
): Promise<boolean> {
  const where = path
    .split('.')
    .reduceRight((inner, name) => ({ [name]: inner }), id) as ObjectLiteral;
  return manager.exists(type, { where, withDeleted: true });
}
