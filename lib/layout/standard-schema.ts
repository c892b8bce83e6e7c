import { tryRead } from './id-rule.js';

/** An ID as OpenAPI describes it. */
export type IdSchema = { type: 'string'; pattern: string; example: string };

type Result<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | { readonly issues: readonly { readonly message: string }[] };

type ToJsonSchema = (options: { readonly target: string }) => Record<string, unknown>;

/** A Standard Schema that is a Standard JSON Schema too. See https://standardschema.dev. */
export interface StandardSchema<Input, Output> {
  readonly '~standard': {
    readonly version: 1;
    readonly vendor: string;
    readonly validate: (value: unknown) => Result<Output>;
    readonly jsonSchema: { readonly input: ToJsonSchema; readonly output: ToJsonSchema };
    readonly types?: { readonly input: Input; readonly output: Output };
  };
}

/** `read` throws `InvalidSnowflakeError`, and `describe` gives the ID as clients see it. */
export function standardSchema<Input>(
  read: (value: unknown) => string,
  describe: () => IdSchema,
): StandardSchema<Input, string> {
  const toJsonSchema: ToJsonSchema = ({ target }) => {
    const { example, ...schema } = describe();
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
