// `save()` gives an object no serial key if it fails, or if it has `reload: false`. Code relies on both.
import { InstanceChecker, type EntityManager, type ObjectLiteral, type SaveOptions } from 'typeorm';
import { SnowflakeConfigError } from '../../errors.js';
import { isRecord } from '../../problems.js';
import { idColumnsOf, isEmpty, type IdColumn } from './id-columns.js';
import { declarationOf, valueOf } from './internals.js';
import { withdrawOnFailure } from './made-ids.js';
import { wrap } from './wrap.js';

/** For each object that was inserted with `reload: false`, the key that it got. */
const unaskedKeys = new WeakMap<object, unknown>();

export function guardSaves(anyManager: EntityManager): void {
  wrap(anyManager, 'save', (manager, args, original) => {
    const hasTarget = typeof args[0] !== 'object' || InstanceChecker.isEntitySchema(args[0]);
    const [given, options] = (hasTarget ? args.slice(1) : args) as [unknown, SaveOptions?];
    const save = (): Promise<unknown> =>
      withdrawOnFailure(given, original.apply(manager, args) as Promise<unknown>);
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
  const keys = new Map<unknown, IdColumn | undefined>();
  const inserted = rows.flatMap((row) => {
    const type = target ?? row.constructor;
    if (!keys.has(type)) keys.set(type, keyOf(manager, type));
    const key = keys.get(type);
    if (!key?.column) return [];
    if (isEmpty(row, key.column)) return [{ row, column: key.column }];
    if (unaskedKeys.get(row) !== valueOf(row, key.column)) return [];
    throw new SnowflakeConfigError(
      `Nothing was saved, because this object got its ${key.label} from an earlier save() with reload: false, and would now overwrite that row. To insert another row, pass a new object. To change the row, leave out reload: false.`,
    );
  });
  const result = await save();
  for (const { row, column } of inserted) unaskedKeys.set(row, valueOf(row, column));
  return result;
}

function keyOf(manager: EntityManager, type: unknown): IdColumn | undefined {
  return idColumnsOf(manager.getRepository(type as Function).metadata).find(
    ({ column, isFilled }) => column && isFilled && declarationOf(column).isPrimary,
  );
}
