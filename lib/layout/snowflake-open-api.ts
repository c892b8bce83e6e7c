import { widthOf } from './decode.js';
import { YEAR_MS } from './instant.js';
import type { AnyLayout } from './layout.js';
import type { LayoutName } from './presets.js';
import { structureOf, type IdStructure } from './id-structure.js';
import { DEFAULT_BITS, layoutFromOptions } from './id-rule.js';

/** What `snowflakeOpenApi` takes. */
export interface SnowflakeOpenApiOptions {
  /** Sets the length in the pattern, and the example. Default: any signed 64-bit ID. */
  layout?: AnyLayout | LayoutName;
  /** Describes an array of IDs. Default `false`. */
  each?: boolean;
}

type IdSchema = { type: 'string'; pattern: string; example: string };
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
  const layout = layoutFromOptions('snowflakeOpenApi()', options, ['each']);
  const id = describeId(layout);
  return options.each ? { type: 'array', items: id } : id;
}

export function describeId(layout: AnyLayout | undefined): IdSchema {
  const structure = structureOf(layout);
  const digits = String(2n ** BigInt(structure ? widthOf(structure) : DEFAULT_BITS) - 1n).length;
  return {
    type: 'string',
    pattern: `^(0|[1-9][0-9]{0,${digits - 1}})$`,
    example: structure ? exampleOf(structure) : '653247040368672769',
  };
}

/** Independent of the clock, so that a document kept in version control does not change. */
function exampleOf(structure: IdStructure): string {
  const tick = structure.timestamp
    ? Math.min(Math.floor(YEAR_MS / structure.tickMs), structure.lastTick)
    : 0;
  return String(structure.pack(tick, 0, Math.min(1, structure.sequence.size - 1)));
}
