import 'reflect-metadata';
import { Transform } from 'class-transformer';
import { ValidateBy, type ValidationArguments, type ValidationOptions } from 'class-validator';
import { SnowflakeConfigError } from '../../errors.js';
import { invalidId } from '../../layout/id.js';
import type { AnyLayout } from '../../layout/layout.js';
import type { LayoutName } from '../../layout/presets.js';
import { idReader, readLayoutOption, tryRead, type IdReader } from '../../layout/id-rule.js';
import { readOptions, unchecked } from '../../read-options.js';
import { idsAsText, roundedNumberIn } from './ids-as-text.js';

/** What `@IsSnowflakeId()` takes: a layout, and class-validator's own options such as `each`. */
export interface IsSnowflakeIdOptions extends ValidationOptions {
  /** Default: any non-negative signed 64-bit value. */
  layout?: AnyLayout | LayoutName;
}

/** @internal */
export const VALIDATION_RULES = unchecked(
  'each',
  'message',
  'groups',
  'always',
  'context',
  'validateIf',
);

/**
 * Checks that a property of a DTO is an ID. A safe integer or a protobuf `Long` becomes a decimal
 * string, in the DTO and in the object that it is made from. A larger JSON number is refused, also
 * under `enableImplicitConversion` and `@Type(() => String)`, since it may have lost digits.
 *
 * The conversion is a class-transformer step, so it happens in `plainToInstance`. That step writes
 * a number that may have been rounded in scientific notation, so that it cannot pass as an ID.
 *
 * @throws SnowflakeConfigError if an option or the layout is unknown, or the property is a `number`.
 * @example
 * class CreateOrderDto {
 *   @IsSnowflakeId() customerId!: string;
 *   @IsArray() @IsSnowflakeId({ each: true }) productIds!: string[];
 * }
 */
export function IsSnowflakeId(options: IsSnowflakeIdOptions = {}): PropertyDecorator {
  const rules = { layout: readLayoutOption, ...VALIDATION_RULES };
  const read = idReader(readOptions('@IsSnowflakeId()', options, rules).layout);
  const validator = {
    validate: (value: unknown) => faultIn(read, value) === undefined,
    defaultMessage: ({ value }: ValidationArguments) => describe(read, value, options.each),
  };
  return (target, property) => {
    if (Reflect.getMetadata('design:type', target, property) === Number) {
      throw new SnowflakeConfigError(
        `${target.constructor.name}.${String(property)} has @IsSnowflakeId(), but is a number, which can round an ID. Declare it as a string.`,
      );
    }
    Transform(idsAsText, { toClassOnly: true })(target, property);
    ValidateBy({ name: 'isSnowflakeId', validator }, options)(target, property);
  };
}

function faultIn(read: IdReader, value: unknown): string | undefined {
  const id = tryRead(read, roundedNumberIn(value) ?? value);
  if (typeof id !== 'string') return id.message;
  if (typeof value === 'string' || typeof value === 'bigint') return undefined;
  // Only an instance that class-transformer did not make can still hold a number or a Long.
  return invalidId(value, 'it must be a string').message;
}

function describe(read: IdReader, value: unknown, each = false): string {
  const isList = each && (Array.isArray(value) || value instanceof Set || value instanceof Map);
  const items: unknown[] = isList ? [...value.values()] : [value];
  const index = items.findIndex((item) => faultIn(read, item) !== undefined);
  // class-validator would expand a "$value" or "$target" that the sender put in the value.
  const fault = faultIn(read, items[index])?.replaceAll('$', '\\u0024');
  return `$property${isList ? `.${index}` : ''}: ${fault}`;
}
