import { readFlag, readOptions } from '../read-options.js';
import { widthOf } from './decode.js';
import type { SnowflakeInput } from './id.js';
import { YEAR_MS } from './instant.js';
import type { AnyLayout } from './layout.js';
import type { LayoutName } from './presets.js';
import { structureOf, type IdStructure } from './id-structure.js';
import { DEFAULT_BITS, idReader, readLayoutOption } from './id-rule.js';
import { standardSchema, type IdSchema, type StandardSchema } from './standard-schema.js';

/** A Standard Schema, and Standard JSON Schema, for one ID. See https://standardschema.dev. */
export interface SnowflakeSchema extends StandardSchema<SnowflakeInput, string> {}

/**
 * A Standard Schema that checks an ID and gives it as a decimal string. Swagger reads it too. Nest
 * 12 ignores every `{ schema }` unless `StandardSchemaValidationPipe` is registered.
 *
 * @param layout Default: any non-negative signed 64-bit value.
 * @throws SnowflakeConfigError if the layout is unknown.
 * @example
 * find(@Param('id', { schema: snowflakeSchema() }) id: string) {}
 */
export function snowflakeSchema(layout?: AnyLayout | LayoutName): SnowflakeSchema {
  const resolved = readLayoutOption(layout);
  return standardSchema(idReader(resolved), () => describeId(resolved));
}

/** What `snowflakeOpenApi` takes. */
export interface SnowflakeOpenApiOptions {
  /** Sets the length in the pattern, and the example. Default: any signed 64-bit ID. */
  layout?: AnyLayout | LayoutName;
  /** Describes an array of IDs. Default `false`. */
  each?: boolean;
}

type ListSchema = { type: 'array'; items: IdSchema };

/**
 * Describes an ID to Swagger as a string with a pattern and an example, so that no generated client
 * holds it in a number. It is a plain OpenAPI schema, and validates nothing.
 *
 * @throws SnowflakeConfigError if an option or the layout is unknown.
 * @example
 * @ApiParam({ name: 'id', ...snowflakeOpenApi() })
 * @ApiQuery({ name: 'ids', ...snowflakeOpenApi({ each: true }) })
 * @ApiProperty(snowflakeOpenApi())
 */
export function snowflakeOpenApi(options: SnowflakeOpenApiOptions = {}): IdSchema | ListSchema {
  const rules = { layout: readLayoutOption, each: readFlag };
  const { layout, each } = readOptions('snowflakeOpenApi()', options, rules);
  const id = describeId(layout);
  return each ? { type: 'array', items: id } : id;
}

function describeId(layout: AnyLayout | undefined): IdSchema {
  const structure = structureOf(layout);
  const digits = String(2n ** BigInt(structure ? widthOf(structure) : DEFAULT_BITS) - 1n).length;
  return {
    type: 'string',
    pattern: `^(0|[1-9][0-9]{0,${digits - 1}})$`,
    example: structure ? exampleOf(structure) : '653247040368672769',
  };
}

/** The example does not depend on the clock, so an OpenAPI document under version control stays the same. */
function exampleOf(structure: IdStructure): string {
  const tick = structure.timestamp
    ? Math.min(Math.floor(YEAR_MS / structure.tickMs), structure.lastTick)
    : 0;
  return String(structure.pack(tick, 0, Math.min(1, structure.sequence.size - 1)));
}
