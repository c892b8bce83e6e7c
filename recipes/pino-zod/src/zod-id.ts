import type { PublicIdType, SnowflakeSchema } from 'nestjs-snowflake-id';
import { z } from 'zod';

export function zodId<Schema extends SnowflakeSchema | PublicIdType>(schema: Schema) {
  const { validate, jsonSchema } = schema['~standard'];
  const openApi = jsonSchema.input({ target: 'openapi-3.0' });
  const checked = z.unknown().transform((value, context) => {
    const result = validate(value);
    if (!result.issues) return result.value;
    context.addIssue(result.issues[0].message);
    return z.NEVER;
  });
  return checked.pipe(z.string()).meta(openApi) as z.ZodType<
    NonNullable<Schema['~standard']['types']>['output']
  >;
}
