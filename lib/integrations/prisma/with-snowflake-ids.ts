import { SnowflakeConfigError } from '../../errors.js';
import { freeFormNames } from '../../nest/marked-names.js';
import { IdFiller } from '../../nest/new-ids/id-filler.js';
import { bitsOf, type IdGenerator } from '../../nest/new-ids/id-issuer.js';
import { show } from '../../show.js';
import { prepareArguments, type Args, type Found } from './arguments.js';
import type { NoStrays, PrismaIdFields, SnowflakePrismaClient, Supported } from './client-types.js';
import { DriverCheck } from './driver-check.js';
import { extend } from './extension.js';
import { addFastPath } from './fast-path.js';
import { fluentPath, readClient } from './internals.js';
import { joinGuard } from './joins.js';
import { planModels, type Model } from './models.js';
import { rawQueryHook } from './raw-queries.js';
import { idsToStrings } from './results.js';

/**
 * Extends a Prisma client. Every new row gets its ID, in nested writes too, and IDs go in and come
 * out as strings. A call fails with a 400 if it is given an invalid ID, and with a 503 if it needs a
 * new ID and none can be issued.
 *
 * @param snowflake A `SnowflakeService`, or a generator from `createGenerator`.
 * @throws SnowflakeConfigError if `fields` does not fit the schema, or leaves out a foreign key.
 * @example
 * const db = withSnowflakeIds(new PrismaClient({ adapter }), snowflake, {
 *   order: { id: 'generated' },
 *   line: { id: 'generated', orderId: 'reference' },
 * });
 */
export function withSnowflakeIds<
  Client extends { $extends: unknown },
  const Fields extends PrismaIdFields<Client>,
>(
  client: Client & Supported<Client>,
  snowflake: IdGenerator,
  fields: Fields & NoStrays<Fields, PrismaIdFields<Client>>,
): SnowflakePrismaClient<Client, Fields> {
  if (typeof client?.$extends !== 'function') {
    throw new SnowflakeConfigError(
      `The first argument of withSnowflakeIds() is ${show(client)}, but must be a new PrismaClient() of Prisma 7. For Prisma 8, import it from "nestjs-snowflake-id/prisma-8".`,
    );
  }
  const facts = readClient(client);
  const { models, generators } = planModels(facts.schema, snowflake, fields);
  for (const { name, type } of facts.schema.flatMap((model) => model.fields)) {
    if (type === 'Json') freeFormNames.add(name);
  }
  const filler = new IdFiller((key) => generators.get(key)!);
  const avoidHarmfulJoins = joinGuard(facts);
  const driver = new DriverCheck(client, facts.provider, [...models.values()]);
  // A test double has no layout, so its IDs may have any size.
  const issuesLargeIds = [...generators.values()].some((one) => (bitsOf(one) || 64) > 53);
  const mustCheckDriver = ({ hasLargeId }: Pick<Found, 'hasLargeId'>): boolean =>
    !driver.isExact && (issuesLargeIds || hasLargeId);
  const runRawQuery = rawQueryHook(client, facts, models, (call, model) =>
    mustCheckDriver({ hasLargeId: false }) ? driver.runBefore(call, model) : undefined,
  );

  function prepare(model: Model, operation: string, args: Args): Found {
    const found = prepareArguments(model, operation, args);
    avoidHarmfulJoins(model, operation, args);
    return found;
  }

  const extended = extend(client, async (call) => {
    const model = models.get(call.model);
    if (!model) return runRawQuery(call);
    const resultModel = fluentPath(call).reduce((from, name) => from.relations.get(name)!, model);
    const found = prepare(model, call.operation, call.args);
    await filler.fill(found.slots);
    if (mustCheckDriver(found)) await driver.runBefore(call, model);
    return idsToStrings(resultModel, await call.query(call.args));
  });
  addFastPath({ bare: client, extended }, models.values(), filler, prepare, mustCheckDriver);
  return extended as SnowflakePrismaClient<Client, Fields>;
}
