import type { SnowflakeInput } from './id.js';
import type { AnyLayout } from './layout.js';
import type { LayoutName } from './presets.js';
import { idReader, layoutFromOptions, tryRead } from './id-rule.js';
import { describeId } from './snowflake-open-api.js';

type Result =
  | { readonly value: string; readonly issues?: undefined }
  | { readonly issues: readonly { readonly message: string }[] };

type ToJsonSchema = (options: { readonly target: string }) => Record<string, unknown>;

/** A Standard Schema, and Standard JSON Schema, for one ID. See https://standardschema.dev. */
export interface SnowflakeSchema {
  readonly '~standard': {
    readonly version: 1;
    readonly vendor: string;
    readonly validate: (value: unknown) => Result;
    readonly jsonSchema: { readonly input: ToJsonSchema; readonly output: ToJsonSchema };
    readonly types?: { readonly input: SnowflakeInput; readonly output: string };
  };
}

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
  const resolved = layoutFromOptions('snowflakeSchema()', { layout });
  const read = idReader(resolved);
  const toJsonSchema: ToJsonSchema = ({ target }) => {
    const { example, ...schema } = describeId(resolved);
    return target === 'openapi-3.0' ? { ...schema, example } : { ...schema, examples: [example] };
  };
  return {
    '~standard': {
      version: 1,
      vendor: 'nestjs-snowflake-id',
      validate(value) {
        const id = tryRead(read, value);
        return typeof id === 'string' ? { value: id } : { issues: [{ message: id.message }] };
      },
      jsonSchema: { input: toJsonSchema, output: toJsonSchema },
    },
  };
}
