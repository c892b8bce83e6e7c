import { SnowflakeConfigError } from '../../errors.js';
import { IdFiller } from '../../nest/new-ids/id-filler.js';
import type { IdGenerator } from '../../nest/new-ids/id-issuer.js';
import { isRecord } from '../../problems.js';
import { show } from '../../show.js';
import { prepareArguments } from './arguments.js';
import type { NoStrays, PrismaIdFields, SnowflakePrismaClient, Supported } from './client-types.js';
import { planModels, type Model } from './models.js';
import { fluentPath, readSchema } from './schema.js';

/** What Prisma hands to a query extension. */
interface Call {
  readonly model: string;
  readonly operation: string;
  readonly args: Record<string, unknown>;
  query(args: object): Promise<unknown>;
}

/**
 * Extends a Prisma client, so that every create fills its keys, nested ones too, and IDs go in and
 * come out as strings. A call with a value that is not an ID rejects with a 400, and a create for
 * which no ID can be issued with a 503.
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
      `The first argument of withSnowflakeIds() is ${show(client)}, but must be a new PrismaClient().`,
    );
  }
  const { models, generators } = planModels(readSchema(client), snowflake, fields);
  const filler = new IdFiller((key) => generators.get(key)!);

  async function $allOperations(call: Call): Promise<unknown> {
    const model = models.get(call.model)!;
    const resultModel = fluentPath(call).reduce((from, name) => from.relations.get(name)!, model);
    await filler.fill(prepareArguments(model, call.operation, call.args));
    const result = await call.query(call.args);
    idsToStrings(resultModel, result);
    return result;
  }

  return client.$extends({
    name: 'nestjs-snowflake-id',
    query: { $allModels: { $allOperations } },
  });
}

/** The way out. Rows are changed in place, and so stay plain objects. */
function idsToStrings(model: Model, result: unknown): void {
  if (Array.isArray(result)) return result.forEach((row) => idsToStrings(model, row));
  if (!isRecord(result)) return;
  for (const field of model.ids) {
    const value = result[field];
    // A number is a count or an average.
    if (typeof value === 'bigint') result[field] = String(value);
    else if (Array.isArray(value)) result[field] = value.map(String);
  }
  for (const [field, related] of model.relations) idsToStrings(related, result[field]);
  for (const aggregate of [result._min, result._max, result._sum]) idsToStrings(model, aggregate);
}
