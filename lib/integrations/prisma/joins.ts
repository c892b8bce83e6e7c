// Some versions of Prisma round the IDs of joined rows. A rounded ID looks valid, and may belong to
// another row, so these versions are told not to join.
import { isRecord } from '../../problems.js';
import type { Args } from './arguments.js';
import type { ClientFacts } from './internals.js';
import type { Model } from './models.js';

/**
 * With `relationJoins`, included rows arrive as JSON. These are the first versions of Prisma that put
 * a `BigInt` there as text. A version has to stand in for a test of the feature: many real IDs end in
 * so many zero bits that they look like rounded ones.
 */
const FIRST_EXACT_JOINS: Readonly<Record<string, string>> = { postgresql: '7.3', mysql: '7.4' };

/** These never join, and refuse the option `relationLoadStrategy`. */
const NEVER_JOINS = new Set(['createManyAndReturn', 'updateManyAndReturn']);

/** Returns a step for each call, which has Prisma use separate queries where a join would harm an ID. */
export function joinGuard({
  hasJoins,
  provider,
  version,
}: ClientFacts): (model: Model, operation: string, args: Args) => void {
  const first: string | undefined = FIRST_EXACT_JOINS[provider];
  const areExact = !!first && version.localeCompare(first, 'en', { numeric: true }) >= 0;
  // The versions that keep single IDs exact fail on a list of them.
  const isHarmed = (model: Model): boolean => (areExact ? model.hasIdList : model.ids.size > 0);

  return (model, operation, args) => {
    if (!hasJoins || NEVER_JOINS.has(operation)) return;
    if (includedModels(model, args).some(isHarmed)) args.relationLoadStrategy = 'query';
  };
}

/** The models whose rows a call loads through `include` or `select`, at any depth. */
function includedModels(model: Model, { select, include }: Args): Model[] {
  const entries = [select, include].filter(isRecord).flatMap(Object.entries);
  return entries.flatMap(([field, nested]) => {
    const related = model.relations.get(field);
    if (!related || !nested) return [];
    return [related, ...(isRecord(nested) ? includedModels(related, nested) : [])];
  });
}
