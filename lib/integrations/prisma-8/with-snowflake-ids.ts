import type { SqlMiddleware } from '@prisma/orm-family-sql/runtime';
import { SnowflakeConfigError } from '../../errors.js';
import { freeFormNames } from '../../nest/marked-names.js';
import {
  bitsOf,
  isGenerator,
  refusePerId,
  type IdGenerator,
} from '../../nest/new-ids/id-issuer.js';
import { isRecord, Problems } from '../../problems.js';
import { show } from '../../show.js';
import {
  compositeIds,
  generatedColumns,
  jsonFieldNames,
  mistypedForeignKeys,
  sqlColumnsOf,
  type Contract,
} from './contract.js';
import { runtimeExtension } from './extension.js';
import { roundingCheck } from './rounding-check.js';

interface ClientOptions {
  readonly contract: object;
  readonly extensions?: readonly object[];
  readonly middleware?: readonly SqlMiddleware[];
}

/**
 * Adds Snowflake IDs to the options of a Prisma 8 client. The client then fills each
 * `@onCreate(snowflake())` field, and takes and gives each `snowflake.Id` as a string. A call fails with
 * a 400 if it is given an invalid ID, and with a 503 if it needs a new ID and none can be issued.
 *
 * @param snowflake A `SnowflakeService`, or a generator from `createGenerator`.
 * @throws SnowflakeConfigError if a foreign key to an ID has another type, or the layout does not fit.
 * @example
 * const db = postgres(withSnowflakeIds({ contract, url }, snowflake));
 */
export function withSnowflakeIds<const Options extends ClientOptions>(
  options: Options,
  snowflake: IdGenerator,
): NoInfer<Options> {
  const contract = contractOf(options);
  checkSetUp(contract, snowflake);
  for (const name of jsonFieldNames(contract)) freeFormNames.add(name);
  return {
    ...options,
    extensions: [...(options.extensions ?? []), runtimeExtension(snowflake)],
    middleware: [...(options.middleware ?? []), roundingCheck(sqlColumnsOf(contract))],
  };
}

function contractOf(options: unknown): Contract {
  // A client has a contract too, but it is too late to add anything to one.
  const contract = isRecord(options) && !('orm' in options) && options.contract;
  if (isRecord(contract) && isRecord(contract.storage)) return contract as unknown as Contract;
  throw new SnowflakeConfigError(
    `The first argument of withSnowflakeIds() must be the options of a Prisma 8 client, as in postgres(withSnowflakeIds({ contract, url }, snowflake)). For Prisma 7, import it from "nestjs-snowflake-id/prisma".`,
  );
}

function checkSetUp(contract: Contract, snowflake: unknown): void {
  if (!isGenerator(snowflake)) {
    throw new SnowflakeConfigError(
      `The second argument of withSnowflakeIds() is ${show(snowflake)}, but must be a SnowflakeService, or an awaited createGenerator().`,
    );
  }
  const problems = new Problems();
  if (bitsOf(snowflake) > 64) {
    problems.add(
      `The generator issues IDs of ${bitsOf(snowflake)} bits, but a snowflake.Id column holds 64. Use a layout of 64 bits or fewer.`,
    );
  }
  for (const column of generatedColumns(contract)) {
    problems.attempt(() => refusePerId(snowflake, column, 'Remove its @onCreate, and set it to'));
  }
  for (const { from, to } of mistypedForeignKeys(contract)) {
    problems.add(
      `${from} is a foreign key to ${to}, but has another type, so it would not take or give IDs as strings. Give it the type snowflake.Id.`,
    );
  }
  for (const field of compositeIds(contract)) {
    problems.add(
      `${field} is a snowflake.Id in a composite type, which Prisma stores as a JSON number, so it would be rounded. Give it the type String.`,
    );
  }
  problems.throwIfAny();
}
